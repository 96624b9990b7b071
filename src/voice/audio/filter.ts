import type { SpeechEffects } from "../scene.ts";
import { peak, type Samples, SPEECH_RATE, toInt16 } from "./pcm.ts";

const ORDER = 4;

/** An analogue second-order section: (n2·s² + n1·s + n0) / (s² + d1·s + d0). */
interface Analogue {
  n2: number;
  n1: number;
  n0: number;
  d1: number;
  d0: number;
}

type Section = [b0: number, b1: number, b2: number, a1: number, a2: number];

function bilinear({ n2, n1, n0, d1, d0 }: Analogue): Section {
  const scale = 1 + d1 + d0;
  const section = [n2 + n1 + n0, 2 * (n0 - n2), n2 - n1 + n0, 2 * (d0 - 1), 1 - d1 + d0];
  return section.map((coefficient) => coefficient / scale) as Section;
}

const warped = (hertz: number, rate: number): number => Math.tan((Math.PI * hertz) / rate);

/** The Butterworth poles above the real axis, for a cut-off of 1. */
const POLES = Array.from({ length: ORDER / 2 }, (_, index) => {
  const angle = (Math.PI * (2 * index + 1)) / (2 * ORDER);
  return { real: -Math.sin(angle), imaginary: Math.cos(angle) };
});

/** A fourth-order Butterworth filter whose state carries from one piece of a stream to the next. */
export class Filter {
  readonly #sections: Section[];
  readonly #state: Float64Array;

  private constructor(sections: Analogue[]) {
    this.#sections = sections.map(bilinear);
    this.#state = new Float64Array(2 * sections.length);
  }

  static lowPass(hertz: number, rate: number): Filter {
    const edge = warped(hertz, rate);
    return new Filter(POLES.map(({ real }) => ({ n2: 0, n1: 0, n0: edge ** 2, d1: -2 * real * edge, d0: edge ** 2 })));
  }

  /** Each low-pass pole p becomes the two roots of s² − p·width·s + low·high. */
  static bandPass(lowHertz: number, highHertz: number, rate: number): Filter {
    const [low, high] = [warped(lowHertz, rate), warped(highHertz, rate)];
    const width = high - low;
    const sections = POLES.flatMap(({ real, imaginary }) => {
      const [x, y] = [(real * width) / 2, (imaginary * width) / 2];
      const [underX, underY] = [x * x - y * y - low * high, 2 * x * y];
      const [size, angle] = [Math.sqrt(Math.hypot(underX, underY)), Math.atan2(underY, underX) / 2];
      return [1, -1].map((sign) => {
        const [poleX, poleY] = [x + sign * size * Math.cos(angle), y + sign * size * Math.sin(angle)];
        return { n2: 0, n1: width, n0: 0, d1: -2 * poleX, d0: poleX ** 2 + poleY ** 2 };
      });
    });
    return new Filter(sections);
  }

  push(samples: Samples): Float32Array {
    const signal = Float32Array.from(samples);
    for (const [index, [b0, b1, b2, a1, a2]] of this.#sections.entries()) {
      let first = this.#state[2 * index] ?? 0;
      let second = this.#state[2 * index + 1] ?? 0;
      for (let at = 0; at < signal.length; at++) {
        const input = signal[at] as number;
        const output = b0 * input + first;
        first = b1 * input - a1 * output + second;
        second = b2 * input - a2 * output;
        signal[at] = output;
      }
      // In silence the state would decay into subnormal numbers, which are many times slower to multiply.
      this.#state.set(
        [first, second].map((value) => (Math.abs(value) < 1e-12 ? 0 : value)),
        2 * index,
      );
    }
    return signal;
  }
}

/** Filters a whole clip forwards and then backwards, so that nothing in it is delayed. */
function zeroPhaseLowPass(samples: Samples, hertz: number, rate: number): Float32Array {
  const forwards = Filter.lowPass(hertz, rate).push(samples);
  return Filter.lowPass(hertz, rate).push(forwards.reverse()).reverse();
}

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
