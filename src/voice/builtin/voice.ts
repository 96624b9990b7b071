import { chance } from "../../core/random.ts";
import { SPEECH_RMS } from "../audio/noise.ts";
import { rms, SPEECH_RATE, toInt16 } from "../audio/pcm.ts";

const SYLLABLE = SPEECH_RATE / 5;
const CHARACTERS_PER_SYLLABLE = 3;
const MIN_SYLLABLES = 3;
const HIGHEST_HZ = 3000;

/** The first two formants of five vowels, in hertz. */
const VOWELS = [
  [730, 1090],
  [530, 1840],
  [400, 2000],
  [570, 840],
  [440, 1020],
] as const;

function syllable(period: number, formants: readonly number[]): Int16Array {
  const pitch = SPEECH_RATE / period;
  const cycle = new Float32Array(period);
  for (let harmonic = 1; harmonic * pitch < HIGHEST_HZ; harmonic++) {
    const strength = formants.reduce((sum, hz) => sum + 1 / (1 + ((harmonic * pitch - hz) / 110) ** 2), 0);
    // The phases are spread, so that the cycle has no tall peak to clip.
    for (let at = 0; at < period; at++)
      cycle[at] = (cycle[at] ?? 0) + strength * Math.sin((2 * Math.PI * harmonic * at) / period + harmonic ** 2);
  }
  const sound = new Float32Array(SYLLABLE);
  for (let at = 0; at < SYLLABLE; at++)
    sound[at] = (cycle[at % period] ?? 0) * Math.sin((Math.PI * at) / SYLLABLE) ** 0.5;
  return toInt16(sound, SPEECH_RMS / rms(sound));
}

/** A voice that needs no provider: vowels with the pace, pitch and loudness of speech, and no words. */
export function generatedVoice(name: string): (text: string) => Int16Array {
  const period = Math.round(SPEECH_RATE / (105 + 115 * chance("pitch", name)));
  const syllables = VOWELS.map((formants, at) => syllable(period + 2 * at, formants));
  return (text) => {
    const count = Math.max(MIN_SYLLABLES, Math.ceil(text.length / CHARACTERS_PER_SYLLABLE));
    const samples = new Int16Array(count * SYLLABLE);
    for (let at = 0; at < count; at++) {
      const letter = text.charCodeAt(at * CHARACTERS_PER_SYLLABLE) || at;
      samples.set(syllables[letter % syllables.length] ?? [], at * SYLLABLE);
    }
    return samples;
  };
}
