import { readFileSync, statSync } from "node:fs";
import { parseEnv } from "node:util";
import { legacyHookDecode } from "@exodus/bytes/encoding-lite.js";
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
  for (const [name, value = ""] of Object.entries(variables)) {
    if (value.includes("\ufffd")) {
      warnings.push(`${path}: ${name} is skipped, as it is not UTF-8 text. Save the file as UTF-8.`);
      continue;
    }
    if (/^["'“‘]/.test(value)) warnings.push(`${path}: the quotes around ${name} must be a pair of plain " or '.`);
    // As python-dotenv does, so that a file written for the reference reads the same.
    env[name] ??= value.replace(/\$\{(\w+)\}/g, (_, other: string) => env[other] ?? variables[other] ?? "");
  }
  return warnings;
}

function unreadLines(text: string, variables: NodeJS.Dict<string>): number[] {
  const continuations = Object.values(variables).flatMap((value = "") => value.split("\n").slice(1));
  const isRead = (line: string): boolean =>
    /^(#|["'`]?$)/.test(line) ||
    ASSIGNMENT.test(line) ||
    continuations.some((part) => part && line.includes(part.trim()));
  return text.split("\n").flatMap((line, index) => (isRead(line.trim()) ? [] : index + 1));
}
