import { jsonrepair } from "jsonrepair";
import { maskedJson } from "../core/secrets.ts";
import { CliError, EXIT } from "./errors.ts";
import { keyFileText } from "./key-file.ts";

/** Reads a flag whose value is a JSON object. An error never repeats a key that the value holds. */
export function parseJsonArgument(flag: string, text: string, example: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    const repaired = repair(flag, text);
    const remedy = repaired ? `Did you mean '${repaired}'?` : `Write it like '${example}'.`;
    throw new CliError(`${flag} is not valid JSON. ${remedy}`, EXIT.usage);
  }
  if (!isObject(value)) throw new CliError(`${flag} must be a JSON object, such as '${example}'.`, EXIT.usage);
  if (typeof value.vertex_credentials === "string") value.vertex_credentials = keyFileText(value.vertex_credentials);
  return value;
}

// Only ever a suggestion: a guess at the settings must not be what a run pays for.
function repair(flag: string, text: string): string | undefined {
  try {
    const value: unknown = JSON.parse(jsonrepair(text));
    return isObject(value) ? maskedJson(flag, value) : undefined;
  } catch {
    return undefined;
  }
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}
