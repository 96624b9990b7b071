import { findNodeAtLocation, type Node, parseTree, visit } from "jsonc-parser";
import type { z } from "zod";
import { suggestion } from "../core/suggest.ts";
import { parseJson } from "../core/values/parse.ts";
import { Float, find, isFields, type Value } from "../core/values/value.ts";
import { lineAt, Unreadable } from "../core/yaml.ts";
import { memorySource, readData, requireText, type Source, SourceError } from "../packs/source.ts";
import { type Diagnostic, errorAt, FolderError, type Place, warningAt } from "./diagnostics.ts";
import { type Parsed, parseYaml } from "./yaml.ts";

export type Path = readonly PropertyKey[];

/** A file's data, or a part of it, that knows where each of its values is written. */
export interface Located<Data = Value> {
  value: Data;
  at(...path: Path): Place;
  /** The number at a path as it was typed, if the format keeps that. */
  typed?(...path: Path): string | undefined;
}

export const DATA_FILE = /\.(json|ya?ml|toml)$/i;

/** JSON lets a later key silently replace an earlier one, which loses a record. */
function refuseRepeatedKeys(text: string): void {
  const open: Set<string>[] = [];
  visit(text, {
    onObjectBegin: () => void open.push(new Set()),
    onObjectEnd: () => void open.pop(),
    onObjectProperty(key, offset) {
      if (open.at(-1)?.has(key)) throw new Unreadable(`The key "${key}" is here twice`, offset);
      open.at(-1)?.add(key);
    },
  });
}

/** Replaces comments and trailing commas with spaces, so that offsets do not change. */
function strictJson(text: string): string {
  const blank = (match: string, string?: string) => string ?? match.replace(/[^\n]/g, " ");
  return text
    .replace(/("(?:[^"\\\n]|\\.)*")|\/\/.*|\/\*[\s\S]*?\*\//g, blank)
    .replace(/("(?:[^"\\\n]|\\.)*")|,(?=\s*[\]}])/g, blank);
}

function parseJsonFile(written: string): Parsed {
  const text = strictJson(written);
  const value = parseJson(text);
  refuseRepeatedKeys(text);
  let tree: Node | undefined;
  function nodeAt(path: readonly string[]): Node | undefined {
    tree ??= parseTree(text);
    let node = tree;
    for (const step of path) {
      const inner = node && findNodeAtLocation(node, [node.type === "array" ? Number(step) : step]);
      if (!inner) break;
      node = inner;
    }
    return node;
  }
  function typedAt(path: readonly string[]): string | undefined {
    const node = nodeAt(path);
    return node && text.slice(node.offset, node.offset + node.length);
  }
  return { value, offsetOf: (path) => nodeAt(path)?.offset ?? 0, typedAt };
}

async function parse(file: string, text: string): Promise<Parsed> {
  if (text.startsWith("```")) throw new Unreadable("Remove the Markdown fence around the data", 0);
  if (/\.json$/i.test(file)) return parseJsonFile(text);
  if (/\.ya?ml$/i.test(file)) return parseYaml(text);
  // The TOML reader keeps no positions, so this follows the path's keys through the text.
  const offsetOf = (path: readonly string[]) =>
    path.reduce((at, key) => (/^\d+$/.test(key) ? at : Math.max(at, text.indexOf(key, at))), 0);
  return { value: await readData(memorySource({ [file]: text }), file), offsetOf };
}

/** Normalises to NFC, which is how a model writes accents, because an id or a name must match byte for byte. */
export async function readFileText(source: Source, file: string): Promise<string> {
  const unreadable = (message: string) => new FolderError(errorAt({ file, line: 1 }, "unreadable", message));
  const text = await requireText(source, file).catch((error) => {
    throw error instanceof SourceError ? unreadable(error.message) : error;
  });
  if (!text.trim()) throw unreadable("The file is empty.");
  return text.normalize();
}

/** The path of a `NaN` or an infinity, which a pack's JSON would store as null. */
function notFinite(value: Value): string[] | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : [];
  for (const [key, item] of Array.isArray(value) || isFields(value) ? Object.entries(value) : []) {
    const path = notFinite(item);
    if (path) return [key, ...path];
  }
  return undefined;
}

