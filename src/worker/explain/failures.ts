import type { Failures } from "../../api/explanations.ts";
import type { Run } from "../../api/runs.ts";
import { diagnose } from "../../core/explain/explain.ts";
import type { Diagnosis } from "../../core/explain/explanation.ts";
import { causeTitle } from "../../core/explain/explanation.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { readAhead } from "../platform/streams.ts";
import { countFailed, failedIndexes, groupFailures, saveDiagnoses, undiagnosed } from "../storage/failures.ts";
import { openTrial, requireRunPack } from "./trials.ts";

const DIAGNOSED_A_REQUEST = 200;

const unexplained = (headline: string): Diagnosis => ({
  kind: "not_reproduced",
  subject: null,
  suspect: null,
  headline,
});

/** A trial that was played here got its cause when it was graded. One from a file gets it now. */
async function diagnoseSome(env: Env, run: Run): Promise<void> {
  const indexes = await failedIndexes(env, run.id, undiagnosed, DIAGNOSED_A_REQUEST);
  if (indexes.length === 0) return;
  const pack = await requireRunPack(env, run);
  const diagnoses = readAhead(indexes, async (index): Promise<[number, Diagnosis]> => {
    try {
      const { outcome, rewardInfo } = await openTrial(env, run, pack, index);
      return [index, (await diagnose(outcome, rewardInfo)) ?? unexplained("The stored conversation passed.")];
    } catch (error) {
      if (error instanceof Problem) return [index, unexplained(error.message)];
      throw error;
    }
  });
  await saveDiagnoses(env, run.id, await Array.fromAsync(diagnoses));
}

export async function failuresOf(env: Env, run: Run): Promise<Failures> {
  await diagnoseSome(env, run);
  const [groups, pending] = await Promise.all([groupFailures(env, run.id), countFailed(env, run.id, undiagnosed)]);
  const failed = groups.reduce((sum, group) => sum + group.trials, pending);
  return { failed, pending, groups: groups.map((group) => ({ title: causeTitle(group), ...group })) };
}
