import { Buffer } from "node:buffer";
import type { Env } from "../platform/env.ts";

/** Vectors are stored this many to an object, so that a failure loses little. Stored objects depend on the number. */
const BATCH = 64;

/** One stored object's share of a list of texts. */
export interface Batch {
  key: string;
  texts: readonly string[];
}

export function batchesOf(name: string, texts: readonly string[]): Batch[] {
  return Array.from({ length: Math.ceil(texts.length / BATCH) }, (_, at) => ({
    key: `vectors/v1/${name}/${at}`,
    texts: texts.slice(at * BATCH, (at + 1) * BATCH),
  }));
}

export async function missingBatches(env: Env, name: string, texts: readonly string[]): Promise<Batch[]> {
  const { objects } = await env.BUCKET.list({ prefix: `vectors/v1/${name}/` });
  return batchesOf(name, texts).filter((batch) => !objects.some(({ key }) => key === batch.key));
}

/** As 32-bit floats, one vector after another. */
export async function saveVectors(env: Env, { key }: Batch, vectors: Float32Array[]): Promise<void> {
  await env.BUCKET.put(key, Buffer.concat(vectors.map(({ buffer }) => new Uint8Array(buffer))));
}

export async function readVectors(env: Env, { key, texts }: Batch): Promise<Float32Array[]> {
  const stored = await env.BUCKET.get(key);
  if (!stored) throw new Error(`The embeddings at ${key} are missing from storage`);
  const all = new Float32Array(await stored.arrayBuffer());
  const width = all.length / texts.length;
  return texts.map((_, at) => all.subarray(at * width, (at + 1) * width));
}
