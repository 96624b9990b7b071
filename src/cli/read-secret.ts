import { buffer } from "node:stream/consumers";
import { decodeText } from "./files.ts";
import { printable } from "./output/text.ts";

/** Asks for a secret, or reads it from a pipe. As an argument, the shell's history and `ps` would show it. */
export async function readSecret(name: string): Promise<string> {
  if (!process.stdin.isTTY) {
    const piped = decodeText(await buffer(process.stdin)).trim();
    // A service account's key file is JSON, whose line breaks mean nothing.
    return piped.startsWith("{") ? piped.replace(/\s*\n\s*/g, "") : piped;
  }
  const { password } = await import("@clack/prompts");
  const typed = await password({ message: printable(name), output: process.stderr });
  return typeof typed === "string" ? typed.trim() : "";
}
