import { Buffer } from "node:buffer";

/** A Worker may have six connections waiting at once. */
const READS_AT_ONCE = 6;
const CHUNK_BYTES = 256 * 1024;
const encoder = new TextEncoder();

/** Maps items in order, keeping a few reads in flight. */
export async function* readAhead<Item, Result>(
  items: Iterable<Item> | AsyncIterable<Item>,
  read: (item: Item) => Promise<Result>,
): AsyncGenerator<Result> {
  const pending: Promise<Result>[] = [];
  for await (const item of items) {
    const result = read(item);
    // Its failure is thrown when its turn comes, and must not count as unhandled before then.
    result.catch(() => undefined);
    pending.push(result);
    if (pending.length === READS_AT_ONCE) yield* pending.splice(0, 1);
  }
  yield* pending;
}

/** Lines of UTF-8 with a separator between them, in chunks large enough that a stream's own costs do not count. */
export async function* joinedBytes(lines: AsyncIterable<Uint8Array>, separator: string): AsyncGenerator<Uint8Array> {
  const between = encoder.encode(separator);
  const chunk: Uint8Array[] = [];
  let [size, isFirst] = [0, true];
  for await (const line of lines) {
    if (!isFirst) chunk.push(between);
    chunk.push(line);
    isFirst = false;
    size += line.length;
    if (size < CHUNK_BYTES) continue;
    yield Buffer.concat(chunk.splice(0));
    size = 0;
  }
  if (chunk.length > 0) yield Buffer.concat(chunk);
}

/** A response body that is produced only as fast as it is read. */
export function textStream(pieces: AsyncGenerator<string | Uint8Array>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await pieces.next();
      if (done) controller.close();
      else controller.enqueue(typeof value === "string" ? encoder.encode(value) : value);
    },
    async cancel() {
      await pieces.return(undefined);
    },
  });
}
