import type { RunSettings } from "../../api/runs.ts";
import { priceOf } from "../../models/prices.ts";
import { secondsUsed, tokensUsed } from "../../voice/providers/prices.ts";
import { isCascaded } from "../../voice/providers/settings.ts";

const NONE = { text: 0, audio: 0 };

/** A model of a run's calls, other than its user and its judge, whose price is unknown. */
export function unpricedInCalls(settings: RunSettings): string | undefined {
  const { audio_native_provider: provider, agent_llm, user_llm, judge_llm } = settings;
  if (provider) {
    const charges = [tokensUsed(agent_llm, { input: NONE, cached: NONE, output: NONE }), secondsUsed(agent_llm, 0)];
    const isPriced = isCascaded({ provider })
      ? priceOf(agent_llm, settings.agent_llm_args)
      : charges.some(({ cost }) => cost !== null);
    if (!isPriced) return agent_llm;
  }
  const argsOf = (model: string) =>
    model === user_llm ? settings.user_llm_args : model === judge_llm ? settings.judge_llm_args : {};
  return [settings.listener_llm ?? [], settings.hallucination_llm ?? []]
    .flat()
    .find((model) => !model.startsWith("builtin/") && !priceOf(model, argsOf(model)));
}
