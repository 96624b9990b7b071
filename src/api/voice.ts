import { z } from "zod";
import { SpeechComplexity } from "../voice/complexity.ts";
import { CASCADED_CONFIGS, VOICE_PROVIDERS } from "../voice/providers/settings.ts";
import { SPEECH_PROVIDERS } from "../voice/speech/settings.ts";
import { TimingSettings } from "../voice/timing.ts";

export { InteractionMetrics, InteractionTally } from "../voice/interaction.ts";

const name = z.string().min(1).max(200);
const address = z
  .url({ protocol: /^(http|ws)s?$/ })
  .max(2000)
  .refine((text) => !/^[^/]*\/\/[^/]*@|[?&](api[_-]?)?(key|token)=/i.test(text), "An address must hold no key");

const timing = Object.fromEntries(
  Object.entries(TimingSettings.shape).map(([field, schema]) => [
    field,
    schema
      .unwrap()
      .nullish()
      .describe(`In seconds. By default ${schema.parse(undefined)}.`),
  ]),
) as Record<keyof TimingSettings, z.ZodOptional<z.ZodNullable<z.ZodNumber>>>;

/** What makes a run a voice run. In its settings, all that applies is filled in; a text run has none of it. */
export const VoiceFields = z.object({
  audio_native: z.boolean().nullish().describe("Plays each task as a full-duplex telephone call."),
  audio_native_provider: z.enum(VOICE_PROVIDERS).nullish().describe("By default `openai`; none for a built-in agent."),
  audio_native_model: name.nullish(),
  audio_native_url: address
    .nullish()
    .describe("Another address for the provider. Its key is `agent_llm_args.api_key`."),
  openai_voice: name.nullish().describe("How an agent of the provider `openai` sounds. By default `alloy`."),
  cascaded_config: z.enum(CASCADED_CONFIGS).nullish(),
  transcription_model: name.nullish().describe("A cascade's speech-to-text model. By default its config's."),
  transcription_url: address.nullish().describe("Another address for a cascade's speech to text alone."),
  reasoning_effort: name.nullish(),
  xml_prompt: z.boolean().nullish(),
  speech_complexity: SpeechComplexity.nullish().describe("By default `regular`."),
  speech_provider: z
    .enum([...SPEECH_PROVIDERS, "builtin"])
    .nullish()
    .describe("Who gives the caller its voice. By default `elevenlabs`, and `builtin` with a built-in agent or user."),
  speech_model: name.nullish(),
  speech_url: address.nullish(),
  listener_llm: name.nullish().describe("Decides when the caller cuts in or murmurs. By default the release's."),
  hallucination_retries: z
    .int()
    .min(0)
    .max(20)
    .nullish()
    .describe("How often a call is made again because the caller invented facts. By default 3."),
  hallucination_llm: name.nullish().describe("Looks for such facts. By default claude-opus-4-5."),
  ...timing,
});
export type VoiceFields = z.infer<typeof VoiceFields>;

export const VOICE_FIELDS = VoiceFields.keyof().options;

/** For `omit`. */
export const EVERY_VOICE_FIELD = Object.fromEntries(VOICE_FIELDS.map((field) => [field, true])) as Record<
  keyof VoiceFields,
  true
>;

export const VoicePins = z.object({
  generated_noise: z.array(z.string()).describe("Recordings that the pack lacks, for which generated noise stood in."),
  sampled_scenes: z.int().describe("Tasks with no entry in `tasks_voice.json`, whose caller and noise were drawn."),
});
export type VoicePins = z.infer<typeof VoicePins>;
