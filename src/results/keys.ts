import { maskSecrets, withoutSecrets } from "../core/secrets.ts";
import { parseJson } from "../core/values/parse.ts";
import { FileError } from "./errors.ts";
import { type Piece, parsed } from "./pieces.ts";

/** Shorter values, such as `EMPTY`, are placeholders, and could be a word of a conversation. */
const SHORTEST_KEY = 12;

function parseExact(text: string, place: string): ReturnType<typeof parseJson> {
  parsed(text, place);
  try {
    return parseJson(text);
  } catch (error) {
    throw new FileError(`${place}: ${(error as Error).message}.`);
  }
}

/** A piece's text with no key. Those in a member such as `info` are dropped and added to `keys`, and all of `keys` are masked. */
export function withoutKeys({ key, item, text }: Piece, keys: Set<string>): string {
  const kept = item ? text : JSON.stringify(withoutSecrets(parseExact(text, key), keys));
  return maskSecrets(kept, keys, SHORTEST_KEY);
}
