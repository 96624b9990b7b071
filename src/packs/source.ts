import { parse as parseToml, TomlDate } from "smol-toml";
import type { z } from "zod";
import { decodeText, withUnixLineEnds } from "../core/bytes.ts";
import { parseJson } from "../core/values/parse.ts";
import { isFields, type Value } from "../core/values/value.ts";

/** A folder of files, wherever it is. Paths are relative and use `/`. */
export interface Source {
  /** Undefined if there is no such file. */
  read(path: string): Promise<Uint8Array | undefined>;
  /** The paths of all files under a folder, at any depth, relative to it. Empty if there is no such folder. */
  list(folder: string): Promise<string[]>;
}

/** An error in the files being imported. The message names the file. */
export class SourceError extends Error {}

export function within(source: Source, folder: string): Source {
  return { read: (path) => source.read(folder + path), list: (path) => source.list(folder + path) };
}

/** A source made of values in memory: a string is a text file, and anything else a JSON file. */
export function memorySource(files: Readonly<Record<string, unknown>>): Source {
  return {
    async read(path) {
      if (!Object.hasOwn(files, path)) return undefined;
      const content = files[path];
      return new TextEncoder().encode(typeof content === "string" ? content : JSON.stringify(content));
    },
    list: async (folder) =>
      Object.keys(files).flatMap((path) => (path.startsWith(folder) ? path.slice(folder.length) : [])),
  };
}

/** A text file, the same whether it was saved with a byte-order mark, as UTF-16 or with Windows line ends. */
export async function readText(source: Source, path: string): Promise<string | undefined> {
  const bytes = await source.read(path);
  if (!bytes) return undefined;
  let text: string;
  try {
    text = decodeText(bytes, path);
  } catch (error) {
    throw new SourceError((error as Error).message);
  }
  if (text.startsWith("version https://git-lfs"))
    throw new SourceError(`${path} is a Git LFS pointer. Run "git lfs pull".`);
  return withUnixLineEnds(text);
}

export async function requireText(source: Source, path: string): Promise<string> {
  const text = await readText(source, path);
  if (text === undefined) throw new SourceError(`${path} is missing.`);
  return text;
}

function fromToml(value: unknown): Value {
  if (value instanceof TomlDate) return value.toISOString().replace(/\.000(?=$|[Z+-])/, "");
  if (Array.isArray(value)) return value.map(fromToml);
  if (!isFields(value)) return value as Value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, fromToml(item)]));
}

/** A JSON or TOML file, by its extension. */
export async function readData(source: Source, path: string): Promise<Value> {
  const text = await requireText(source, path);
  if (!text.trim()) throw new SourceError(`${path} is empty.`);
  try {
    return /\.toml$/i.test(path) ? fromToml(parseToml(text)) : parseJson(text);
  } catch (error) {
    throw new SourceError(`${path}: ${(error as Error).message}`);
  }
}

export async function readAs<Schema extends z.ZodType>(
  schema: Schema,
  source: Source,
  path: string,
): Promise<z.output<Schema>> {
  return parseAs(schema, await readData(source, path), path);
}

export function parseAs<Schema extends z.ZodType>(schema: Schema, data: unknown, path: string): z.output<Schema> {
  const result = schema.safeParse(data);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  throw new SourceError(`${path}: ${issue?.path.join(".")}: ${issue?.message}`);
}
