import { LIMITS } from "../api/limits.ts";
import { type Bytes, plainBytes } from "./decode.ts";
import { FileError } from "./errors.ts";
import { type Piece, Splitter } from "./splitter.ts";

export type { Piece };

const SLICE_BYTES = 256 * 1024;

export function checkFileSize(bytes: number): void {
  if (bytes <= LIMITS.resultsBytes) return;
  throw new FileError(`Results may have ${LIMITS.resultsBytes} bytes when unpacked, and these have more.`);
}

/** The pieces of a results file or, with `single`, the one simulation in a file of the folder format. */
export async function* piecesOf(bytes: Bytes, single = false): AsyncGenerator<Piece> {
  const splitter = new Splitter(LIMITS.simulationBytes, single);
  let total = 0;
  for await (const chunk of plainBytes(bytes)) {
    total += chunk.length;
    checkFileSize(total);
    for (let at = 0; at < chunk.length; at += SLICE_BYTES) yield* splitter.push(chunk.subarray(at, at + SLICE_BYTES));
  }
  splitter.end();
}

/** A file of a folder, opened only when it is read. */
export interface NamedFile {
  name: string;
  open(): Bytes;
}

async function* piecesNamed(file: NamedFile, single: boolean): AsyncGenerator<Piece> {
  try {
    yield* piecesOf(file.open(), single);
  } catch (error) {
    throw error instanceof FileError ? new FileError(`${file.name}: ${error.message}`) : error;
  }
}

/** The pieces of the folder format: `results.json`, and the files of `simulations/`, each named by its id. */
export async function* piecesOfFolder(head: NamedFile, simulations: NamedFile[]): AsyncGenerator<Piece> {
  const files = new Map(simulations.map((file) => [file.name.replace(/^.*[\\/]|\.json(\.gz)?$/g, ""), file]));
  let order = [...files.keys()].sort();
  for await (const piece of piecesNamed(head, false)) {
    const index = piece.key === "simulation_index" ? parsed(piece.text, piece.key) : null;
    if (Array.isArray(index)) order = checkedOrder(index, order);
    if (piece.key === "simulations" && piece.item && files.size > 0) {
      const remedy = "They may be of two runs, so move one of the two away.";
      throw new FileError(`${head.name} holds simulations, and so does simulations/ beside it. ${remedy}`);
    }
    if (piece.key !== "simulations" || files.size === 0) yield piece;
  }
  for (const file of order.flatMap((id) => files.get(id) ?? [])) yield* piecesNamed(file, true);
}

function checkedOrder(index: ({ id?: unknown } | null)[], present: string[]): string[] {
  const listed = new Set(index.map((entry) => String(entry?.id)));
  const [missing] = listed.difference(new Set(present));
  const extra = present.find((id) => !listed.has(id));
  if (missing !== undefined) throw new FileError(`simulations/${missing}.json is in simulation_index, but missing.`);
  if (extra !== undefined) throw new FileError(`simulations/${extra}.json is not in simulation_index.`);
  return [...listed];
}

export function parsed(text: string, place: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The engine's message can quote the text around the fault, which may hold a key.
    const cause = (error as Error).message.replace(/, (\.\.\.)?".*/s, "");
    throw new FileError(`${place} is not valid JSON: ${cause}.`);
  }
}

/** The text of a results file with these pieces. The items of a list must come together. */
export async function* fileText(pieces: AsyncIterable<Piece> | Iterable<Piece>): AsyncGenerator<string> {
  let last: Piece | undefined;
  for await (const piece of pieces) {
    const { key, item, text } = piece;
    const before = last ? `${last.item ? "\n]" : ""},` : "{";
    yield last?.item && item && last.key === key ? `,\n${text}` : `${before}"${key}":${item ? "[\n" : ""}${text}`;
    last = piece;
  }
  yield last ? `${last.item ? "\n]" : ""}}\n` : "{}\n";
}

/** The pieces, with an empty list for each of `keys` that had no item. The reference needs both of its lists. */
export async function* withLists(pieces: AsyncIterable<Piece>, keys: string[]): AsyncGenerator<Piece> {
  const absent = new Set(keys);
  for await (const piece of pieces) {
    absent.delete(piece.key);
    yield piece;
  }
  for (const key of absent) yield { key, item: false, text: "[]" };
}

const STRING_OR_BRACKET = /"[^"\\]*(?:\\.[^"\\]*)*"|[[\]{}]/g;

/** Where the object that opens at `start` ends. The text must be valid JSON. */
function objectEnd(text: string, start: number): number {
  STRING_OR_BRACKET.lastIndex = start;
  for (let depth = 0, found = STRING_OR_BRACKET.exec(text); found; found = STRING_OR_BRACKET.exec(text)) {
    if (found[0] === "{" || found[0] === "[") depth++;
    else if (found[0].length === 1 && --depth === 0) break;
  }
  return STRING_OR_BRACKET.lastIndex;
}

/**
 * An object's JSON text, which has no white space, with another value for a member that it is known to have and whose
 * value is an object. The rest is not written anew. Undefined if the key's place is in doubt.
 */
export function withMember(text: string, key: string, value: unknown): string | undefined {
  const opening = `${JSON.stringify(key)}:`;
  const at = text.indexOf(opening);
  const start = at + opening.length;
  if (at < 0 || !",{".includes(text[at - 1] ?? "") || text[start] !== "{" || text.includes(opening, start))
    return undefined;
  return text.slice(0, start) + JSON.stringify(value) + text.slice(objectEnd(text, start));
}
