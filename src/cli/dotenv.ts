import { readFileSync, statSync } from "node:fs";
import { parseEnv } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
import { expand } from "dotenv-expand";
import { withUnixLineEnds } from "../core/bytes.ts";

const ASSIGNMENT = /^(export\s+)?[A-Za-z_][\w.]*\s*=/;

/**
 * Adds the variables of a `.env` file to `env`; one that is already set wins. Returns what could not be read,
 * as warnings, since other programs may share the file. They never repeat a value.
 */
export function loadDotenv(path: string, env: NodeJS.ProcessEnv): string[] {
  // `.env` is also a common name for a Python environment's folder.
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) return [];

  // Not strict, so that a comment in another encoding does not cost the user every key.
  const text = withUnixLineEnds(legacyHookDecode(readFileSync(path)));
  if (text.includes("\0")) return [`${path} is not readable as text. Save it as UTF-8.`];
  const variables = parseEnv(text);
  const warnings = unreadLines(text, variables).map((line) => `${path}, line ${line}, is skipped. Write NAME=value.`);
  const unset = new Map<string, string>();
  for (const [name, value = ""] of Object.entries(variables)) {
    if (value.includes("\ufffd")) {
      warnings.push(`${path}: ${name} is skipped, as it is not UTF-8 text. Save the file as UTF-8.`);
      continue;
    }
    if (/^["'“‘]/.test(value)) warnings.push(`${path}: the quotes around ${name} must be a pair of plain " or '.`);
    if (env[name] === undefined) unset.set(name, value);
  }
  // `parseEnv` does not keep the file's order, so the variables that a value names are set before it.
  function set(name: string): void {
    const value = unset.get(name);
    if (value === undefined) return;
    unset.delete(name);
    for (const [, other = ""] of value.matchAll(/\$\{(\w+)/g)) set(other);
    env[name] = value.includes("${") ? expanded(name, value, env) : value;
  }
  for (const name of unset.keys()) set(name);
  return warnings;
}

/**
 * Only `${…}` is expanded, as python-dotenv does for the reference. Any other `$`, as in a password, is hidden from the
 * library as a NUL, which no variable can hold. Its releases after 13 also run `$(commands)`, so it stays at 13.
 */
function expanded(name: string, value: string, env: NodeJS.ProcessEnv): string {
  const others = Object.entries(env).map(([other, text = ""]) => [other, text.replaceAll("$", "\0")]);
  const { parsed } = expand({
    parsed: { [name]: value.replace(/\$(?!\{)/g, "\0") },
    processEnv: Object.fromEntries(others),
  });
  return (parsed?.[name] ?? "").replaceAll("\0", "$");
}

function unreadLines(text: string, variables: NodeJS.Dict<string>): number[] {
  const continuations = Object.values(variables).flatMap((value = "") => value.split("\n").slice(1));
  const isRead = (line: string): boolean =>
    /^(#|["'`]?$)/.test(line) ||
    ASSIGNMENT.test(line) ||
    continuations.some((part) => part && line.includes(part.trim()));
  return text.split("\n").flatMap((line, index) => (isRead(line.trim()) ? [] : index + 1));
}
