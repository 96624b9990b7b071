import { and, desc, eq, gt, isNotNull, lt, ne, or, type SQL, sql } from "drizzle-orm";
import type { z } from "zod";
import { isOver, type Metrics, type PauseReason, type RunStatus } from "../../api/runs.ts";
import type { UsageList, UsageQuery } from "../../api/tenants.ts";
import { ADMINISTRATOR } from "../../api/tenants.ts";
import type { Env } from "../platform/env.ts";
import { Topic } from "../platform/events.ts";
import { database, page, reachableBy, tenantOf } from "../storage/database.ts";
import { jobCells, runs, seats, usage } from "../storage/schema.ts";

/** Begins the `source` of a tenant's row for what it uses outside any run. */
export const OUTSIDE_RUNS = "calls:";

/** Published before usage is read, so that active runs record what they have used so far. */
export const usageWanted: Topic<null> = new Topic();

export const thisMonth = (): string => new Date().toISOString().slice(0, 7);

/** All that a run has used since it began. */
interface Usage {
  id: string;
  tenant?: string | undefined;
  trials: number;
  spend: number;
}

const jobOf = (runId: string): SQL =>
  sql`(select ${jobCells.job_id} from ${jobCells} where ${jobCells.run_id} = ${runId})`;

/**
 * Records under this month whatever part of a run's totals no earlier month has, so it is idempotent. A run that has
 * stopped gives its `status`, to release what the quotas hold for it.
 */
export async function recordUsage(env: Env, used: Usage, status: RunStatus = "running"): Promise<void> {
  const { id, tenant = ADMINISTRATOR } = used;
  const db = database(env);
  const month = thisMonth();
  const earlier = and(eq(usage.source, id), ne(usage.month, month));
  const rest = (column: "trials" | "spend"): SQL =>
    sql`max(0, ${used[column]} - (select total(${usage[column]}) from ${usage} where ${earlier}))`;
  const entry = db
    .insert(usage)
    .values({ source: id, month, tenant, trials: rest("trials"), spend: rest("spend") })
    .onConflictDoUpdate({
      target: [usage.source, usage.month],
      set: {
        trials: sql`max(${usage.trials}, excluded.trials)`,
        spend: sql`max(${usage.spend}, excluded.spend)`,
        ...(isOver(status) && { reserved: 0 }),
      },
    });
  if (tenant === ADMINISTRATOR || status === "running") await entry;
  else await db.batch([entry, db.delete(seats).where(eq(seats.run_id, id))]);
}

/** A limit in US dollars, and how much of it is known to be used. */
export interface Cap {
  reason: Extract<PauseReason, "budget" | "job_budget" | "quota">;
  limit: number;
  used: number;
}

export function capMessage({ reason, limit, used }: Cap): string {
  const spent = `has spent $${Number(used.toPrecision(4))} of its`;
  return {
    budget: `It ${spent} budget of $${limit}. Resume it with a higher --max-cost.`,
    job_budget: `Its job ${spent} cap of $${limit}. Resume the job with a higher --max-cost.`,
    quota: `This tenant ${spent} $${limit} for the month. Ask the administrator for more, or wait for the next month.`,
  }[reason];
}

/** The caps that a run shares with others: its tenant's quota and its job's cap. Each is a sum over `usage`. */
export async function sharedCaps(env: Env, runId: string, tenant = ADMINISTRATOR): Promise<Cap[]> {
  const spend = (where: SQL): SQL => sql`(select total(spend) from usage where ${where})`;
  const ofJob = sql`job = jobs.id or source in (select run_id from job_cells where job_id = jobs.id)`;
  return database(env).all<Cap>(sql`
    select 'quota' as reason, quotas ->> 'spend' as "limit", ${spend(sql`tenant = ${tenant} and month = ${thisMonth()}`)} as used
    from tenants where name = ${tenant} and quotas ->> 'spend' is not null
    union all
    select 'job_budget', max_cost, ${spend(ofJob)} from jobs where id = ${jobOf(runId)} and max_cost is not null`);
}

/** Call it before a run's rows are deleted: its usage takes over what its job needs to know of them. */
export async function detachUsage(env: Env, runId: string): Promise<void> {
  const job = jobOf(runId);
  const unpriced = sql`exists (select 1 from ${runs} where id = ${runId} and metrics ->> 'cost' is null)`;
  await database(env)
    .update(usage)
    .set({ job, unpriced })
    .where(and(eq(usage.source, runId), isNotNull(job)));
}

/** The cost of each of a job's runs that has been deleted, a month at a time. */
export async function costsOfDeletedRuns(env: Env, jobId: string): Promise<Pick<Metrics, "cost" | "known_cost">[]> {
  const isDeleted = sql`not exists (select 1 from ${runs} where ${runs.id} = ${usage.source})`;
  const rows = await database(env)
    .select()
    .from(usage)
    .where(and(eq(usage.job, jobId), isDeleted));
  return rows.map(({ spend, unpriced }) => ({ cost: unpriced ? null : spend, known_cost: spend }));
}

/** Records the cost of a model request that belongs to no run's trials, such as a review. */
export async function charge(env: Env, dollars: number | null | undefined): Promise<void> {
  if (!dollars) return;
  const tenant = tenantOf(env);
  await database(env)
    .insert(usage)
    .values({ source: OUTSIDE_RUNS + tenant, month: thisMonth(), tenant, spend: dollars })
    .onConflictDoUpdate({ target: [usage.source, usage.month], set: { spend: sql`${usage.spend} + ${dollars}` } });
}

/** This month's trials, with those that runs have yet to play, and its dollars. */
export async function usedThisMonth(env: Env, tenant = tenantOf(env)): Promise<{ trials: number; spend: number }> {
  const row = await database(env)
    .select({
      trials: sql<number>`total(max(${usage.trials}, ${usage.reserved}))`,
      spend: sql<number>`total(${usage.spend})`,
    })
    .from(usage)
    .where(and(eq(usage.tenant, tenant), eq(usage.month, thisMonth())))
    .get();
  return row ?? { trials: 0, spend: 0 };
}

/** By month, newest first, and then by tenant. The administrator sees every tenant's. */
export async function listUsage(env: Env, { month, limit, cursor }: z.output<typeof UsageQuery>): Promise<UsageList> {
  await usageWanted.publish(env, null);
  const [lastMonth = "", lastTenant = ""] = cursor?.split("/") ?? [];
  const later = or(lt(usage.month, lastMonth), and(eq(usage.month, lastMonth), gt(usage.tenant, lastTenant)));
  const found = await database(env)
    .select({
      tenant: usage.tenant,
      month: usage.month,
      runs: sql<number>`total(${usage.source} not like ${`${OUTSIDE_RUNS}%`})`,
      trials: sql<number>`total(${usage.trials})`,
      spend: sql<number>`total(${usage.spend})`,
    })
    .from(usage)
    .where(and(reachableBy(env, usage.tenant), month ? eq(usage.month, month) : undefined, cursor ? later : undefined))
    .groupBy(usage.month, usage.tenant)
    .orderBy(desc(usage.month), usage.tenant)
    .limit(limit + 1);
  const { rows, next } = page(found, limit, (row) => `${row.month}/${row.tenant}`);
  return { usage: rows, next };
}
