import type { Random } from "random-js";
import { occursWithin, seededRandom } from "../../core/random.ts";
import type { SourceEffects } from "../scene.ts";
import { Filter } from "./filter.ts";
import { mixInto, peak, rms, SPEECH_RATE, toInt16 } from "./pcm.ts";

/** Noise is set against this nominal level of speech, so it is as loud while the caller is silent. */
export const SPEECH_RMS = 3000;

/** A recording at `SPEECH_RATE`. It is shared between calls and never changed. */
export interface Clip {
  name: string;
  samples: Int16Array;
}

/** Slow waves that move the noise level: their share of the drift, and their speed relative to the setting. */
const DRIFT = [
  { share: 1 / 1.5, speed: 1 },
  { share: 0.3 / 1.5, speed: 2.7 },
  { share: 0.2 / 1.5, speed: 0.4 },
];

const gainFor = (level: number, snrDb: number): number => (level > 0 ? (SPEECH_RMS / level) * 10 ** (-snrDb / 20) : 0);

/** The mean signal-to-noise ratio between two times, in decibels. */
function driftingSnr(effects: SourceEffects, from: number, to: number): number {
  const drift = DRIFT.reduce((sum, { share, speed }) => {
    const turn = 2 * Math.PI * effects.noise_variation_speed * speed;
    return sum + (turn ? (share * (Math.cos(turn * from) - Math.cos(turn * to))) / (turn * (to - from)) : 0);
  }, 0);
  return effects.noise_snr_db + effects.noise_snr_drift_db * drift;
}

/** Adds the tick of a looped recording that begins `elapsed` samples into the call. */
export function addBackground(mix: Float32Array, { samples }: Clip, effects: SourceEffects, elapsed: number): void {
  const piece = new Int16Array(mix.length);
  for (let filled = 0; samples.length > 0 && filled < piece.length; ) {
    const from = (elapsed + filled) % samples.length;
    const part = samples.subarray(from, from + piece.length - filled);
    piece.set(part, filled);
    filled += part.length;
  }
  const snr = driftingSnr(effects, elapsed / SPEECH_RATE, (elapsed + mix.length) / SPEECH_RATE);
  mixInto(mix, piece, gainFor(rms(piece), snr));
}

/** Sudden noises, one at a time. */
export class Bursts {
  readonly #clips: readonly Clip[];
  readonly #effects: SourceEffects;
  readonly #random: Random;
  #playing: { clip: Clip; gain: number; played: number } | undefined;

  constructor(clips: readonly Clip[], effects: SourceEffects, random: Random) {
    this.#clips = effects.enable_burst_noise ? clips : [];
    this.#effects = effects;
    this.#random = random;
  }

  /** Adds a tick of the burst that is playing. Returns one that is to start on the next tick. */
  addTo(mix: Float32Array): Clip | undefined {
    const playing = this.#playing;
    if (playing) {
      mixInto(mix, playing.clip.samples, playing.gain, playing.played);
      playing.played += mix.length;
      if (playing.played >= playing.clip.samples.length) this.#playing = undefined;
      return undefined;
    }
    const { burst_noise_events_per_minute: rate, burst_snr_range_db: range } = this.#effects;
    if (this.#clips.length === 0 || !occursWithin(this.#random, rate / 60, mix.length / SPEECH_RATE)) return undefined;
    const clip = this.#random.pick(this.#clips);
    this.#playing = { clip, gain: gainFor(rms(clip.samples), this.#random.real(...range, true)), played: 0 };
    return clip;
  }
}

const BACKGROUND_SECONDS = 8;
const BURST_SECONDS = 3;
const PEAK = 20_000;

function shapedNoise(name: string, seconds: number, loudness: (time: number) => number): Clip {
  const random = seededRandom("noise", name);
  const white = Float32Array.from({ length: seconds * SPEECH_RATE }, () => random.real(-1, 1));
  const band = Filter.bandPass(random.integer(150, 400), random.integer(1200, 3000), SPEECH_RATE).push(white);
  const shaped = band.map((sample, at) => sample * loudness(at / SPEECH_RATE));
  return { name, samples: toInt16(shaped, PEAK / peak(shaped)) };
}

/** A substitute for a background recording that the release lacks: noise in the speech band. */
export function generatedBackground(name: string): Clip {
  return shapedNoise(name, BACKGROUND_SECONDS, () => 1);
}

/** A substitute for a burst recording: decaying pulses of noise. */
export function generatedBurst(name: string): Clip {
  return shapedNoise(name, BURST_SECONDS, (time) => Math.sin(Math.PI * 2 * time) ** 2 * (1 - time / BURST_SECONDS));
}
