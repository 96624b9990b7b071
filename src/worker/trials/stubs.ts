import type { Env } from "../platform/env.ts";
import { stubOf } from "../platform/env.ts";
import type { SimulationObject } from "./simulation-object.ts";

const TRIALS_A_MESSAGE = 50;
const MESSAGES_A_BATCH = 100;

/** Has the queue start these trials. */
export async function sendStarts(env: Env, run: string, trials: number[]): Promise<void> {
  const messages = Array.from({ length: Math.ceil(trials.length / TRIALS_A_MESSAGE) }, (_, index) => ({
    body: { run, trials: trials.slice(index * TRIALS_A_MESSAGE, (index + 1) * TRIALS_A_MESSAGE) },
  }));
  while (messages.length > 0) await env.STARTS.sendBatch(messages.splice(0, MESSAGES_A_BATCH));
}

/** Calls each of these trials' objects. Returns the trials for which that failed, with the cause. */
export async function callTrials(
  env: Env,
  run: string,
  trials: number[],
  call: (simulation: DurableObjectStub<SimulationObject>, index: number) => Promise<unknown>,
): Promise<{ index: number; cause: unknown }[]> {
  const calls = await Promise.allSettled(trials.map(async (index) => call(simulationObject(env, run, index), index)));
  return trials.flatMap((index, place) => {
    const outcome = calls[place];
    return outcome?.status === "rejected" ? [{ index, cause: outcome.reason }] : [];
  });
}

export function simulationObject(env: Env, runId: string, index: number): DurableObjectStub<SimulationObject> {
  return stubOf(env.SIMULATIONS, `${runId}/${index}`);
}
