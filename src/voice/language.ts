import type { World } from "../core/domain.ts";
import type { LanguageContext } from "../core/language/context.ts";
import { localisationOf } from "../core/language/localisation.ts";
import { type CallRules, rulesOf } from "../core/rules.ts";
import { type AgentSettings, cascadeOf, isCascaded } from "./providers/settings.ts";
import type { Scene } from "./scene.ts";
import type { OwnVoice } from "./speech/caller-voice.ts";
import type { SpeechInsert } from "./tick.ts";

/** A task's scene with the language's caller in it. The place and the line stay as they are. */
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
  // In 2.0 a persona that cuts in does so even at `control`.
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

export function voiceIn(language: LanguageContext | undefined): OwnVoice | undefined {
  if (!language?.persona?.voice) return undefined;
  const { voice, gender, variety } = language.persona;
  return { id: voice.voice_id, gender, variety, language: language.pack.language.replace(/-.*/, "") };
}

/** How the agent's voice is heard. Undefined for a neutral one. */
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
