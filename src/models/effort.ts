// `reasoning_effort` for the models that do not take it as it is written.
import { suggestion } from "../core/suggest.ts";
import { EndpointError } from "./errors.ts";
import type { ModelName } from "./names.ts";
import { effortOf, type Settings } from "./settings.ts";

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
