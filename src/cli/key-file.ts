import { readFileSync } from "node:fs";
import { CliError, EXIT } from "./errors.ts";
import { decodeText } from "./files.ts";

/** A service account's key as text. LiteLLM also takes the path of its file, which a Worker could not open. */
export function keyFileText(given: string): string {
  if (given.trimStart().startsWith("{")) return given;
  try {
    return decodeText(readFileSync(given));
  } catch (error) {
    // The value is not repeated, since it may be a key.
    const { code } = error as NodeJS.ErrnoException;
    throw new CliError(`The key file that vertex_credentials names cannot be read (${code}).`, EXIT.usage);
  }
}
