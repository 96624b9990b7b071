import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { chunksOf } from "../core/bytes.ts";
import { FileError } from "./errors.ts";

export type Bytes = AsyncIterable<Uint8Array>;

const SNIFFED_BYTES = 3;
const GZIP_MAGIC = [0x1f, 0x8b];

/** The first few bytes, and all the bytes. */
async function peek(bytes: Bytes): Promise<{ start: Uint8Array; all: AsyncGenerator<Uint8Array> }> {
  const rest = bytes[Symbol.asyncIterator]();
  const read: Uint8Array[] = [];
  const start: number[] = [];
  while (start.length < SNIFFED_BYTES) {
    const { done, value } = await rest.next();
    if (done) break;
    read.push(value);
    start.push(...value.subarray(0, SNIFFED_BYTES));
  }
  async function* all(): AsyncGenerator<Uint8Array> {
    yield* read.splice(0);
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  return { start: Uint8Array.from(start), all: all() };
}

async function* gunzipped(bytes: AsyncGenerator<Uint8Array>): AsyncGenerator<Uint8Array> {
  const packed = new ReadableStream({
    async pull(controller) {
      const { done, value } = await bytes.next();
      if (done) controller.close();
      else controller.enqueue(value);
    },
    cancel: async () => void (await bytes.return(undefined)),
  });
  try {
    yield* chunksOf(packed.pipeThrough(new DecompressionStream("gzip")));
  } catch (cause) {
    throw new FileError("The gzip data is cut off or damaged. Copy the file again.", { cause });
  }
}

/** A file's text as UTF-8 without a byte-order mark, whether or not it is gzipped or in UTF-16. */
export async function* plainBytes(bytes: Bytes): AsyncGenerator<Uint8Array> {
  let file = await peek(bytes);
  if (GZIP_MAGIC.every((byte, at) => file.start[at] === byte)) file = await peek(gunzipped(file.all));
  const declared = getBOMEncoding(file.start);
  if (!declared) return yield* file.all;
  const [decoder, encoder] = [new TextDecoder(declared), new TextEncoder()];
  for await (const chunk of file.all) yield encoder.encode(decoder.decode(chunk, { stream: true }));
}
