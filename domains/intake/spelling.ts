import type { Setting } from "../../src/core/index.ts";
import type { LanguagePack } from "../../src/core/language/pack.ts";
import type { SpellingDetector, SpellOut } from "../../src/elicitation/spelling.ts";
import { caseFolded, graphemes } from "./folds/unicode.ts";
import { isDirected } from "./prompts.ts";
import { caseOf, formsOf } from "./set-up.ts";
import { digitWordsOf } from "./stimuli.ts";

/** How spelling is told from ordinary speech. A callee is told to put commas between the characters. */
interface Convention {
  /** Matches each candidate: two or more words with commas between them. */
  run: RegExp;
  /** The character that a word stands for, if it stands for one. */
  unit(word: string): string | undefined;
  /** A value's characters, without those that nobody spells. */
  units(value: string): string[];
}

const DIGIT_NAMES = "zero one two three four five six seven eight nine".split(" ");
const DIGITS = new Map([...DIGIT_NAMES.map((name, digit) => [name, `${digit}`] as const), ["oh", "0"]]);
const ENGLISH_WORD = `(?:[a-z\\d]|${[...DIGITS.keys()].join("|")})`;
const inFigures = (word: string): string => DIGITS.get(word.toLowerCase()) ?? word.toLowerCase();

const ENGLISH: Convention = {
  run: new RegExp(`(?<![a-z\\d])${ENGLISH_WORD}(?:\\s*,\\s*${ENGLISH_WORD})+(?![a-z\\d])`, "gi"),
  unit: inFigures,
  units: (value) => (value.match(/[a-z\d]+/gi) ?? []).flatMap((word) => [...inFigures(word)]),
};

/** Outside English a unit is a grapheme of any script, or the name of a digit. */
function native(digitWords: Record<string, string>): Convention {
  const bare = (text: string): string =>
    caseFolded(text)
      .normalize("NFC")
      .replace(/[^\p{L}\p{M}\p{N}]/gu, "");
  const digits = new Map(Object.entries(digitWords).map(([digit, word]) => [bare(word), digit]));
  return {
    run: /(?<!\S)[^\s,;:.!?]+(?:,\s*[^\s,;:.!?]+)+/gu,
    unit: (word) => digits.get(bare(word)) ?? (graphemes(bare(word)).length === 1 ? bare(word) : undefined),
    units: (value) => graphemes(bare(value)),
  };
}

/** Whether `said` is the beginning of `value` with one character wrong or left out. */
function faltersAt(said: string[], value: string[]): boolean {
  const slip = said.findIndex((unit, at) => unit !== value[at]);
  const goesOn = (from: number, skipped: number): boolean =>
    said.length + skipped <= value.length && said.every((unit, at) => at < from || unit === value[at + skipped]);
  return slip >= 0 && (goesOn(slip + 1, 0) || goesOn(slip, 1));
}

/** Counts the runs that spell part of a field's value, and beside those the false starts. */
export function detectorFor(entities: Record<string, string>, digitWords?: Record<string, string>): SpellingDetector {
  const convention = digitWords ? native(digitWords) : ENGLISH;
  const values = Object.entries(entities)
    .flatMap(([field, payload]) => formsOf(payload).map((form) => ({ field, units: convention.units(form) })))
    .sort((a, b) => b.units.length - a.units.length);
  return (utterance) => {
    const runs = (utterance.match(convention.run) ?? []).flatMap((text) => {
      const said = text.split(",").map((word) => convention.unit(word.trim()));
      if (!said.every((unit) => unit !== undefined)) return [];
      return { text, said, spells: values.find(({ units }) => units.join("").includes(said.join("")))?.field };
    });
    const spelled = values.filter(({ field }) => runs.some(({ spells }) => spells === field));
    const byField = Map.groupBy(
      runs,
      ({ said, spells }) => spells ?? spelled.find(({ units }) => faltersAt(said, units))?.field,
    );
    return [...byField].flatMap(([field, own]): SpellOut[] => {
      if (field === undefined) return [];
      const letters_spoken = own.reduce((sum, { said }) => sum + said.length, 0);
      const spelled_text = own.map(({ text }) => text).join(" / ");
      return [{ field, letters_spoken, spelled_text, restarts: own.filter(({ spells }) => !spells).length }];
    });
  };
}

/** The scaffolded policy has everything spelled, so only an agent-directed call is measured. */
export function spellingDetector(setting: Setting, language?: LanguagePack): SpellingDetector | undefined {
  if (!setting.task || !isDirected(setting)) return undefined;
  return detectorFor(caseOf(setting.task).entities, digitWordsOf(setting) ?? language?.digit_words);
}
