import type { ProviderFault } from "../core/explain/provider-faults.ts";
import type { ToolResult, Usage } from "../core/messages.ts";
import { type CallRules, rulesOf } from "../core/rules.ts";
import type { ToolSpec } from "../core/tool-spec.ts";

/** What an agent sends. Audio is 8 kHz μ-law, and an `item` is one stretch of its speech. */
export type AgentEvent =
  | { type: "audio"; item: string; mulaw: Uint8Array }
  | { type: "transcript"; item: string; text: string }
  /** The agent has detected the caller's speech. `atMs`, a time in the caller's audio, also cuts this tick there. */
  | { type: "barge_in"; signal: "speech_started" | "interrupted"; atMs?: number }
  | { type: "speech_stopped" }
  | { type: "tool_call"; id: string; name: string; arguments: string }
  /** The provider, and not the model, has ended a response or one of its tool calls. */
  | { type: "fault"; kind: ProviderFault["kind"]; reason: string; toolCallId?: string }
  | { type: "usage"; usage: Usage | null; cost: number | null };

/** The agent of a voice call: a realtime provider, a cascade, or a built-in. */
export interface VoiceAgent {
  /** Runs one tick: sends the tool results and the caller's audio, and returns the events received by the tick's end. */
  exchange(mulaw: Uint8Array, results: readonly ToolResult[]): Promise<AgentEvent[]>;
  /** Tells the agent how much of an item was played before the caller interrupted it. */
  truncate?(item: string, playedMs: number): void;
  close(): void;
}

export interface AgentBrief {
  instructions: string;
  tools: ToolSpec[];
  tickSeconds: number;
  /** The caller's language as an ISO 639 code, unless it is English. */
  language?: string | undefined;
  /** The whole code of that language, such as `pt-PT`. */
  locale?: string | undefined;
  /** Defaults to the rules of release 1.x. */
  rules?: CallRules | undefined;
}

export const rulesIn = ({ rules }: AgentBrief): CallRules => rules ?? rulesOf().calls;

/** The language that a provider is told to expect, if the release tells it one. */
export function hintedLanguage(brief: AgentBrief): string | undefined {
  return rulesIn(brief).languageHints ? (brief.locale ?? brief.language ?? "en") : undefined;
}

/** The connection was lost through no fault of the agent's. The voice call is redialled, and never scored. */
export class CallDropped extends Error {}
