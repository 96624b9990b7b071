import { str, typeName, type Value } from "../../../src/core/index.ts";
import { WrongArguments } from "./arguments.ts";

/** The start of the SHA-256 of the seed's parts. The same action gives the same id, so end states can be compared. */
export async function digest(seed: Value[], length = 16): Promise<string> {
  const hash = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(seed.map(str).join(":")));
  return Array.from(new Uint8Array(hash, 0, length / 2), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export const newId = async (prefix: string, seed: Value[]): Promise<string> => `${prefix}_${await digest(seed, 12)}`;

/** A seed that the reference joins without converting its parts, so that each must be text. */
export function textSeed(seed: Value[]): Value[] {
  for (const [index, part] of seed.entries()) {
    if (typeof part === "string") continue;
    throw new WrongArguments(`sequence item ${index}: expected str instance, ${typeName(part)} found`);
  }
  return seed;
}

export const digitsOf = (hash: string, count: number): string => hash.replace(/\D/g, "").slice(0, count);
