import { fromBase64 as decodeBase64 } from "@exodus/bytes/base64.js";

/** The sample rate of the caller's voice before telephone encoding. */
export const SPEECH_RATE = 16_000;
/** The sample rate of telephone audio, in both directions. */
export const TELEPHONE_RATE = 8000;

/** Mono audio, on the scale of 16-bit PCM. */
export type Samples = Int16Array | Float32Array;

export function rms(samples: Samples): number {
  let energy = 0;
  for (let at = 0; at < samples.length; at++) energy += (samples[at] ?? 0) ** 2;
  return Math.sqrt(energy / (samples.length || 1));
}

export function peak(samples: Samples): number {
  let highest = 0;
  for (let at = 0; at < samples.length; at++) highest = Math.max(highest, Math.abs(samples[at] ?? 0));
  return highest;
}

/** Clamps each sample, where a plain conversion would wrap around. */
export function toInt16(samples: Samples, gain = 1): Int16Array {
  const clipped = new Int16Array(samples.length);
  for (let at = 0; at < samples.length; at++)
    clipped[at] = Math.max(-32768, Math.min(32767, Math.round((samples[at] ?? 0) * gain)));
  return clipped;
}

/** Adds `gain` × `sound`, from its sample `from` on, into `mix`. */
export function mixInto(mix: Float32Array, sound: Samples, gain = 1, from = 0): void {
  const length = Math.min(mix.length, sound.length - from);
  for (let at = 0; at < length; at++) mix[at] = (mix[at] ?? 0) + (sound[from + at] ?? 0) * gain;
}

/** Reads signed 16-bit little-endian samples. A last odd byte is dropped. */
export function fromBytes(bytes: Uint8Array): Int16Array {
  const samples = new Int16Array(bytes.length >> 1);
  new Uint8Array(samples.buffer).set(bytes.subarray(0, samples.byteLength));
  return samples;
}

export function toBytes(samples: Int16Array): Uint8Array {
  return new Uint8Array(samples.buffer, samples.byteOffset, samples.byteLength);
}

// G.711 μ-law.

const BIAS = 132;
const LOUDEST = 32_635;

/** Both decode to zero. The reference pads the agent's audio with the first, and writes the second over a lost frame. */
export const PADDING = 0x7f;
export const LOST = 0xff;

const DECODED = Int16Array.from({ length: 256 }, (_, byte) => {
  const code = ~byte & 0xff;
  const size = ((((code & 0x0f) << 3) + BIAS) << ((code >> 4) & 7)) - BIAS;
  return code & 0x80 ? -size : size;
});

export function encodeMulaw(samples: Int16Array): Uint8Array {
  const bytes = new Uint8Array(samples.length);
  for (let at = 0; at < samples.length; at++) {
    const sample = samples[at] ?? 0;
    const size = Math.min(Math.abs(sample), LOUDEST) + BIAS;
    const exponent = 24 - Math.clz32(size);
    bytes[at] = ~((sample < 0 ? 0x80 : 0) | (exponent << 4) | ((size >> (exponent + 3)) & 0x0f));
  }
  return bytes;
}

export function decodeMulaw(bytes: Uint8Array): Int16Array {
  const samples = new Int16Array(bytes.length);
  for (let at = 0; at < bytes.length; at++) samples[at] = DECODED[bytes[at] ?? LOST] ?? 0;
  return samples;
}

export { toBase64 } from "@exodus/bytes/base64.js";

/** Undefined if the text is not base64. */
export function fromBase64(base64: string): Uint8Array | undefined {
  try {
    return decodeBase64(base64);
  } catch {
    return undefined;
  }
}
