import { readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { decodeText, withUnixLineEnds } from "../core/bytes.ts";
import { CliError, EXIT, errorCode } from "./errors.ts";

/** A file's text, or undefined if there is no such file. */
export function readIfPresent(path: string): string | undefined {
  try {
    return readFileSync(path, "utf8");
  } catch (error) {
    if (errorCode(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** Writes a file that only this user can read, and that nobody sees half written. */
export function writePrivately(path: string, text: string): void {
  const draft = `${path}.${process.pid}`;
  writeFileSync(draft, text, { mode: 0o600 });
  renameSync(draft, path);
}

/** A user's text file, with Unix line ends. `name` stands for it in errors. */
export function readTextFile(path: string, { name = path, limit = Number.POSITIVE_INFINITY } = {}): string {
  try {
    if (statSync(path).size <= limit) return withUnixLineEnds(decodeText(readFileSync(path), name));
  } catch (error) {
    if (!errorCode(error)) throw error;
    throw new CliError(`${name} cannot be read (${errorCode(error)}).`, EXIT.usage);
  }
  throw new CliError(`${name} has more than ${limit} bytes.`, EXIT.usage);
}
