import { LIMITS } from "../../api/limits.ts";
import type { EventType } from "../../api/webhooks.ts";
import { isGoing, type JobRow, showJob } from "../jobs/store.ts";
import type { Env } from "../platform/env.ts";
import type { RunStopped } from "../runs/lifecycle.ts";
import { findRun } from "../storage/runs.ts";
import { actingFor } from "../tenants/tenancy.ts";
import { enqueue, type Message } from "./deliveries.ts";
import { listWebhooks } from "./endpoints.ts";

type Happening = Omit<Message, "target" | "body"> & { event: EventType };

/** `data` is asked only if some webhook wants the event. */
async function broadcast(env: Env, happening: Happening, data: () => Promise<unknown> | unknown): Promise<void> {
  const { webhooks } = await listWebhooks(env, LIMITS.webhooks);
  const listening = webhooks.filter(({ enabled, events }) => enabled && events.includes(happening.event));
  if (listening.length === 0) return;
  const body = JSON.stringify({ type: happening.event, timestamp: new Date().toISOString(), data: await data() });
  await enqueue(
    env,
    listening.map(({ id }) => ({ ...happening, target: id, body })),
  );
}

export async function announceRun(bindings: Env, { id, tenant, stop }: RunStopped): Promise<void> {
  const env = await actingFor(bindings, tenant);
  const run = await findRun(env, id);
  if (!run) return;
  const event = run.status === "paused" ? "run.paused" : "run.finished";
  await broadcast(env, { event, subject: id, run_id: id, occasion: `${id} ${stop}` }, () => run);
}

/** Tells of a job that has been set going or has come to rest. Its code host hears of both. */
export async function announceJob(env: Env, job: JobRow): Promise<void> {
  const { id, hook_id, round, status, verdict, finished_at } = job;
  const about = { subject: id, run_id: null, occasion: `${id} ${round} ${status} ${verdict} ${finished_at}` };
  if (hook_id) await enqueue(env, [{ ...about, event: "report", target: hook_id, body: null }]);
  if (isGoing(job)) return;
  await broadcast(env, { ...about, event: status === "paused" ? "job.paused" : "job.finished" }, () =>
    showJob(env, job),
  );
}
