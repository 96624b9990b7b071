import { z } from "zod";
import type { Run, TrialResult } from "../api/runs.ts";
import { isSuccess } from "../core/grading/reward.ts";
import type { FileMessage, Side, Usage } from "../core/messages.ts";
import type { SimulationRecord } from "../core/results.ts";
import { find } from "../core/values/value.ts";
import { parseName } from "../models/providers.ts";

type Attributes = Record<string, string | string[] | number | boolean | null | undefined>;
type Turn = FileMessage & { role: Side };

/** A span under OpenTelemetry's GenAI conventions. Times are in milliseconds. */
export interface Span {
  name: string;
  kind: "internal" | "client";
  start: number;
  end: number;
  attributes: Attributes;
  error?: string;
}

/** The attributes that hold what was said. */
export const CONTENT = /^(gen_ai\.(input|output)\.messages|gen_ai\.tool\.call\.(arguments|result)|(in|out)put\.value)$/;

const timeOf = (text: string | null | undefined): number | undefined => Date.parse(text ?? "") || undefined;

/** A message as one side's model sees it: its own turns are the assistant's. */
function chatMessage(message: FileMessage, side: Side): object {
  if (message.role === "tool") {
    return { role: "tool", parts: [{ type: "tool_call_response", id: message.id, response: message.content }] };
  }
  const calls = (message.tool_calls ?? []).map((call) => ({
    type: "tool_call",
    id: call.id,
    name: call.name,
    arguments: call.raw_arguments ?? call.arguments,
  }));
  const text = message.content ? [{ type: "text", content: message.content }] : [];
  return { role: message.role === side ? "assistant" : "user", parts: [...text, ...calls] };
}

/** Phoenix reads OpenInference's names, so a span has those too. */
const forPhoenix = (kind: string, input?: string | null, output?: string | null): Attributes => ({
  "openinference.span.kind": kind,
  "input.value": input,
  "output.value": output,
});

/** The providers that the conventions call something else than LiteLLM does. */
const PROVIDER_NAMES: Record<string, string> = {
  azure: "azure.ai.openai",
  azure_ai: "azure.ai.inference",
  bedrock: "aws.bedrock",
  gemini: "gcp.gemini",
  mistral: "mistral_ai",
  vertex_ai: "gcp.vertex_ai",
  watsonx: "ibm.watsonx.ai",
  xai: "x_ai",
};

/** The provider, and what it calls the model. A viewer looks up prices by that name. */
function modelOf(name: string, args: Record<string, unknown>): { provider?: string; model: string } {
  const parsed = parseName(name, args);
  // With no address of its own, an unknown prefix is a built-in agent's, or a provider's in an imported run.
  const provider = (!args.api_base && parsed?.unknownPrefix) || parsed?.provider;
  return { provider: find(PROVIDER_NAMES, provider) ?? provider, model: parsed?.model ?? name };
}

const Finished = z.object({ finish_reason: z.string() });
/** The reference's later files keep the provider's whole response. */
const Response = z.object({ choices: z.tuple([Finished], z.unknown()) });

function finishReason({ raw_data }: Turn): string | undefined {
  return (Finished.safeParse(raw_data).data ?? Response.safeParse(raw_data).data?.choices[0])?.finish_reason;
}

