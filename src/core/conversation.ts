import { z } from "zod";
import { type Message, REJECTED, type Side, type ToolResult, type Turn } from "./messages.ts";

export const STOP = "###STOP###";
export const STOP_TOKENS: readonly string[] = [STOP, "###TRANSFER###", "###OUT-OF-SCOPE###"];

export const TerminationReason = z.enum([
  "user_stop",
  "agent_stop",
  "max_steps",
  "timeout",
  "too_many_errors",
  "agent_error",
  "user_error",
  "infrastructure_error",
  "context_window_exceeded",
  "unexpected_error",
]);
export type TerminationReason = z.infer<typeof TerminationReason>;

export interface ConversationRules {
  max_steps: number;
  max_errors: number;
  /** A message may hold text or tool calls, but not both. */
  enforce_communication_protocol: boolean;
  solo: boolean;
}

export interface Ending {
  reason: TerminationReason;
  detail?: string;
}

/** The state of a conversation's turn-taking. The next position depends only on this one and the next log entry. */
export interface Position {
  next: Side | "environment";
  steps: number;
  errors: number;
  ending: Ending | null;
}

export const hasText = (turn: Pick<Turn, "content">): boolean => Boolean(turn.content?.trim());

function receiverOf(message: Message): Position["next"] {
  if (message.role === "tool") return message.requestor;
  if (message.tool_calls) return "environment";
  return message.role === "user" ? "assistant" : "user";
}

function stopIn(turn: Turn, rules: ConversationRules): Ending | null {
  if (turn.tool_calls) return null;
  if (turn.role === "assistant") return rules.solo && turn.content?.includes(STOP) ? { reason: "agent_stop" } : null;
  return STOP_TOKENS.some((token) => turn.content?.includes(token)) ? { reason: "user_stop" } : null;
}

function violationIn(turn: Turn, rules: ConversationRules): Ending | null {
  const [reason, who] = turn.role === "user" ? (["user_error", "user"] as const) : (["agent_error", "agent"] as const);
  if (!turn.tool_calls && !hasText(turn)) return { reason, detail: `The ${who} sent neither text nor a tool call.` };
  if (turn.tool_calls && hasText(turn) && rules.enforce_communication_protocol) {
    return { reason, detail: `The ${who} sent text and tool calls in one message.` };
  }
  if (rules.solo && !turn.tool_calls) return { reason, detail: "The agent wrote a message, but it works alone." };
  return null;
}

/** As in the reference, a limit reached on the same step as a stop wins over the stop. */
function withLimits(position: Position, rules: ConversationRules): Position {
  if (position.next === "environment") return position;
  if (position.errors >= rules.max_errors) return { ...position, ending: { reason: "too_many_errors" } };
  if (position.steps >= rules.max_steps) return { ...position, ending: { reason: "max_steps" } };
  return position;
}

/** The position after the messages that a conversation opens with, which count as neither steps nor errors. */
export function opening(messages: readonly Message[], rules: ConversationRules): Position {
  const last = messages.at(-1);
  // The reference does not count a solo agent's first turn as a step.
  if (!last) return { next: "assistant", steps: -1, errors: 0, ending: null };
  return { next: receiverOf(last), steps: 0, errors: 0, ending: last.role === "tool" ? null : stopIn(last, rules) };
}

export function afterTurn(position: Position, turn: Turn, rules: ConversationRules): Position {
  const ending = stopIn(turn, rules) ?? violationIn(turn, rules);
  return withLimits({ ...position, next: receiverOf(turn), steps: position.steps + 1, ending }, rules);
}

/**
 * All tool calls of one message count as one step, unless they were rejected without being executed. `ended` says that
 * one of them ends the conversation.
 */
export function afterResults(
  position: Position,
  results: readonly ToolResult[],
  rules: ConversationRules,
  ended = false,
): Position {
  const made = results.filter((result) => result.execution_status !== REJECTED);
  const errors = position.errors + made.filter((result) => result.error).length;
  return withLimits(
    {
      next: results[0]?.requestor ?? "assistant",
      steps: position.steps + (made.length < results.length ? 0 : 1),
      errors,
      ending: ended ? { reason: "agent_stop" } : null,
    },
    rules,
  );
}
