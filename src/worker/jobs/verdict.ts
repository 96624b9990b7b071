import { eq } from "drizzle-orm";
import type { CellResult, GateCheck } from "../../api/jobs.ts";
import type { Run, RunStatus } from "../../api/runs.ts";
import { sum } from "../../core/statistics/sample.ts";
import { judgeCell, judgeCost, worstOf } from "../../suites/gate.ts";
import { checksOf, reasonOf } from "../../suites/reports.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { database } from "../storage/database.ts";
import { jobCells, jobs } from "../storage/schema.ts";
import { costsOfDeletedRuns } from "../tenants/usage.ts";
import { baselineOf, taskRecords } from "./baseline.ts";
import { scoreJob } from "./scores.ts";
import type { CellRow, JobRow } from "./store.ts";

/** A cell with its run, if that has started. */
export type CellRun = { cell: CellRow; run: Run | undefined };

type JobCost = { cost: number | null; known_cost: number };

/** The sum of its runs' ledgers, with those of runs that have been deleted. */
async function costOf(env: Env, job: JobRow, cellRuns: CellRun[]): Promise<JobCost> {
  const kept = cellRuns.flatMap(({ run }) => run?.metrics ?? []);
  const metrics = [...kept, ...(kept.length < job.cell_count ? await costsOfDeletedRuns(env, job.id) : [])];
  const known_cost = sum(metrics.map(({ cost, known_cost }) => cost ?? known_cost ?? 0));
  return { cost: metrics.some(({ cost }) => cost === null) ? null : known_cost, known_cost };
}

/** Whether the job itself was ended, which is so whatever its runs have come to. */
export const isAbandoned = ({ status }: JobRow): boolean => status === "cancelled" || status === "failed";

async function judge(
  env: Env,
  job: JobRow,
  { cell, run }: CellRun,
  language: CellResult["language"],
): Promise<CellRow> {
  if (!run) return { ...cell, status: "cancelled", result: null };
  const baseline = await baselineOf(env, job, cell, run).catch((error) =>
    // A pinned baseline may have been deleted since the job began.
    error instanceof Problem ? ("missing" as const) : Promise.reject(error),
  );
  const result = judgeCell(cell.gate, { run, tasks: await taskRecords(env, run.id), baseline });
  return { ...cell, status: run.status, progress: run.progress, result: { ...result, language } };
}

function jobChecks({ max_cost, cell_count }: JobRow, cellRuns: CellRun[], { cost, known_cost }: JobCost): GateCheck[] {
  const runs = cellRuns.flatMap(({ run }) => run ?? []);
  const detail = `${cell_count - runs.length} of ${cell_count} cells have no run.`;
  const stopped = runs.some(
    ({ controls, pause_reason }) =>
      pause_reason === "job_budget" || (pause_reason === "budget" && controls?.max_cost === max_cost),
  );
  return [
    ...(runs.length < cell_count ? [{ rule: "complete", verdict: "inconclusive", detail } as const] : []),
    ...(max_cost === null ? [] : [judgeCost(known_cost > max_cost ? known_cost : cost, max_cost, stopped)]),
  ];
}

function statusOf(cells: CellRow[]): RunStatus {
  const having = (status: RunStatus): boolean => cells.some((cell) => cell.status === status);
  return (["paused", "failed", "cancelled"] as const).find(having) ?? "completed";
}

/** Applies the gate to a job whose runs have all stopped, and stores what it finds. */
export async function conclude(env: Env, job: JobRow, cellRuns: CellRun[]): Promise<JobRow> {
  const cells: CellRow[] = [];
  const sides = cellRuns.flatMap(({ cell, run }) => (run ? { run, gate: cell.gate } : []));
  const { scores, places } = await scoreJob(env, job, sides);
  for (const one of cellRuns) cells.push(await judge(env, job, one, places.get(one.cell.run_id)));
  const cost = await costOf(env, job, cellRuns);
  const checks = jobChecks(job, cellRuns, cost);
  const status = isAbandoned(job) ? job.status : statusOf(cells);
  const verdict = isAbandoned(job) ? "inconclusive" : worstOf(checksOf({ cells, checks }));
  const ends = cellRuns.flatMap(({ run }) => run?.finished_at ?? []).sort();
  const outcome = {
    status,
    verdict,
    checks,
    scores,
    message: isAbandoned(job) ? job.message : reasonOf({ cells, checks }, verdict),
    ...cost,
    finished_at: status === "paused" ? null : (ends.at(-1) ?? job.finished_at ?? new Date().toISOString()),
  };
  const db = database(env);
  await db.batch([
    db.update(jobs).set(outcome).where(eq(jobs.id, job.id)),
    ...cells.map(({ run_id, status, progress, result }) =>
      db.update(jobCells).set({ status, progress, result }).where(eq(jobCells.run_id, run_id)),
    ),
  ]);
  return { ...job, ...outcome };
}
