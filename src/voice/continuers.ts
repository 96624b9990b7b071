import { z } from "zod";
import type { World } from "../core/domain.ts";
import type { LanguageContext } from "../core/language/context.ts";
import { rulesOf } from "../core/rules.ts";
import { fill } from "../core/wording.ts";

/** A language's `backchannel_level`: how readily its callers show that they are listening. */
export const BackchannelLevel = z.enum(["low", "medium", "high"]);

const ENGLISH_CONTINUERS = ["uh-huh", "mm-hmm"];
const EXAMPLES_SHOWN = 2;

/** The sentences that must come before a continuer, and about how many there are to one. */
const SENTENCES = {
  low: { min_sentences_word: "two", target_per_n: "3-4" },
  medium: { min_sentences_word: "one", target_per_n: "2-3" },
  high: { min_sentences_word: "one", target_per_n: "1-2" },
};

/** A domain's own caller has those of the language's first persona. */
export function continuersIn(language: LanguageContext | undefined): readonly string[] {
  const personas = language?.pack.personas ?? {};
  const persona = language?.persona ?? personas[Object.keys(personas).sort()[0] ?? ""];
  return persona?.voice?.backchannel_phrases ?? ENGLISH_CONTINUERS;
}

/** Puts the question "Say a continuer now?" about the call so far. Undefined if neither language nor release has a level. */
export function continuerQuestion(
  language: LanguageContext | undefined,
  { files, wording }: Pick<World, "files" | "wording">,
): ((conversation: string) => string) | undefined {
  const level =
    BackchannelLevel.safeParse(language?.pack.voice?.backchannel_level).data ?? rulesOf(files).calls.backchannelLevel;
  if (!level) return undefined;
  // The release fills its template twice, so the last hole has its braces doubled.
  const template = wording.named("continuer_question").replace(/\{(\{\w+\})\}/g, "$1");
  const examples = continuersIn(language).slice(0, EXAMPLES_SHOWN);
  const values = {
    ...SENTENCES[level],
    language_name: language?.pack.display_name ?? "English",
    phrase_examples: examples.map((example) => `"${example}"`).join(", "),
    refractory_desc: wording.named(`continuer_rest_${level}`),
    eagerness: wording.named(`continuer_habit_${level}`),
  };
  return (conversation_history) => fill(template, { ...values, conversation_history });
}
