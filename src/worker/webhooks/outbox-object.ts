import { DurableObject } from "cloudflare:workers";
import { and, asc, eq, lte, min } from "drizzle-orm";
import pLimit from "p-limit";
import { CallError } from "../hooks/http.ts";
import { requireJob } from "../jobs/store.ts";
import { ringBy } from "../platform/alarms.ts";
import type { Env } from "../platform/env.ts";
import { stubOf } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { database } from "../storage/database.ts";
import { ownedBy } from "../storage/ownership.ts";
import { deliveries } from "../storage/schema.ts";
import { actingFor } from "../tenants/tenancy.ts";
import { delayAfter } from "./backoff.ts";
import type { DeliveryRow } from "./deliveries.ts";
import { post } from "./endpoints.ts";
import { report } from "./report.ts";

const A_PASS = 30;
const TARGETS_AT_ONCE = 6;
const ATTEMPTS_KEPT = 30;
const READ_ONLY_MS = 60_000;

async function send(env: Env, { id, target, subject, body }: DeliveryRow): Promise<number> {
  if (body !== null) return post(env, target, id, body);
  await report(env, target, await requireJob(env, subject));
  return 200;
}

/** Returns whether the target answered at all. */
async function attempt(env: Env, row: DeliveryRow): Promise<boolean> {
  const at = new Date().toISOString();
  const outcome = await send(env, row).catch((error: Error) => error);
  const error = typeof outcome === "number" ? undefined : outcome;
  const failure = error instanceof CallError ? error : undefined;
  const status = typeof outcome === "number" ? outcome : (failure?.status ?? null);
  const attempts = [...row.attempts, { at, status, error: error?.message ?? null }].slice(-ATTEMPTS_KEPT);
  const isFinal = !error || error instanceof Problem || status === 410;
  const delay = isFinal ? null : delayAfter(attempts.length, failure?.retryAfterMs);
  await database(env)
    .update(deliveries)
    .set({
      attempts,
      status: !error ? "delivered" : delay === null ? "failed" : "pending",
      next_attempt_at: delay === null ? null : new Date(Date.now() + delay).toISOString(),
    })
    .where(eq(deliveries.id, row.id));
  return failure?.status !== null;
}

/** Sends one tenant's deliveries. Each target gets its own one at a time, so a pull request never gets two comments. */
export class OutboxObject extends DurableObject<Env> {
  async nudge(tenant: string): Promise<void> {
    this.ctx.storage.kv.put("tenant", tenant);
    await ringBy(this.ctx.storage, Date.now());
  }

  override async alarm(): Promise<void> {
    const { storage } = this.ctx;
    if (this.env.TAU_EDGE_READ_ONLY) return ringBy(storage, Date.now() + READ_ONLY_MS);
    const env = await actingFor(this.env, storage.kv.get<string>("tenant"));
    const [db, own] = [database(env), ownedBy(env, deliveries.tenant)];
    const due = await db
      .select()
      .from(deliveries)
      .where(and(own, lte(deliveries.next_attempt_at, new Date().toISOString())))
      .orderBy(asc(deliveries.next_attempt_at), asc(deliveries.id))
      .limit(A_PASS);
    await pLimit(TARGETS_AT_ONCE).map([...Map.groupBy(due, (row) => row.target).values()], async (rows) => {
      // A silent target keeps the others waiting for one time-out a pass, and no more.
      for (const row of rows) if (!(await attempt(env, row))) return;
    });
    const next = await db
      .select({ at: min(deliveries.next_attempt_at) })
      .from(deliveries)
      .where(own)
      .get();
    if (next?.at) await ringBy(storage, Date.parse(next.at));
  }
}

export function outboxObject(env: Env, tenant: string): DurableObjectStub<OutboxObject> {
  return stubOf(env.OUTBOXES, tenant);
}
