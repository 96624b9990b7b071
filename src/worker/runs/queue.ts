import pLimit from "p-limit";
import type { Env, Starts } from "../platform/env.ts";
import { callTrials } from "../trials/stubs.ts";
import { runObject } from "./run-object.ts";

/**
 * Locally all objects share one thread, and making one takes it several commits. Started a few at a time, the first
 * trials are waiting for their models while the rest are made.
 */
const LOCAL_STARTS_AT_ONCE = 16;

/**
 * Only starts Simulations. A message that has used up its retries comes back on the dead-letter queue, where a trial
 * that still cannot be started becomes an error of its run. One that is lost is replaced by the run's sweep.
 */
export async function consumeStarts(batch: MessageBatch<Starts>, env: Env): Promise<void> {
  const isDead = batch.queue.endsWith("-dead");
  const limit = pLimit(LOCAL_STARTS_AT_ONCE);
  // workerd fires no alarm and reads no socket while it has other work ready, so each local start waits on a timer.
  const inTurn = (start: () => Promise<void>): Promise<void> =>
    env.TAU_EDGE_LOCAL ? limit(() => start().then(() => scheduler.wait(1))) : start();
  await Promise.all(
    batch.messages.map(async (message) => {
      const { run, trials } = message.body;
      const failed = await callTrials(env, run, trials, (simulation, index) =>
        inTurn(() => simulation.start(run, index)),
      );
      if (failed.length > 0 && !isDead) return message.retry();
      await Promise.all(failed.map(({ index, cause }) => runObject(env, run).neverStarted(index, String(cause))));
      message.ack();
    }),
  );
}