export async function readDocument(source: Source, file: string): Promise<Located> {
  const text = await readFileText(source, file);
  try {
    const { value, offsetOf, typedAt } = await parse(file, text);
    const path = notFinite(value);
    if (path) throw new Unreadable("This is not a finite number", offsetOf(path));
    return {
      value,
      at: (...path) => ({ file, line: lineAt(text, offsetOf(path.map(String))) }),
      typed: (...path) => typedAt?.(path.map(String)),
    };
  } catch (error) {
    const { message } = error as Error;
    const named = /at line (\d+)|^\s*(\d+):.*\n\s*\^/m.exec(message);
    const line = error instanceof Unreadable ? lineAt(text, error.offset) : Number(named?.[1] ?? named?.[2] ?? 1);
    const hint = text.split("\n")[line - 1]?.includes("\u00a0") ? " This line has a no-break space." : "";
    throw new FolderError(errorAt({ file, line }, "unreadable", `${message.split("\n")[0]}.${hint}`));
  }
}

/** The file of this name in whichever format it was written. Undefined if there is none. */
export async function findDocument(source: Source, name: string): Promise<string | undefined> {
  const present = await Promise.all(
    ["json", "yaml", "yml", "toml"].map(async (extension) => {
      // Only the first spelling counts, since some file systems answer to all of them.
      for (const spelling of [
        extension,
        extension.toUpperCase(),
        extension.replace(/./, (first) => first.toUpperCase()),
      ]) {
        const file = `${name.replace(DATA_FILE, "")}.${spelling}`;
        if (await source.read(file)) return file;
      }
      return [];
    }),
  );
  const [file, other] = present.flat();
  if (other)
    throw new FolderError(errorAt({ file: other, line: 1 }, "ambiguous", `${file} is here too. Keep one of the two.`));
  return file;
}

export function inside<Data>(outer: Located<unknown>, prefix: Path, value: Data): Located<Data> {
  return {
    value,
    at: (...path) => outer.at(...prefix, ...path),
    typed: (...path) => outer.typed?.(...prefix, ...path),
  };
}

/** An id that was written as a number is the text that was typed: `1.10` is not `1.1`. */
export function idAt({ typed }: Located<unknown>, path: Path, id: Value): Value {
  if (typeof id !== "number" && !(id instanceof Float)) return id;
  return typed?.(...path) ?? (Number.isSafeInteger(id) ? String(id) : id);
}

function describeIssue(issue: z.core.$ZodIssue, prefix: Path = []): { path: Path; message: string } {
  const path = [...prefix, ...issue.path];
  const options = issue.code === "invalid_union" ? issue.errors.flat() : [];
  const nearest = options.find((inner) => inner.path.length > 0) ?? options[0];
  if (nearest) return describeIssue(nearest, path);
  if (issue.code === "unrecognized_keys")
    return { path: [...path, issue.keys[0] ?? ""], message: "there is no such field" };
  if (issue.code !== "invalid_type" && issue.code !== "custom") return { path, message: issue.message };
  if (issue.input === undefined) return { path, message: "this is missing" };
  const isBare = typeof issue.input === "number" || typeof issue.input === "boolean" || issue.input instanceof Float;
  const needsQuotes = isBare && "expected" in issue && issue.expected === "string";
  return { path, message: needsQuotes ? "this must be text, so put it in quotes" : issue.message };
}

/** Parses the data with a schema. Throws a `FolderError` that lists every mismatch. */
export function conformed<Data>({ value, at }: Located<unknown>, schema: z.ZodType<Data>): Located<Data> {
  const { data, error } = schema.safeParse(value, { reportInput: true });
  if (!error) return { value: data, at };
  const problems = error.issues.map((issue) => describeIssue(issue));
  throw new FolderError(
    ...problems.map(({ path, message }) => errorAt(at(...path), "invalid", `${path.join(".") || "This"}: ${message}.`)),
  );
}

/** Reports once each field name that the schema dropped. Most are misspellings. `matters` makes one an error. */
export function droppedFields(
  written: Located<unknown>,
  kept: unknown,
  seen = new Set<string>(),
  matters: (path: Path) => boolean = () => false,
): Diagnostic[] {
  function walk(from: unknown, to: unknown, path: Path): Diagnostic[] {
    if (from === to) return [];
    if (Array.isArray(from) && Array.isArray(to)) return from.flatMap((item, at) => walk(item, to[at], [...path, at]));
    if (!isFields(from) || !isFields(to)) return [];
    return Object.entries(from).flatMap(([key, item]) => {
      if (Object.hasOwn(to, key)) return walk(item, find(to, key), [...path, key]);
      if (item === null) return [];
      const [place, hint] = [() => written.at(...path, key), () => suggestion(key, Object.keys(to))];
      if (matters([...path, key])) return [errorAt(place(), "unknown_field", `There is no field "${key}". ${hint()}`)];
      if (seen.has(key)) return [];
      seen.add(key);
      return [warningAt(place(), "unknown_field", `The field "${key}" is unknown, and is ignored. ${hint()}`)];
    });
  }
  return walk(written.value, kept, []);
}
