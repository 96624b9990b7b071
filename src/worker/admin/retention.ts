import { and, eq, inArray, type SQL, type SQLWrapper, sql } from "drizzle-orm";
import type { Retention } from "../../api/upkeep.ts";
import { jobObject } from "../jobs/job-object.ts";
import type { Env } from "../platform/env.ts";
import { logFailure } from "../platform/log.ts";
import { database } from "../storage/database.ts";
import { tenantOf } from "../storage/ownership.ts";
import { jobCells, jobs, retention, runs, suites } from "../storage/schema.ts";
import { deleteRun } from "./deletion.ts";

/** Within what one invocation may ask of D1. */
const EXPIRED_AT_ONCE = 10;

export async function retentionOf(env: Env): Promise<Retention> {
  const query = database(env).select({ days: retention.days }).from(retention);
  return (await query.where(eq(retention.tenant, tenantOf(env))).get()) ?? { days: null };
}

export async function setRetention(env: Env, { days }: Retention): Promise<void> {
  const [db, tenant] = [database(env), tenantOf(env)];
  if (days === null) await db.delete(retention).where(eq(retention.tenant, tenant));
  else
    await db.insert(retention).values({ tenant, days }).onConflictDoUpdate({ target: retention.tenant, set: { days } });
}

/** Whether a run or job has been over for longer than its tenant keeps it. */
function isOld(table: typeof runs | typeof jobs, now: Date): SQL | undefined {
  const ended = sql`julianday(coalesce(${table.finished_at}, ${table.created_at}))`;
  return and(
    inArray(table.status, ["completed", "cancelled", "failed"]),
    sql`${ended} + ${retention.days} < julianday(${now.toISOString()})`,
  );
}

/** The baselines of stored suites, and those of jobs, which stand for the suites that live in repositories. */
const PINS = sql`
  select suite.tenant, field.atom from ${suites} suite, json_tree(suite.document) field
  where field.key = 'baseline' and field.type = 'text'
  union select job.tenant, cell.gate ->> 'baseline' from ${jobCells} cell join ${jobs} job on job.id = cell.job_id
  where cell.gate ->> 'baseline' is not null`;

const isUnpinned = (id: SQLWrapper): SQL => sql`(${retention.tenant}, ${id}) not in (${PINS})`;

/** Deletes some of the old runs that are no baseline, by themselves or through their job. */
export async function expireRuns(env: Env, now: Date): Promise<void> {
  const expired = await database(env)
    .select({ id: runs.id })
    .from(retention)
    .innerJoin(runs, eq(runs.tenant, retention.tenant))
    .leftJoin(jobCells, eq(jobCells.run_id, runs.id))
    .where(and(isOld(runs, now), isUnpinned(runs.id), isUnpinned(sql`coalesce(${jobCells.job_id}, ${runs.id})`)))
    .limit(EXPIRED_AT_ONCE);
  for (const { id } of expired)
    await deleteRun(env, id, "retention").catch(logFailure("run.deletion_failed", { run_id: id }));
}

/** Deletes some of the old jobs that have no run left. */
export async function expireJobs(env: Env, now: Date): Promise<void> {
  const db = database(env);
  const hasRun = sql`exists (
    select 1 from ${jobCells} join ${runs} on ${runs.id} = ${jobCells.run_id} where ${jobCells.job_id} = ${jobs.id})`;
  const expired = await db
    .select({ id: jobs.id })
    .from(retention)
    .innerJoin(jobs, eq(jobs.tenant, retention.tenant))
    .where(and(isOld(jobs, now), sql`not ${hasRun}`))
    .limit(EXPIRED_AT_ONCE);
  for (const { id } of expired) {
    await jobObject(env, id).erase();
    await db.batch([db.delete(jobCells).where(eq(jobCells.job_id, id)), db.delete(jobs).where(eq(jobs.id, id))]);
  }
}
