import { sql } from "drizzle-orm";
import type { CellState, Grid, GridRow } from "../../api/overview.ts";
import type { Run } from "../../api/runs.ts";
import { placeOf } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { runObject } from "../runs/run-object.ts";
import { database } from "../storage/database.ts";
import { passes } from "../storage/results.ts";
import { taskIdsOf } from "../storage/runs.ts";
import { results } from "../storage/schema.ts";

type StoredCell = [trial: number, index: number, state: CellState, cause: string | null];

/** One row a task, since the time goes into carrying rows out of D1. */
function finishedCells(
  env: Env,
  runId: string,
): Promise<{ task_id: string; cells: string; headline: string | null }[]> {
  // With one min() in a query, SQLite takes the other columns from that same row.
  return database(env).all(sql`
    select task_id, min(iif(state = 'passed', null, trial)), ifnull(cause ->> 'headline', detail) as headline,
      json_group_array(json_array(trial, "index", state, '' || (cause -> 'kind') || ',' || (cause -> 'subject') || ',' || (cause -> 'suspect'))) as cells
    from (
      select *, iif(reward is null, 'unscored', iif(${passes}, 'passed', 'failed')) as state
      from ${results} where run_id = ${runId})
    group by task_id`);
}

export async function gridOf(env: Env, run: Run): Promise<Grid> {
  // Asked first, so that a trial which finishes meanwhile is in at least one of the two answers.
  const live = new Set(run.progress.live > 0 ? await runObject(env, run.id).liveTrials() : []);
  const [taskIds, finished] = await Promise.all([taskIdsOf(env, run.id), finishedCells(env, run.id)]);
  const rows = new Map(taskIds.map((task_id): [string, GridRow] => [task_id, { task_id, cells: [], headline: null }]));
  const causes = new Map<string, number>();
  const placeOfCause = (cause: string): number => causes.get(cause) ?? causes.set(cause, causes.size).size - 1;

  for (const { task_id, headline, cells: text } of finished) {
    const cells = (JSON.parse(text) as StoredCell[]).map(([trial, index, state, cause]): GridRow["cells"][number] => {
      live.delete(index);
      return [trial, index, state, cause === null ? null : placeOfCause(cause)];
    });
    rows.set(task_id, { task_id, cells, headline: cells.every((cell) => cell[2] === "passed") ? null : headline });
  }
  for (const index of live) {
    const { task, trial } = placeOf(index, run.progress.tasks);
    rows.get(taskIds[task] ?? "")?.cells.push([trial, index, "live", null]);
  }
  for (const { cells } of rows.values()) cells.sort(([a], [b]) => a - b);
  return {
    rows: [...rows.values()],
    causes: [...causes.keys()].map((cause) => {
      const [kind, subject, suspect] = JSON.parse(`[${cause}]`);
      return { kind, subject, suspect };
    }),
  };
}
