import { z } from "zod";

/** What a caller spelled of one field in one utterance. These are the `params` of a `spell_out` event. */
export interface SpellOut {
  field: string;
  letters_spoken: number;
  spelled_text: string;
  /** Attempts that went wrong and were begun again. Their letters count too. */
  restarts: number;
}

/** Finds the spell-outs in what a caller is about to say. */
export type SpellingDetector = (utterance: string) => SpellOut[];

export const SpellingTally = z
  .object({
    spell_outs: z.int().describe("Utterances in which the caller spelled a value, or part of one."),
    letters: z.int(),
    restarts: z.int(),
  })
  .meta({ id: "SpellingTally" });
export type SpellingTally = z.infer<typeof SpellingTally>;

const Timeline = z.object({ events: z.array(z.unknown()) });
const count = z.int().min(0).max(1_000_000);
const SpellOutEvent = z.object({
  effect_type: z.literal("spell_out"),
  params: z.object({ letters_spoken: count, restarts: count.default(0) }),
});

/** Counts the spelling events in a voice call's `effect_timeline`, which may come from an untrusted results file. */
export function tallySpelling(timeline: unknown): SpellingTally {
  const events = Timeline.safeParse(timeline).data?.events ?? [];
  const spelled = events.flatMap((event) => SpellOutEvent.safeParse(event).data?.params ?? []);
  return {
    spell_outs: spelled.length,
    letters: spelled.reduce((sum, { letters_spoken }) => sum + letters_spoken, 0),
    restarts: spelled.reduce((sum, { restarts }) => sum + restarts, 0),
  };
}
