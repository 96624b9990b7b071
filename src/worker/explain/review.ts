import type { z } from "zod";
import type { Review, ReviewRequest, ReviewRound } from "../../api/explanations.ts";
import type { Run } from "../../api/runs.ts";
import { explain } from "../../core/explain/explain.ts";
import { type ReviewMode, readLabel, reviewPrompt } from "../../core/explain/review.ts";
import type { Participant } from "../../core/participant.ts";
import { totalCost } from "../../core/results.ts";
import { callModel } from "../../models/call.ts";
import { type Endpoint, EndpointError } from "../../models/endpoint.ts";
import { ModelError } from "../../models/errors.ts";
import { withRetries } from "../../models/model.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { countFailed, failedIndexes, saveReview, unreviewed } from "../storage/failures.ts";
import { endpointFor } from "../tenants/endpoints.ts";
import { requireSpendLeft } from "../tenants/quotas.ts";
import { charge } from "../tenants/usage.ts";
import { openTrial, requireRunPack, type StoredTrial } from "./trials.ts";

const DEFAULT_REVIEWER = "claude-opus-4-5";
/** A Worker may have six connections waiting at once. */
const REVIEWS_A_REQUEST = 6;
const ASKS = 2;

function reviewer(endpoint: Endpoint, signal: AbortSignal): Participant {
  const adaptations: string[] = [];
  const adapt = async (adaptation: string) => void adaptations.push(adaptation);
  return (prompt) =>
    withRetries(() => callModel(endpoint, prompt, { signal, adaptations }), {
      retries: 3,
      delayMs: 1000,
      tries: { failures: 0 },
      signal,
      adapt,
      onFailure: async () => {},
    });
}

async function label(
  { outcome, rewardInfo }: StoredTrial,
  mode: ReviewMode,
  ask: Participant,
): Promise<Pick<Review, "label" | "cost">> {
  const brief = {
    ...outcome,
    policy: outcome.environment.policy,
    headline: (await explain(outcome, rewardInfo)).headline,
  };
  const costs: (number | null | undefined)[] = [];
  try {
    while (costs.length < ASKS) {
      const reply = await ask(reviewPrompt(brief, mode));
      costs.push(reply.cost);
      const found = readLabel(reply.content, brief, mode);
      if (found) return { label: found, cost: totalCost(costs) };
    }
  } catch (error) {
    if (!(error instanceof ModelError) || error.kind !== "context") throw error;
  }
  return { label: null, cost: totalCost(costs) };
}

/** Reviews the next few failed trials. Each review is stored as it comes, so none is paid for twice. */
export async function reviewSome(
  env: Env,
  run: Run,
  request: z.output<typeof ReviewRequest>,
  signal: AbortSignal,
): Promise<ReviewRound> {
  const model = request.review_model ?? DEFAULT_REVIEWER;
  const mode = request.review_mode ?? "full";
  const open = unreviewed(run.id, model, mode);
  const pack = await requireRunPack(env, run);
  await requireSpendLeft(env);
  try {
    const ask = reviewer(endpointFor(env, model, request.review_model_args ?? {}), signal);
    const reviews = (await failedIndexes(env, run.id, open, REVIEWS_A_REQUEST)).map(async (index) => {
      const stored = await openTrial(env, run, pack, index);
      const { task_id, trial } = stored.record;
      const found = await label(stored, mode, ask);
      await saveReview(env, run.id, { index, task_id, trial: trial ?? 0, model, mode, ...found });
      await charge(env, found.cost);
    });
    await Promise.allSettled(reviews);
    await Promise.all(reviews);
  } catch (error) {
    throw error instanceof EndpointError || error instanceof ModelError
      ? invalid("review_model", error.message)
      : error;
  }
  const pending = await countFailed(env, run.id, open);
  return { model, mode, reviewed: (await countFailed(env, run.id)) - pending, pending };
}
