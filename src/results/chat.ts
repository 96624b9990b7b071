import type { ChatExample } from "../api/episodes.ts";
import { fromFileMessage, type Side } from "../core/messages.ts";
import { historyFor, type Prompt, type PromptMessage } from "../core/participant.ts";
import type { SimulationRecord } from "../core/results.ts";

/** What one side's model was given, which a stored conversation does not hold. */
export interface ChatContext extends Pick<Prompt, "system" | "tools"> {
  domain: string;
  side: Side;
  /** How many messages the conversation opened with. No model wrote them, so they get no weight. */
  openingLength: number;
}

function chatMessage(message: PromptMessage, isOpening: boolean): ChatExample["messages"][number] {
  if (message.role === "user") return message;
  if (message.role === "tool") return { role: "tool", tool_call_id: message.id, content: message.content };
  const tool_calls = message.tool_calls?.map(({ id, name, arguments: text }) => ({
    id,
    type: "function",
    function: { name, arguments: text },
  }));
  return { role: "assistant", content: message.content, tool_calls, weight: isOpening ? 0 : undefined };
}

/** A conversation as one side's model saw it, in the chat format for fine-tuning. Undefined if it is unscored. */
export function chatExample(record: SimulationRecord, context: ChatContext): ChatExample | undefined {
  const { id, task_id, termination_reason, reward_info } = record;
  if (!reward_info || termination_reason === "infrastructure_error") return undefined;
  const messages = record.messages.map(fromFileMessage);
  const opening = historyFor(context.side, messages.slice(0, context.openingLength)).length;
  const history = historyFor(context.side, messages);
  // What follows the model's last turn teaches it nothing, and trainers refuse an example that ends otherwise.
  const trained = history.slice(0, history.findLastIndex(({ role }) => role === "assistant") + 1);
  return {
    messages: [
      { role: "system", content: context.system },
      ...trained.map((turn, at) => chatMessage(turn, at < opening)),
    ],
    tools: context.tools,
    reward: reward_info.reward,
    metadata: { id, domain: context.domain, task_id, trial: record.trial ?? 0, termination_reason },
  };
}
