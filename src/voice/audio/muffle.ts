import type { SpeechEffects } from "../effects.ts";
import { zeroPhaseLowPass } from "./filter.ts";
import { peak, SPEECH_RATE, toInt16 } from "./pcm.ts";

function withPeakOf(original: Int16Array, changed: Float32Array): Int16Array {
  return toInt16(changed, peak(original) / (peak(changed) || 1));
}

/** An utterance whose middle sounds as if the caller had turned away from the phone. */
export function muffleMiddle(speech: Int16Array, effects: SpeechEffects): Int16Array {
  const samplesIn = (ms: number) => Math.floor((ms * SPEECH_RATE) / 1000);
  const length = Math.min(samplesIn(effects.muffle_segment_duration_ms), speech.length);
  const fade = Math.max(1, Math.min(samplesIn(effects.muffle_transition_ms), length >> 1));
  const start = (speech.length - length) >> 1;
  const muffled = zeroPhaseLowPass(speech.subarray(start, start + length), effects.muffle_cutoff_freq, SPEECH_RATE);
  const result = Float32Array.from(speech);
  for (const [at, sample] of muffled.entries()) {
    const depth = Math.min(1, at / fade, (length - 1 - at) / fade);
    result[start + at] = depth * sample + (1 - depth) * (speech[start + at] ?? 0);
  }
  return withPeakOf(speech, result);
}
