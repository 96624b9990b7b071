// Written here because the header is sent before the samples exist, and WAV libraries need the whole sound.
import { fromBytes, toInt16 } from "./pcm.ts";
import { Resampler } from "./resample.ts";

const HEADER_BYTES = 44;
const ascii = (bytes: Uint8Array, at: number): string => String.fromCharCode(...bytes.subarray(at, at + 4));

/** The header of a 16-bit PCM file, for samples that are streamed after it. */
export function wavHeader(rate: number, channels: number, dataBytes: number): Uint8Array {
  const header = new Uint8Array(HEADER_BYTES);
  const view = new DataView(header.buffer);
  header.set(new TextEncoder().encode("RIFF____WAVEfmt ____________________data"));
  const words = { 4: 36 + dataBytes, 16: 16, 24: rate, 28: rate * channels * 2, 40: dataBytes };
  for (const [at, value] of Object.entries(words)) view.setUint32(Number(at), value, true);
  const halves = { 20: 1, 22: channels, 32: channels * 2, 34: 16 };
  for (const [at, value] of Object.entries(halves)) view.setUint16(Number(at), value, true);
  return header;
}

/** A 16-bit PCM file as mono samples at `rate`. Throws on any other kind of file. */
export function readWav(bytes: Uint8Array, rate: number): Int16Array {
  if (ascii(bytes, 0) !== "RIFF" || ascii(bytes, 8) !== "WAVE") throw new Error("This is not a WAV file.");
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  let format: { channels: number; rate: number } | undefined;
  for (let at = 12; at + 8 <= bytes.length; ) {
    const [name, size, body] = [ascii(bytes, at), view.getUint32(at + 4, true), at + 8];
    if (name === "fmt " && body + 16 <= bytes.length) {
      format = { channels: view.getUint16(body + 2, true), rate: view.getUint32(body + 4, true) };
      if (view.getUint16(body + 14, true) !== 16 || !format.channels || !format.rate)
        throw new Error("The WAV file must hold 16-bit PCM.");
    }
    if (name === "data" && format) {
      const { channels } = format;
      const frames = fromBytes(bytes.subarray(body, body + size));
      if (channels === 1 && format.rate === rate) return frames;
      const mono = new Float32Array(Math.floor(frames.length / channels));
      for (let sample = 0; sample < mono.length * channels; sample++) {
        const frame = Math.floor(sample / channels);
        mono[frame] = (mono[frame] ?? 0) + (frames[sample] ?? 0) / channels;
      }
      return toInt16(new Resampler(format.rate, rate).push(mono));
    }
    at = body + size + (size % 2);
  }
  throw new Error("The WAV file is cut off before its samples.");
}
