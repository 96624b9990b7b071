import { z } from "zod";
import type { Complication } from "../core/results.ts";

/** The character class of Python's `\w`, which excludes combining marks. */
export const WORD: string = String.raw`\p{L}\p{N}_`;

/** A pattern that matches just this text. */
const literally = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

const byCharacter = (pattern: RegExp, what: string) =>
  z.record(z.string().regex(pattern, `must be ${what}`), z.string().max(100).regex(/\S/, "must not be blank"));
const ByLetter = byCharacter(/^[A-Z]$/, "one of A to Z");

/** A persona's `spelled_entity_tables`. As in the reference, nothing reads `symbol_names`. */
export const SpellingTables = z.strictObject({
  letter_names: ByLetter,
  digit_names: byCharacter(/^\d$/, "one digit"),
  symbol_names: z.record(z.string(), z.string()).optional(),
  letter_name_tts: ByLetter.default({}),
});
export type SpellingTables = z.infer<typeof SpellingTables>;

const CHARACTER_BY_CHARACTER = new RegExp(
  String.raw`(?<![${WORD}-])[A-Z\d](?:(?:[,.]?\s+|-)[A-Z\d])+(?![${WORD}-])`,
  "gu",
);
/** The end of one sentence and the start of the next, or a range such as 2-3. */
const PROSE = /^(?:.\.\s+.|\d-\d)$/;

/**
 * Rewrites what is spelled out for a speech service that would say it wrongly: "R, E, 4" becomes the names of those
 * characters, and in a list of such names each takes its hint. Ids in one piece, numbers and dates stay as they are.
 */
export function spellerFor({ letter_names, digit_names, letter_name_tts }: SpellingTables): (text: string) => string {
  const spoken: Partial<Record<string, string>> = { ...digit_names, ...letter_names, ...letter_name_tts };
  const hints = new Map(Object.entries(letter_name_tts).map(([key, hint]) => [letter_names[key]?.toLowerCase(), hint]));
  const names = Object.values({ ...letter_names, ...digit_names }).sort((a, b) => b.length - a.length);
  const name = `(?<![${WORD}])(?:${names.map(literally).join("|")})(?![${WORD}])`;
  const listOfNames = new RegExp(String.raw`${name}(?:\s*,\s*${name})+`, "giu");

  function named(run: string): string {
    const words = (run.match(/[A-Z\d]/g) ?? []).map((character) => spoken[character]);
    return PROSE.test(run) || words.includes(undefined) ? run : words.join(", ");
  }
  function hinted(word: string): string {
    const hint = hints.get(word.toLowerCase()) ?? word;
    return /^\p{Lu}/u.test(word) ? hint.charAt(0).toUpperCase() + hint.slice(1) : hint;
  }
  return (text) =>
    text
      .replace(CHARACTER_BY_CHARACTER, named)
      .replace(listOfNames, (list) => list.replace(/[^,\s](?:[^,]*[^,\s])?/g, hinted));
}

/** Applies a task's scripted mispronunciation to the text that is synthesised. */
export function asPronounced(text: string, complication?: Complication | null, unspaced = false): string {
  const { mispronunciation, params } = complication ?? {};
  if (!mispronunciation) return text;
  const term = String(params?.term);
  // A term in capitals, such as AS or IT, may be an ordinary word in lower case.
  const flags = /^[A-Z]{2,}$/.test(term) ? "gu" : "giu";
  const literal = literally(term);
  if (!unspaced)
    return text.replace(new RegExp(`(?<![${WORD}])${literal}(?![${WORD}])`, flags), () => mispronunciation);
  const composed = text.normalize("NFC");
  const edges = new Set([composed.length, ...Array.from(new Intl.Segmenter().segment(composed), ({ index }) => index)]);
  return composed.replace(new RegExp(literal.normalize("NFC"), flags), (found, at: number) =>
    edges.has(at) && edges.has(at + found.length) ? mispronunciation.normalize("NFC") : found,
  );
}