function chatSpan(run: Run, turn: Turn, news: FileMessage[]): Omit<Span, "start" | "end"> {
  const role = turn.role === "assistant" ? "agent" : "user";
  const { provider, model } = modelOf(run.settings[`${role}_llm`], run.settings[`${role}_llm_args`]);
  const finish = finishReason(turn);
  const usage = turn.usage as Usage | null | undefined;
  const input = JSON.stringify(news.map((message) => chatMessage(message, turn.role)));
  // The conventions require a reason in each output message, and Phoenix drops a message that has none.
  const output = JSON.stringify([{ ...chatMessage(turn, turn.role), finish_reason: finish ?? "unknown" }]);
  const attributes = {
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": provider,
    "gen_ai.request.model": model,
    "gen_ai.response.finish_reasons": finish === undefined ? undefined : [finish],
    "gen_ai.usage.input_tokens": usage?.prompt_tokens,
    "gen_ai.usage.cache_read.input_tokens": usage?.cached_tokens,
    "gen_ai.usage.cache_creation.input_tokens": usage?.cache_write_tokens,
    "gen_ai.usage.output_tokens": usage?.completion_tokens,
    "gen_ai.usage.reasoning.output_tokens": usage?.reasoning_tokens,
    "gen_ai.input.messages": input,
    "gen_ai.output.messages": output,
    "tau_edge.role": role,
    "tau_edge.cost": turn.cost,
    ...forPhoenix("LLM", input, turn.content || output),
  };
  return { name: `chat ${model}`, kind: "client", attributes };
}

function toolSpan(result: FileMessage & { role: "tool" }, caller?: FileMessage): Omit<Span, "start" | "end"> {
  const call = caller?.role === "tool" ? undefined : caller?.tool_calls?.find(({ id }) => id === result.id);
  const given = call?.raw_arguments ?? JSON.stringify(call?.arguments);
  const attributes = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": call?.name,
    "gen_ai.tool.type": "function",
    "gen_ai.tool.call.id": result.id,
    "gen_ai.tool.call.arguments": given,
    "gen_ai.tool.call.result": result.content,
    ...forPhoenix("TOOL", given, result.content),
  };
  const name = `execute_tool ${call?.name ?? ""}`.trim();
  return { name, kind: "internal", attributes, error: result.error ? "tool_error" : undefined };
}

/** No model wrote it, so it has no span of its own. */
const isFixedGreeting = (first: FileMessage): boolean =>
  first.role === "assistant" && !first.tool_calls?.length && !first.usage && !first.raw_data;

/** One trial as a trace: its root span first, then one for each turn and each tool call. */
export function spansOf(run: Run, row: TrialResult, record: SimulationRecord): Span[] {
  const start = timeOf(record.start_time) ?? Date.parse(run.created_at);
  const children: Span[] = [];
  const unseen: Record<Side, FileMessage[]> = { assistant: [], user: [] };
  let caller: FileMessage | undefined;
  let now = start;
  for (const [at, message] of record.messages.entries()) {
    if (at === 0 && isFixedGreeting(message)) {
      unseen.user.push(message);
      continue;
    }
    // A viewer orders spans by their start, so no two may share one.
    const times = { start: now, end: Math.max(now + 1, timeOf(message.timestamp) ?? now) };
    now = times.end;
    if (message.role === "tool") {
      children.push({ ...toolSpan(message, caller), ...times });
      unseen[caller?.role === "user" ? "user" : "assistant"].push(message);
      continue;
    }
    caller = message;
    children.push({ ...chatSpan(run, message, unseen[message.role].splice(0)), ...times });
    if (!message.tool_calls?.length) unseen[message.role === "user" ? "assistant" : "user"].push(message);
  }
  const said = (role: Side) => record.messages.filter((message) => message.role === role && message.content);
  const attributes = {
    "gen_ai.operation.name": "invoke_agent",
    "gen_ai.agent.name": run.settings.agent_llm,
    "gen_ai.conversation.id": record.id,
    "session.id": run.id,
    "tau_edge.domain": run.settings.domain,
    "tau_edge.task_id": row.task_id,
    "tau_edge.trial": row.trial,
    "tau_edge.reward": row.reward,
    "tau_edge.passed": row.reward === null ? null : isSuccess(row.reward),
    "tau_edge.termination_reason": row.termination_reason,
    ...forPhoenix("AGENT", said("user")[0]?.content, said("assistant").at(-1)?.content),
  };
  const end = Math.max(now, timeOf(record.end_time) ?? now);
  const error = row.termination_reason.endsWith("_error") ? row.termination_reason : undefined;
  return [
    { name: `invoke_agent ${run.settings.agent_llm}`, kind: "internal", start, end, attributes, error },
    ...children,
  ];
}
