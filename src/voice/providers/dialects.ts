import type { RealtimeReasoningEffort, RealtimeSessionCreateRequest } from "openai/resources/realtime/realtime";
import { type AgentBrief, hintedLanguage } from "../agent.ts";
import { secondsUsed, tokensUsed } from "./prices.ts";
import { type Dialect, flatTools, RealtimeSession } from "./realtime.ts";
import type { Session } from "./session.ts";
import { type AgentSettings, xaiLanguage } from "./settings.ts";
import type { SocketOptions } from "./socket.ts";

/** OpenAI Realtime, or a user's own server that speaks it. */
export function openAi(
  { model, reasoningEffort, openAiVoice }: AgentSettings,
  brief: AgentBrief,
  options: SocketOptions,
): Promise<Session> {
  const format = { type: "audio/pcmu" } as const;
  const session: RealtimeSessionCreateRequest = {
    type: "realtime",
    instructions: brief.instructions,
    output_modalities: ["audio"],
    tools: flatTools(brief),
    tool_choice: "auto",
    ...(reasoningEffort && { reasoning: { effort: reasoningEffort as RealtimeReasoningEffort } }),
    audio: {
      input: {
        format,
        transcription: { model: "gpt-4o-transcribe", language: brief.language ?? "en" },
        noise_reduction: { type: "near_field" },
        turn_detection: { type: "server_vad", threshold: 0.5, prefix_padding_ms: 300, silence_duration_ms: 500 },
      },
      output: { format, voice: openAiVoice ?? "alloy" },
    },
  };
  // The reference measures the padded tick, and so always reports one tick as heard. Scores depend on it.
  const truncatesAtMs = Math.round(brief.tickSeconds * 1000);
  return RealtimeSession.open(
    { model, session, truncatesAtMs, chargeTokens: (tokens) => tokensUsed(model, tokens) },
    options,
  );
}

/** xAI has OpenAI's events, a session of its own shape, and a price by the minute. */
export function xai(
  { model, reasoningEffort }: AgentSettings,
  brief: AgentBrief,
  options: SocketOptions,
): Promise<Session> {
  const format = { type: "audio/pcmu" };
  const hinted = hintedLanguage(brief);
  const language_hint = hinted && xaiLanguage(hinted);
  const dialect: Dialect = {
    model,
    session: {
      voice: "ara",
      instructions: brief.instructions,
      tools: flatTools(brief),
      turn_detection: { type: "server_vad" },
      audio: { input: { format, ...(language_hint && { transcription: { language_hint } }) }, output: { format } },
      ...(reasoningEffort && { reasoning: { effort: reasoningEffort } }),
    },
    chargeTokens: (tokens) => ({ ...tokensUsed(model, tokens), cost: 0 }),
    chargeSeconds: (seconds) => secondsUsed(model, seconds),
  };
  return RealtimeSession.open(dialect, options);
}
