import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";

/** A user's file is in an encoding that it does not declare. Guessing one would garble text unnoticed. */
export class EncodingError extends Error {}

/** A user's file as text: UTF-8, or UTF-16 with a byte-order mark. `name` is for the error. */
export function decodeText(bytes: Uint8Array, name: string): string {
  try {
    return new TextDecoder(getBOMEncoding(bytes) ?? "utf-8", { fatal: true, ignoreBOM: false }).decode(bytes);
  } catch {
    throw new EncodingError(`${name} is not UTF-8 text. Save it as UTF-8.`);
  }
}

export const withUnixLineEnds = (text: string): string => text.replace(/\r\n?/g, "\n");

/** Not every browser can iterate a stream. */
export async function* chunksOf(stream: ReadableStream<Uint8Array>): AsyncGenerator<Uint8Array> {
  const reader = stream.getReader();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } finally {
    await reader.cancel().catch(() => undefined);
  }
}

export interface Body {
  bytes: Uint8Array<ArrayBuffer>;
  /** The body had more than the limit. The rest was not read. */
  isTruncated: boolean;
}

/** At most `limit` bytes of a body. */
export async function readBody({ body }: Pick<Response, "body">, limit: number): Promise<Body> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let length = 0;
  for await (const chunk of body ? chunksOf(body) : []) {
    chunks.push(chunk as Uint8Array<ArrayBuffer>);
    length += chunk.length;
    if (length > limit) break;
  }
  const bytes = new Uint8Array(await new Blob(chunks).arrayBuffer());
  return { bytes: bytes.subarray(0, limit), isTruncated: length > limit };
}

/** The start of an error's body, for a message. Empty if it cannot be read. */
export async function readExcerpt(response: Pick<Response, "body">, limit: number): Promise<string> {
  const body = await readBody(response, limit).catch(() => undefined);
  return new TextDecoder().decode(body?.bytes);
}

/** An escaped backslash and a whole pair are matched only to be passed over. */
const LONE_SURROGATE = /\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)/gi;

/** JSON text with U+FFFD for each half of a character, such as a cut-off emoji, which Python's readers refuse. */
export function wellFormedJson(text: string): string {
  return text.replace(LONE_SURROGATE, (match, lone) => (lone ? "\uFFFD" : match));
}
