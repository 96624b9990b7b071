import { AgentAnswer, type AgentMessage, type AgentTurn } from "../api/agents.ts";
import { hasText } from "../core/conversation.ts";
import type { PromptMessage, Reply } from "../core/participant.ts";
import { ModelError } from "../models/errors.ts";

/**
 * One attempt at a turn, by one protocol. It fails as a model request does: `transient` is tried again, `rejected` ends
 * the trial, and `fatal` pauses the run. `history` has the `raw_data` of the link's earlier replies.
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

const FORM = 'Answer with {"content": "…"} or {"tool_calls": [{"name": "…", "arguments": {…}}]}.';

export function chatMessage(message: PromptMessage): AgentMessage {
  if (message.role === "user") return message;
  if (message.role === "tool") return { role: "tool", tool_call_id: message.id, content: message.content };
  const tool_calls = message.tool_calls?.map(({ id, name, arguments: text }) => ({
    id,
    type: "function" as const,
    function: { name, arguments: text },
  }));
  return { role: "assistant", content: message.content, ...(tool_calls && { tool_calls }) };
}

/** What the agent sent comes last, since a long message is cut once its secrets are hidden. */
export function malformed(fault: string, sent: string): ModelError {
  return new ModelError("rejected", `The agent's answer ${fault}. ${FORM} It sent: ${sent || "nothing"}`);
}

/** An agent's answer as a reply. Arguments that are not JSON are a failed tool call, as they are for a model. */
export function readAnswer(answer: unknown): Reply {
  const { data, error } = AgentAnswer.safeParse(answer);
  if (!data) {
    const [issue] = error.issues;
    const fault = issue?.path.length ? `is wrong at ${issue.path.join(".")} (${issue.message})` : "is not an object";
    throw malformed(fault, JSON.stringify(answer) ?? "");
  }
  const { content = null, usage = null, cost = null } = data;
  const tool_calls = (data.tool_calls ?? []).map(({ id, name, arguments: args }) => ({
    id: id ?? "",
    name,
    arguments: typeof args === "string" ? args : JSON.stringify(args ?? {}),
  }));
  if (!hasText({ content }) && tool_calls.length === 0)
    throw malformed("has neither text nor a tool call", JSON.stringify(answer));
  return { content, tool_calls, usage, cost };
}
