import { suggestion } from "../core/suggest.ts";
import { EndpointError } from "./errors.ts";
import type { ModelName, ProtocolName } from "./providers.ts";

/** What is sent beside the conversation, under the names of chat completions. Undefined means absent. */
export type Settings = Readonly<Record<string, unknown>>;

const OUR_SETTINGS: Settings = { stream_options: { include_usage: true }, prompt_caching: true };

const OPENAI_ONLY = ["seed", "n", "logit_bias", "logprobs", "top_logprobs", "stream_options"];
const PENALTIES = ["frequency_penalty", "presence_penalty"];

/** What LiteLLM's `drop_params`, which the reference sets, leaves out of each protocol. */
const UNSUPPORTED: Record<ProtocolName, string[]> = {
  chat: ["prompt_caching"],
  responses: [...OPENAI_ONLY, ...PENALTIES, "stop", "thinking", "prompt_caching"],
  anthropic: [...OPENAI_ONLY, ...PENALTIES, "user", "verbosity"],
  gemini: [...OPENAI_ONLY, "user", "verbosity", "parallel_tool_calls", "prompt_caching"],
  bedrock: [...OPENAI_ONLY, ...PENALTIES, "user", "verbosity", "parallel_tool_calls"],
  ollama: [
    ...OPENAI_ONLY.filter((name) => name !== "seed"),
    ...["presence_penalty", "user", "verbosity", "parallel_tool_calls", "thinking", "prompt_caching"],
  ],
};

/** The settings without `names`. */
export function without(settings: Settings, names: readonly string[]): Settings {
  return Object.fromEntries(
    Object.entries(settings).filter(([key, value]) => value !== undefined && !names.includes(key)),
  );
}

/** The settings with one under another name. */
export function renamed(settings: Settings, from: string, to: string | null): Settings {
  if (settings[from] === undefined) return settings;
  return { ...without(settings, [from]), ...(to && { [to]: settings[from] }) };
}

/** `reasoning_effort`, which may also be written `{"effort": …}`. */
export function effortOf({ reasoning_effort: effort }: Settings): string | undefined {
  const level = typeof effort === "object" && effort && "effort" in effort ? effort.effort : effort;
  return typeof level === "string" ? level : undefined;
}

function forOpenAiModel(model: string, settings: Settings): Settings {
  if (/^gpt-(3|4)/.test(model)) return without(settings, ["reasoning_effort", "thinking", "verbosity"]);
  if (!/^(o\d(-|$)|gpt-5(?!-chat))/.test(model)) return settings;
  const samples = /^gpt-5\.\d+(?!.*(pro|codex|chat))/.test(model) && (effortOf(settings) ?? "none") === "none";
  const sampling = samples ? [] : settings.temperature === 1 ? ["top_p"] : ["top_p", "temperature"];
  return renamed(without(settings, [...sampling, ...PENALTIES, "thinking"]), "max_tokens", "max_completion_tokens");
}

/** The settings that a protocol can carry. */
export function forProtocol(protocol: ProtocolName, settings: Settings): Settings {
  return without(settings, UNSUPPORTED[protocol]);
}

/** The settings that the reference would send to this model, and our own for streaming and caching. */
export function settingsFor({ provider, row, model, protocol }: ModelName, given: Settings, stream: boolean): Settings {
  let settings = forProtocol(protocol, { stream, ...OUR_SETTINGS, ...row.settings, ...given });
  if (provider === "openai" || provider === "azure") settings = forOpenAiModel(model, settings);
  if (provider === "deepseek" && effortOf(settings)) {
    const thinking = settings.thinking ?? (effortOf(settings) === "none" ? undefined : { type: "enabled" });
    settings = without({ ...settings, thinking }, ["reasoning_effort"]);
  }
  for (const [from, to] of Object.entries(row.renames ?? {})) settings = renamed(settings, from, to);
  return settings;
}

/** The tokens of thinking that LiteLLM allows for each effort. */
export const THINKING_BUDGETS: Readonly<Record<string, number>> = { minimal: 128, low: 1024, medium: 2048, high: 4096 };

export const claudeThinksByBudget = (model: string): boolean =>
  /claude-(3|4-|(sonnet|opus|haiku)-4(-[015])?([-@]\d{8}|-v\d|-latest|$))/.test(model);

export const geminiThinksByLevel = (model: string): boolean => /gemini-[3-9]/.test(model);

/** The efforts that we can translate for a model. Undefined if its provider sees the word, and so checks it. */
function knownEfforts({ model, protocol }: ModelName): string[] | undefined {
  const budgeted = ["none", ...Object.keys(THINKING_BUDGETS)];
  if (protocol === "ollama") return ["none", "low", "medium", "high"];
  if (protocol === "gemini") return geminiThinksByLevel(model) ? undefined : [...budgeted, "disable"];
  return (protocol === "anthropic" || protocol === "bedrock") && claudeThinksByBudget(model) ? budgeted : undefined;
}

/** Refuses an effort that would otherwise be sent as another one, or as none. */
export function checkEffort(name: ModelName, settings: Settings): void {
  if (settings.reasoning_effort === undefined) return;
  const [effort, known] = [effortOf(settings), knownEfforts(name)];
  if (effort === undefined && name.protocol !== "responses")
    throw new EndpointError(`reasoning_effort of ${name.model} must be a word, such as "high".`);
  if (effort === undefined || !known || known.includes(effort)) return;
  throw new EndpointError(
    `${name.model} has no reasoning_effort "${effort}". ${suggestion(effort, known)} Any other level needs its own setting, such as thinking.`,
  );
}
