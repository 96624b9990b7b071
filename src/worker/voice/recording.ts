import { parse as parseRange } from "range-parser";
import { decodeMulaw, TELEPHONE_RATE, toBytes } from "../../voice/audio/pcm.ts";
import { wavHeader } from "../../voice/audio/wav.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { textStream } from "../platform/streams.ts";

const CHANNELS = 2;
/** The code of `range-parser` for a range past the end. */
const UNSATISFIABLE = 2;
/** Thirty seconds of μ-law, the caller's and the agent's samples in turn. Only the last chunk is shorter. */
const CHUNK_BYTES = 30 * TELEPHONE_RATE * CHANNELS;

const folderOf = (runId: string, index: number): string => `runs/${runId}/v1/audio/${index}/`;

/** The longest call has fewer chunks than one listing holds. */
async function chunksOf(env: Env, folder: string): Promise<R2Object[]> {
  return (await env.BUCKET.list({ prefix: folder })).objects;
}

/** Writes a call's sound to R2 as it goes, holding one chunk at a time. */
export class Recorder {
  readonly #env: Env;
  readonly #folder: string;
  readonly #chunk = new Uint8Array(CHUNK_BYTES);
  #filled = 0;
  #stored = 0;

  private constructor(env: Env, folder: string) {
    this.#env = env;
    this.#folder = folder;
  }

  /** Clears what an earlier call of this trial left. */
  static async begin(env: Env, runId: string, index: number): Promise<Recorder> {
    const folder = folderOf(runId, index);
    const earlier = (await chunksOf(env, folder)).map(({ key }) => key);
    if (earlier.length > 0) await env.BUCKET.delete(earlier);
    return new Recorder(env, folder);
  }

  /** Adds one tick. Resolves to whether that filled a chunk. */
  async add(caller: Uint8Array, agent: Uint8Array): Promise<boolean> {
    const before = this.#stored;
    for (let at = 0; at < caller.length; at++) {
      this.#chunk[this.#filled++] = caller[at] ?? 0;
      this.#chunk[this.#filled++] = agent[at] ?? 0;
      if (this.#filled === CHUNK_BYTES) await this.flush();
    }
    return this.#stored > before;
  }

  async flush(): Promise<void> {
    if (this.#filled > 0) await this.#env.BUCKET.put(this.#folder + this.#stored++, this.#chunk.slice(0, this.#filled));
    this.#filled = 0;
  }
}

async function* wavBytes(env: Env, folder: string, header: Uint8Array, from: number, to: number) {
  if (from < header.length) yield header.subarray(from, to);
  const [start, end, chunkSize] = [Math.max(0, from - header.length), to - header.length, 2 * CHUNK_BYTES];
  for (let chunk = Math.floor(start / chunkSize); chunk * chunkSize < end; chunk++) {
    const stored = await env.BUCKET.get(folder + chunk);
    if (!stored) throw new Error(`Chunk ${chunk} of ${folder} is missing from storage`);
    const pcm = toBytes(decodeMulaw(await stored.bytes()));
    yield pcm.subarray(Math.max(0, start - chunk * chunkSize), end - chunk * chunkSize);
  }
}

/** A call as 16-bit stereo WAV, with the caller on the left, or the part of it that `range` asks for. */
export async function recordingResponse(env: Env, runId: string, index: number, range?: string): Promise<Response> {
  const folder = folderOf(runId, index);
  const dataBytes = (await chunksOf(env, folder)).reduce((sum, { size }) => sum + 2 * size, 0);
  if (dataBytes === 0) {
    const detail = `Trial ${index} of ${runId} has no recording. Only calls that were made here have one.`;
    throw new Problem(404, "no_recording", detail, "index");
  }
  const header = wavHeader(TELEPHONE_RATE, CHANNELS, dataBytes);
  const size = header.length + dataBytes;
  const { code, type, ranges } = parseRange(size, range ?? "");
  if (code === UNSATISFIABLE && type === "bytes" && ranges.length === 0)
    return new Response(null, { status: 416, headers: { "content-range": `bytes */${size}` } });
  // A header that is malformed, or asks for several parts, gets the whole.
  const part = type === "bytes" && ranges.length === 1 ? ranges[0] : undefined;
  const [from, to] = part ? [part.start, part.end + 1] : [0, size];
  const body = textStream(wavBytes(env, folder, header, from, to));
  return new Response(body.pipeThrough(new FixedLengthStream(to - from)), {
    status: part ? 206 : 200,
    headers: {
      "content-type": "audio/wav",
      "accept-ranges": "bytes",
      ...(part && { "content-range": `bytes ${from}-${to - 1}/${size}` }),
    },
  });
}
