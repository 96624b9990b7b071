// The enums and metrics of voice calls that appear in requests and results.
import { z } from "zod";

export const SpeechComplexity = z.enum([
  "control",
  "regular",
  "control_audio",
  "control_accents",
  "control_behavior",
  "control_audio_accents",
  "control_audio_behavior",
  "control_accents_behavior",
]);
export type SpeechComplexity = z.infer<typeof SpeechComplexity>;

/** `livekit` is the reference's name for the cascade. */
export const VOICE_PROVIDERS = ["openai", "gemini", "xai", "cascaded", "livekit"] as const;
export const CASCADED_CONFIGS = ["default", "openai-thinking", "openai"] as const;

export const SPEECH_PROVIDERS = ["elevenlabs", "openai"] as const;

export const EVENT_KINDS = ["response", "yield", "backchannel", "vocal_tic", "non_directed_phrase"] as const;

/** Events of one kind: how many there were, how many the agent got right, and its total delay in those. */
export const EventTally = z.object({ total: z.int(), right: z.int(), seconds: z.number() });
export type EventTally = z.infer<typeof EventTally>;

/** Counts that add up over voice calls, so a run's metrics need none of its ticks. */
export const InteractionTally = z.object({
  calls: z.int(),
  agent_interruptions: z.int(),
  events: z.record(z.enum(EVENT_KINDS), EventTally),
});
export type InteractionTally = z.infer<typeof InteractionTally>;

const share = z.number().nullable();

/** Version 1.0 of the reference's interaction metrics. One with no events is null. */
export const InteractionMetrics = z.object({
  response_latency_mean: share,
  yield_latency_mean: share,
  response_rate: share,
  yield_rate: share,
  agent_interruption_rate: share,
  selectivity_backchannel: share,
  selectivity_vocal_tic: share,
  selectivity_non_directed: share,
  counts: z.record(z.string(), z.int()),
});
export type InteractionMetrics = z.infer<typeof InteractionMetrics>;
