import type { AgentTurn } from "../api/agents.ts";
import type { PromptMessage, Reply } from "../core/participant.ts";
import { ModelError } from "../models/errors.ts";

/**
 * One attempt at a turn, by one protocol. It fails as a model's call does: `passing` is tried again, `rejected` ends
 * the trial, and `lasting` pauses the run. `history` has the `raw_data` of the link's earlier replies.
 */
export type Link = (turn: AgentTurn, history: readonly PromptMessage[], signal: AbortSignal) => Promise<Reply>;

/** No request got through to the agent, so nothing can be held against it. */
export class Unreached extends ModelError {
  constructor(message: string) {
    super("transient", message);
  }
}

export function timedOut(seconds: number): ModelError {
  return new ModelError(
    "transient",
    `The agent did not answer within ${seconds} s. If it is slow, raise agent_timeout.`,
  );
}
