import { and, desc, eq, gt, lt, ne, or, type SQL, sql } from "drizzle-orm";
import type { z } from "zod";
import { isOver, type Run } from "../../api/runs.ts";
import { ADMINISTRATOR } from "../../api/tenants.ts";
import type { UsageList, UsageQuery } from "../../api/usage.ts";
import type { Env } from "../platform/env.ts";
import { Topic } from "../platform/events.ts";
import { database, page } from "../storage/database.ts";
import { reachableBy, tenantOf } from "../storage/ownership.ts";
import { seats, usage } from "../storage/schema.ts";

/** The source of what is used outside any run. */
export const CALLS = "calls:";

/** Published before usage is read, so that active runs record what they have used so far. */
export const usageWanted: Topic<null> = new Topic();

export const thisMonth = (): string => new Date().toISOString().slice(0, 7);

/** All that a run has used since it began. */
export interface Account extends Pick<Run, "id" | "status"> {
  tenant?: string | undefined;
  trials: number;
  spend: number;
}

/** Books to this month whatever part of a run's totals no earlier month has, so it may be called any number of times. */
export async function book(env: Env, { id, status, tenant = ADMINISTRATOR, trials, spend }: Account): Promise<void> {
  const db = database(env);
  const month = thisMonth();
  const earlier = and(eq(usage.source, id), ne(usage.month, month));
  const rest = (total: number, column: typeof usage.trials | typeof usage.spend): SQL =>
    sql`max(0, ${total} - (select total(${column}) from ${usage} where ${earlier}))`;
  const entry = db
    .insert(usage)
    .values({ source: id, month, tenant, trials: rest(trials, usage.trials), spend: rest(spend, usage.spend) })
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

/** Books a model call that belongs to no run's trials, such as a review. */
export async function charge(env: Env, dollars: number | null | undefined): Promise<void> {
  if (!dollars) return;
  const tenant = tenantOf(env);
  await database(env)
    .insert(usage)
    .values({ source: CALLS + tenant, month: thisMonth(), tenant, spend: dollars })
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
      runs: sql<number>`total(${usage.source} not like ${`${CALLS}%`})`,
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
