import { z } from "zod";
import {
  FileMessage,
  fromFileMessage,
  type Message,
  type Side,
  type ToolCall,
  tryParseArguments,
} from "../../core/messages.ts";
import type { CallRules } from "../../core/rules.ts";
import { TranscriptTick, transcriptOf } from "../../results/record.ts";
import { spokenTurns } from "../../voice/call.ts";
import type { Chunk, Tick } from "../../voice/tick.ts";

const TranscriptTicks = TranscriptTick.array();
const FileMessages = FileMessage.array();

const storedCall = (call: ToolCall): object => ({ ...call, arguments: tryParseArguments(call.arguments) ?? {} });

/** Ticks as results files hold them. Their times are the call's own, which stand still while the caller thinks. */
export function storedTicks(ticks: readonly Tick[], startedAt: number, tickSeconds: number): object[] {
  return ticks.map((tick) => {
    const timestamp = new Date(startedAt + tick.tick_id * tickSeconds * 1000).toISOString();
    const chunk = (own: Chunk) => ({ ...own, timestamp });
    return {
      ...tick,
      timestamp,
      agent_chunk: chunk(tick.agent_chunk),
      user_chunk: chunk(tick.user_chunk),
      agent_tool_calls: tick.agent_tool_calls.map(storedCall),
      user_tool_calls: tick.user_tool_calls.map(storedCall),
      tick_duration_seconds: tickSeconds,
    };
  });
}

/** What is graded of a call: the same transcript that a results file of it gives. */
export function transcriptMessages(ticks: readonly Tick[], startedAt: number, tickSeconds: number): Message[] {
  const stored = TranscriptTicks.parse(storedTicks(ticks, startedAt, tickSeconds));
  return FileMessages.parse(transcriptOf(stored)).map(fromFileMessage);
}

const speech = (role: Side) =>
  z
    .object({
      content: z.string().nullish(),
      contains_speech: z.boolean().nullish(),
      utterance_ids: z.array(z.string()).nullish(),
    })
    .nullish()
    .transform(
      (chunk): Chunk => ({
        role,
        content: chunk?.content ?? "",
        contains_speech: chunk ? (chunk.contains_speech ?? true) : false,
        utterance_ids: chunk?.utterance_ids ?? [],
      }),
    );
const StoredSpeech = z.array(z.object({ agent_chunk: speech("assistant"), user_chunk: speech("user") })).min(1);

/** What a judge reads of a stored call. Undefined for a conversation in text. */
export function storedSpeech(ticks: unknown, rules?: CallRules): Message[] | undefined {
  const spoken = ticks ? StoredSpeech.safeParse(ticks).data : undefined;
  return spoken && spokenTurns(spoken, rules);
}
