import { Buffer } from "node:buffer";
import type { Env } from "./env.ts";
import { Problem } from "./problem.ts";

const IV_BYTES = 12;
const FORMAT = "v1:";

async function sealingKey(env: Env): Promise<CryptoKey> {
  if (!env.TAU_EDGE_SECRET) {
    throw new Problem(503, "no_secret", "This deployment cannot store keys. Set its TAU_EDGE_SECRET secret.");
  }
  const digest = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(env.TAU_EDGE_SECRET));
  return crypto.subtle.importKey("raw", digest, "AES-GCM", false, ["encrypt", "decrypt"]);
}

/** Encrypts a value so that it opens only for the same `owner`. */
export async function seal(env: Env, owner: string, value: unknown): Promise<string> {
  const iv = crypto.getRandomValues(new Uint8Array(IV_BYTES));
  const algorithm = { name: "AES-GCM", iv, additionalData: Buffer.from(owner) };
  const sealed = await crypto.subtle.encrypt(algorithm, await sealingKey(env), Buffer.from(JSON.stringify(value)));
  return FORMAT + Buffer.concat([iv, new Uint8Array(sealed)]).toString("base64");
}

export async function unseal<T>(env: Env, owner: string, sealed: string): Promise<T> {
  const bytes = Buffer.from(sealed.slice(FORMAT.length), "base64");
  const algorithm = { name: "AES-GCM", iv: bytes.subarray(0, IV_BYTES), additionalData: Buffer.from(owner) };
  const opened = await crypto.subtle.decrypt(algorithm, await sealingKey(env), bytes.subarray(IV_BYTES));
  return JSON.parse(new TextDecoder().decode(opened));
}
