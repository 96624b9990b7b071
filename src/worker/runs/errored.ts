import type { TrialResult } from "../../api/runs.ts";
import { unscored } from "../../grading/grade.ts";
import { recordOf, resultOf } from "../../grading/record.ts";
import { NO_SECRETS } from "../conversations/roles.ts";
import type { Env } from "../platform/env.ts";
import { eachResult } from "../storage/results.ts";
import { saveTrajectory } from "../storage/trajectories.ts";
import { trialRecord } from "../trials/stored.ts";
import type { Score } from "./score.ts";
import type { RunState } from "./state.ts";

/** The result of a trial that cannot give its own. A trajectory that is already stored keeps its messages. */
export async function givenUp(env: Env, run: RunState, index: number, cause: string): Promise<TrialResult> {
  const { taskId, trial, seed } = run.job(index, NO_SECRETS, []);
  const [id, now] = [`${run.spec.id}-${index}`, Date.now()];
  const blank = recordOf({ id, taskId, trial, seed, startedAt: now, endedAt: now, conclusion: unscored(cause) });
  const { termination_reason, reward_info, info } = blank;
  const kept = await trialRecord(env, { id: run.spec.id, kind: "played" }, index);
  const record = kept
    ? { ...kept, termination_reason, reward_info, info: { ...kept.info, detail: info?.detail } }
    : blank;
  await saveTrajectory(env, run.spec.id, index, record);
  return resultOf(index, record);
}

/** A run's errored trials, and its score without them. */
export async function partErrored(env: Env, run: RunState): Promise<{ errored: number[]; score: Score }> {
  const errored: number[] = [];
  const score = run.uncounted();
  for await (const result of eachResult(env, run.spec.id)) {
    if (run.roster.isLive(result.index)) continue;
    if (result.reward === null) errored.push(result.index);
    else run.count(score, result);
  }
  return { errored, score };
}
