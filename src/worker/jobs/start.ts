import { and, eq, inArray } from "drizzle-orm";
import type { BenchmarkScope } from "../../api/benchmarks.ts";
import type { Job, Source } from "../../api/jobs.ts";
import { type ExpandedSuite, expandSuite } from "../../suites/expand.ts";
import type { Env } from "../platform/env.ts";
import { newId } from "../platform/ids.ts";
import { seal } from "../platform/secrets.ts";
import { database } from "../storage/database.ts";
import { ownedBy, tenantOf } from "../storage/ownership.ts";
import { jobCells, jobs } from "../storage/schema.ts";
import { jobObject } from "./job-object.ts";
import { GOING, type JobRow, latestIn } from "./store.ts";
import type { SuiteContent } from "./suites.ts";

/** What is asked of a job, by whoever asks. */
export interface Order extends SuiteContent {
  source: Source;
  baseline?: string | null;
  benchmark?: BenchmarkScope;
  trigger: Job["trigger"];
  /** A second order with the same cause gives the first one's job. */
  cause?: string;
  /** When the change was made, where it is known: events do not always arrive in order. */
  changedAt?: string;
  hookId?: string;
  /** The service's own address, for links. */
  origin?: string;
}

export function expandOrder({ suite, source, baseline }: Pick<Order, "suite" | "source" | "baseline">): ExpandedSuite {
  const expanded = expandSuite(suite, source);
  if (baseline) for (const { gate } of expanded.cells) gate.baseline = baseline;
  return expanded;
}

/** Names the line of commits in which a newer one makes an older one's job pointless. */
export function laneOf(suite: string, source: Source, hookId?: string): string | null {
  const line = source.pull_request ?? source.branch;
  return line && !source.uncommitted ? JSON.stringify([suite, hookId, source.repository, line]) : null;
}

/** Cancels a lane's unfinished jobs, except those of one commit. */
export async function cancelLane(env: Env, lane: string, reason: string, keep?: string): Promise<void> {
  const unfinished = await database(env)
    .select({ id: jobs.id, source: jobs.source })
    .from(jobs)
    .where(and(ownedBy(env, jobs.tenant), eq(jobs.lane, lane), inArray(jobs.status, [...GOING, "paused"])));
  const older = unfinished.filter(({ source }) => source.commit !== keep);
  await Promise.all(older.map(({ id }) => jobObject(env, id).cancel(id, reason)));
}

export async function jobFor(env: Env, cause: string | undefined): Promise<JobRow | undefined> {
  if (cause === undefined) return undefined;
  return database(env)
    .select()
    .from(jobs)
    .where(and(ownedBy(env, jobs.tenant), eq(jobs.cause, cause)))
    .get();
}

async function insertJob(env: Env, order: Order): Promise<JobRow> {
  const { suite, files, source, baseline, trigger, hookId } = order;
  const { name, cells, maxCost } = expandOrder(order);
  const [id, now] = [newId("job"), new Date().toISOString()];
  const row: JobRow = {
    id,
    tenant: tenantOf(env),
    suite: name,
    trigger,
    source,
    status: "queued",
    verdict: null,
    message: null,
    checks: [],
    cost: null,
    known_cost: null,
    max_cost: maxCost,
    cell_count: cells.length,
    benchmark: order.benchmark ?? null,
    scores: null,
    sealed: await seal(env, id, { suite, files, baseline }),
    round: 0,
    cause: order.cause ?? null,
    lane: source.commit ? laneOf(name, source, hookId) : null,
    changed_at: order.changedAt ?? now,
    hook_id: hookId ?? null,
    link: order.origin ? `${order.origin}/jobs/${id}` : null,
    created_at: now,
    finished_at: null,
  };
  const db = database(env);
  const cellRows = cells.map(({ name, axes, gate }, position) =>
    db.insert(jobCells).values({ run_id: newId("run"), job_id: id, position, name, axes, gate, status: "queued" }),
  );
  await db.batch([db.insert(jobs).values(row), ...cellRows]);
  return row;
}

/** Stores a job and sets it going. `fresh` is false if its cause had started one already. */
export async function startJob(env: Env, order: Order): Promise<{ job: JobRow; fresh: boolean }> {
  const started = await insertJob(env, order).then(
    (job) => ({ job, fresh: true }),
    async (error) => {
      const job = await jobFor(env, order.cause);
      if (!job) throw error;
      return { job, fresh: false };
    },
  );
  const { id, lane } = started.job;
  // Asked after the insert, so that of two commits that arrive together each sees the same winner.
  const commit = lane && (await latestIn(env, lane))?.source.commit;
  if (lane && commit) await cancelLane(env, lane, `The newer commit ${commit.slice(0, 7)} took its place.`, commit);
  await jobObject(env, id).nudge(id);
  return started;
}
