import type { Random } from "random-js";
import { muffleMiddle } from "./audio/filter.ts";
import type { SpeechEffects } from "./scene.ts";
import type { Chunk } from "./tick.ts";

/** Speaks a text in the caller's voice, at `SPEECH_RATE`. */
export type Synthesise = (text: string) => Promise<Int16Array>;

/** One tick of an utterance. */
export interface Piece {
  chunk: Chunk;
  samples: Int16Array;
}

export interface Voice {
  synthesise: Synthesise;
  effects: SpeechEffects;
  random: Random;
  tickSamples: number;
  /** Respellings for the speech service: of a task's own term, and of whatever is spelled out. */
  pronounce?: ((text: string) => string) | undefined;
  spell?: ((text: string) => string) | undefined;
}

/** The assumed utterance rate, which converts tics per minute into a probability for each utterance. */
const UTTERANCES_PER_MINUTE = 10;
const MAX_TIC_PROBABILITY = 0.5;

/** Synthesises what the caller says, and cuts it into ticks with the words, respellings and any tic spread evenly over them. */
export async function utter(
  text: string,
  id: string,
  { synthesise, effects, random, tickSamples, pronounce, spell }: Voice,
): Promise<Piece[]> {
  const tics = effects.enable_vocal_tics ? effects.vocal_tics : [];
  const ticChance = Math.min(effects.speech_insert_events_per_minute / UTTERANCES_PER_MINUTE, MAX_TIC_PROBABILITY);
  const tic = tics.length > 0 && random.bool(ticChance) ? random.pick(tics) : null;
  const muffled = effects.enable_dynamic_muffling && random.bool(effects.muffle_probability);
  const pronounced = pronounce?.(text) ?? text;
  const words = pronounced.trim().split(/\s+/);
  // As in the reference, an utterance too short to take its tic is marked with it all the same.
  const hasRoomForTic = tic && words.length >= Math.max(2, effects.min_words_for_vocal_tics);
  const withTic = hasRoomForTic
    ? words.toSpliced(random.integer(1, words.length - 1), 0, tic.text).join(" ")
    : pronounced;
  const script = spell?.(withTic) ?? withTic;
  const spoken = await synthesise(script);
  const samples = muffled ? muffleMiddle(spoken, effects) : spoken;

  const characters = [...script];
  const count = Math.max(1, Math.ceil(samples.length / tickSamples));
  const edge = (piece: number) => Math.ceil((piece * characters.length) / count);
  return Array.from({ length: count }, (_, piece) => ({
    samples: samples.subarray(piece * tickSamples, (piece + 1) * tickSamples),
    chunk: {
      role: "user",
      content: characters.slice(edge(piece), edge(piece + 1)).join(""),
      contains_speech: true,
      utterance_ids: [id],
      ...((tic || muffled) && { speech_effects: { dynamic_muffling_enabled: muffled, speech_insert: tic } }),
    },
  }));
}
