// What Claude needs whether it is reached at Anthropic or on Bedrock.
import type { Prompt } from "../../core/participant.ts";
import { find } from "../../core/values/value.ts";
import { claudeThinksByBudget, effortOf, type Settings, THINKING_BUDGETS, without } from "../settings.ts";

const MIN_THINKING_BUDGET = 1024;
const ANSWER_TOKENS = 4096;

/** `max_tokens` is required, and LiteLLM sends the most that the model can write. */
export function maxOutputTokens(model: string): number {
  if (/claude-3-5/.test(model)) return 8192;
  if (!model.includes("claude") || /claude-3-(haiku|opus|sonnet)/.test(model)) return 4096;
  if (/claude-(4-opus|opus-4(-[01])?([-@]\d{8}|$))/.test(model)) return 32_000;
  return /claude-(opus-4-[6-9]|(opus|sonnet|fable)-[5-9])/.test(model) ? 128_000 : 64_000;
}

/** Settings under the Messages API's names, with `reasoning_effort` turned into thinking. */
export function claudeSettings(model: string, given: Settings): Settings {
  const effort = effortOf(given);
  let { thinking, output_config } = given;
  if (!thinking && effort && effort !== "none") {
    const budget_tokens = Math.max(find(THINKING_BUDGETS, effort) ?? 0, MIN_THINKING_BUDGET);
    thinking = claudeThinksByBudget(model) ? { type: "enabled", budget_tokens } : { type: "adaptive" };
    if (!claudeThinksByBudget(model)) output_config ??= { effort: effort === "minimal" ? "low" : effort };
  }
  const budget = (thinking as { budget_tokens?: number } | undefined)?.budget_tokens;
  const max_tokens = given.max_completion_tokens ?? given.max_tokens ?? (budget && budget + ANSWER_TOKENS);
  const stop_sequences = given.stop === undefined ? given.stop_sequences : [given.stop].flat();
  const settings = { ...given, thinking, output_config, max_tokens, stop_sequences };
  return without(settings, ["reasoning_effort", "max_completion_tokens", "stop"]);
}

/** Writing to the cache costs extra, which a single question such as the judge's never earns back. */
export const isMultiTurn = (prompt: Prompt): boolean => prompt.history.length > 1 || prompt.tools.length > 0;

/** Claude allows fewer characters in a call's id than other models write. */
export const claudeId = (id: string): string => id.replace(/[^\w-]/g, "_");
