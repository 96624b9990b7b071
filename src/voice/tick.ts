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
