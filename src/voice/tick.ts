import { z } from "zod";
import type { Generation, Side, ToolCall, ToolResult } from "../core/messages.ts";
import { DEFAULT_TIMING } from "../core/rules.ts";

export const DEFAULT_TICK_SECONDS = DEFAULT_TIMING.tick_duration;

/** Truncates as the reference does, so 0.6 s is two ticks of 0.2 s and not three. */
export function ticksIn(seconds: number, tickSeconds: number): number {
  return Math.trunc(seconds / tickSeconds);
}

/** A sound that the caller makes and does not mean for the agent. */
export const SpeechInsert = z.object({ text: z.string(), type: z.enum(["vocal_tic", "non_directed_phrase"]) });
export type SpeechInsert = z.infer<typeof SpeechInsert>;

const Effects = z.object({ speech_insert: SpeechInsert.nullish() }).nullish();

const ChunkActivity = z.object({
  contains_speech: z.boolean().nullable().default(true),
  turn_taking_action: z.object({ action: z.string() }).nullish(),
  speech_effects: Effects,
  source_effects: Effects,
});

/** The part of a stored tick that says who was making which sound. */
export const TickActivity = z.object({ agent_chunk: ChunkActivity.nullish(), user_chunk: ChunkActivity.nullish() });
export type TickActivity = z.infer<typeof TickActivity>;

export type Action = "wait" | "generate_message" | "keep_talking" | "stop_talking" | "backchannel";

/** What one side says in one tick, as results files store it. Audio is never stored here. */
export interface Chunk extends Generation {
  role: Side;
  /** This tick's slice of the words. */
  content: string;
  contains_speech: boolean;
  utterance_ids?: string[];
  turn_taking_action?: { action: Action };
  speech_effects?: { dynamic_muffling_enabled: boolean; speech_insert: SpeechInsert | null };
  source_effects?: { burst_noise_file: string | null; speech_insert: SpeechInsert | null };
  channel_effects?: { frame_drops_enabled: true; frame_drop_ms: number };
}

export interface Tick {
  tick_id: number;
  agent_chunk: Chunk;
  user_chunk: Chunk;
  agent_tool_calls: ToolCall[];
  user_tool_calls: ToolCall[];
  agent_tool_results: ToolResult[];
  user_tool_results: ToolResult[];
}

const seconds = (usual: number) => z.number().positive().max(7200).default(usual);

/** The tick length and the caller's turn-taking thresholds, in seconds, named as the reference's flags are. */
export const TimingSettings = z.object({
  tick_duration: z.number().min(0.02).max(1).default(DEFAULT_TICK_SECONDS),
  max_steps_seconds: seconds(DEFAULT_TIMING.max_steps_seconds),
  wait_to_respond_other: seconds(DEFAULT_TIMING.wait_to_respond_other),
  wait_to_respond_self: seconds(DEFAULT_TIMING.wait_to_respond_self),
  yield_when_interrupted: seconds(DEFAULT_TIMING.yield_when_interrupted),
  yield_when_interrupting: seconds(DEFAULT_TIMING.yield_when_interrupting),
  interruption_check_interval: seconds(DEFAULT_TIMING.interruption_check_interval),
  integration_duration: seconds(DEFAULT_TIMING.integration_duration),
  silence_annotation_threshold: seconds(DEFAULT_TIMING.silence_annotation_threshold),
});
export type TimingSettings = z.infer<typeof TimingSettings>;

/** `TimingSettings` converted to ticks. */
export interface Timing {
  tickSeconds: number;
  maxTicks: number;
  waitForOther: number;
  waitForSelf: number;
  yieldInterrupted: number;
  yieldInterrupting: number;
  checkInterval: number;
  gap: number;
  notedSilence: number;
}

export function timingOf(settings: TimingSettings): Timing {
  const ticks = (length: number, least = 0) => Math.max(least, ticksIn(length, settings.tick_duration));
  return {
    tickSeconds: settings.tick_duration,
    maxTicks: ticks(settings.max_steps_seconds),
    waitForOther: ticks(settings.wait_to_respond_other),
    waitForSelf: ticks(settings.wait_to_respond_self),
    yieldInterrupted: ticks(settings.yield_when_interrupted, 2),
    yieldInterrupting: ticks(settings.yield_when_interrupting, 2),
    checkInterval: ticks(settings.interruption_check_interval, 1),
    gap: ticks(settings.integration_duration, 1),
    notedSilence: ticks(settings.silence_annotation_threshold, 1),
  };
}
