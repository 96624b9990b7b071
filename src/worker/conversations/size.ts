import { Buffer } from "node:buffer";
import { LIMITS } from "../../api/limits.ts";
import type { Ending } from "../../core/conversation.ts";
import type { Step } from "../../core/simulation.ts";

const sizeOf = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/**
 * Why a step of `bytes` cannot join a conversation that has `bytesBefore`, if it cannot. The local runtime does not
 * enforce Cloudflare's limits on rows and memory, so these are checked here. They count against whoever took the turn.
 */
export function oversize(step: Step, bytes: number, bytesBefore: number): Ending | undefined {
  if (!("turn" in step)) return undefined;
  const isAgent = step.turn.role === "assistant";
  const past = (what: string, limit: number, reason: Ending["reason"]): Ending => ({
    reason: isAgent ? reason : "infrastructure_error",
    detail: `${what} past the limit of ${limit} bytes, on the ${isAgent ? "agent" : "user"}'s turn.`,
  });
  if (bytes > LIMITS.replyBytes && sizeOf(step.turn) > LIMITS.replyBytes)
    return past("A reply is", LIMITS.replyBytes, "agent_error");
  if (bytes > LIMITS.toolResultBytes && sizeOf(step.results) > LIMITS.toolResultBytes)
    return past("The results of a reply's tool calls are", LIMITS.toolResultBytes, "agent_error");
  if (bytesBefore + bytes > LIMITS.conversationBytes)
    return past("The conversation is", LIMITS.conversationBytes, "context_window_exceeded");
  return undefined;
}
