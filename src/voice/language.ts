import { z } from "zod";
import type { World } from "../core/domain.ts";
import type { LanguageContext } from "../core/language/context.ts";
import { localisationOf } from "../core/language/localisation.ts";
import { type CallRules, rulesOf } from "../core/rules.ts";
import { fill } from "../core/wording.ts";
import { type AgentSettings, cascadeOf, isCascaded } from "./providers/settings.ts";
import type { Scene } from "./scene.ts";
import type { LanguageVoice } from "./speech/caller-voice.ts";
import type { SpeechInsert } from "./tick.ts";

/** A task's scene with the language's persona as its caller. The environment and channel effects do not change. */
export function sceneIn(
  scene: Scene,
  language: LanguageContext | undefined,
  rules: CallRules = rulesOf().calls,
): Scene {
  if (!language?.persona?.voice) return scene;
  const { voice, verbosity } = language.persona;
  const inserts = (texts: string[] | undefined, type: SpeechInsert["type"]): SpeechInsert[] =>
    (texts ?? []).map((text) => ({ text, type }));
  const { speech_effects_config: effects, persona_config: manner } = scene;
  const asides = inserts(voice.non_directed_phrases, "non_directed_phrase");
  const tics = inserts(voice.vocal_tics, "vocal_tic");
  const isOwn = rules.manner === "persona";
  // In 2.0 a persona that interrupts does so even at `control`.
  const tendency = isOwn
    ? voice.interrupt_tendency
    : (scene.enable_interruptions && voice.interrupt_tendency) || manner.interrupt_tendency;
  return {
    ...scene,
    ...(isOwn && { enable_interruptions: tendency === "interrupts" }),
    persona_name: `${language.pack.language}_${language.record.persona_id}`.replace(/\W/g, "_"),
    speech_effects_config: {
      ...effects,
      // A cough is the same in any language, but an English aside is not.
      vocal_tics: isOwn || tics.length > 0 ? tics : effects.vocal_tics,
      non_directed_phrases: asides,
      enable_non_directed_phrases: effects.enable_non_directed_phrases && asides.length > 0,
      speech_insert_events_per_minute:
        language.pack.voice?.speech_insert_events_per_minute ?? effects.speech_insert_events_per_minute,
    },
    persona_config: {
      verbosity: verbosity ?? (isOwn ? "standard" : manner.verbosity),
      interrupt_tendency: tendency,
    },
  };
}

export function voiceIn(language: LanguageContext | undefined): LanguageVoice | undefined {
  if (!language?.persona?.voice) return undefined;
  const { voice, gender, variety } = language.persona;
  return { id: voice.voice_id, gender, variety, language: language.pack.language.replace(/-.*/, "") };
}

/** The perceived gender of the agent's voice. Undefined for a neutral one. */
function genderOf({ provider, openAiVoice, cascadedConfig }: AgentSettings): "female" | "male" | undefined {
  if (isCascaded({ provider })) return cascadeOf(cascadedConfig).speech === "deepgram" ? "female" : undefined;
  if (provider === "gemini" || provider === "xai") return "female";
  if (!openAiVoice) return undefined;
  if (["coral", "marin", "shimmer"].includes(openAiVoice)) return "female";
  return ["cedar", "echo"].includes(openAiVoice) ? "male" : undefined;
}

/** What 2.0 adds to the policy about the agent's voice, since many languages inflect for the speaker's gender. */
export function genderNote(agent: AgentSettings, { files, wording }: Pick<World, "files" | "wording">): string {
  const [release, gender] = [localisationOf(files), genderOf(agent)];
  return release && gender ? wording.named("own_gender", { gender }) : "";
}

/** A language's `backchannel_level`: how readily its callers show that they are listening. */
export const BackchannelLevel = z.enum(["low", "medium", "high"]);

const ENGLISH_BACKCHANNELS = ["uh-huh", "mm-hmm"];
const EXAMPLES_SHOWN = 2;

/** By level, the sentences that must precede a backchannel, and roughly how many sentences there are to each. */
const SENTENCES = {
  low: { min_sentences_word: "two", target_per_n: "3-4" },
  medium: { min_sentences_word: "one", target_per_n: "2-3" },
  high: { min_sentences_word: "one", target_per_n: "1-2" },
};

/** The caller's backchannel phrases. A domain's own caller uses those of the language's first persona. */
export function backchannelsIn(language: LanguageContext | undefined): readonly string[] {
  const personas = language?.pack.personas ?? {};
  const persona = language?.persona ?? personas[Object.keys(personas).sort()[0] ?? ""];
  return persona?.voice?.backchannel_phrases ?? ENGLISH_BACKCHANNELS;
}

/**
 * Builds the prompt that asks whether to backchannel now. Undefined if neither the language nor the release sets a
 * level.
 */
export function backchannelQuestion(
  language: LanguageContext | undefined,
  { files, wording }: Pick<World, "files" | "wording">,
): ((conversation: string) => string) | undefined {
  const level =
    BackchannelLevel.safeParse(language?.pack.voice?.backchannel_level).data ?? rulesOf(files).calls.backchannelLevel;
  if (!level) return undefined;
  // The release fills its template twice, so the last placeholder has its braces doubled.
  const template = wording.named("continuer_question").replace(/\{(\{\w+\})\}/g, "$1");
  const examples = backchannelsIn(language).slice(0, EXAMPLES_SHOWN);
  const values = {
    ...SENTENCES[level],
    language_name: language?.pack.display_name ?? "English",
    phrase_examples: examples.map((example) => `"${example}"`).join(", "),
    refractory_desc: wording.named(`continuer_rest_${level}`),
    eagerness: wording.named(`continuer_habit_${level}`),
  };
  return (conversation_history) => fill(template, { ...values, conversation_history });
}
