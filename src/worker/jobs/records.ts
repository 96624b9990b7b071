import { sql } from "drizzle-orm";
import type { TaskRecord } from "../../suites/gate.ts";
import type { Env } from "../platform/env.ts";
import { taskTallies } from "../scores/aggregates.ts";
import { database } from "../storage/database.ts";
import { passes } from "../storage/results.ts";
import { results } from "../storage/schema.ts";

const CAUSE_CHARACTERS = 300;

/** Each task of a run, with the cause of its first failed trial. */
export async function taskRecords(env: Env, runId: string): Promise<TaskRecord[]> {
  // Beside min(), SQLite takes the other columns from the row that has the minimum.
  const [tallies, failures] = await Promise.all([
    taskTallies(env, runId),
    database(env).all<{ task_id: string; cause: string }>(sql`
      select task_id, min(trial),
        substr(coalesce(cause ->> 'headline', detail, termination_reason), 1, ${CAUSE_CHARACTERS}) as cause
      from ${results} where run_id = ${runId} and not ${passes} group by task_id`),
  ]);
  const causes = new Map(failures.map(({ task_id, cause }) => [task_id, cause]));
  return [...tallies].map(([task_id, tally]) => ({ task_id, ...tally, cause: causes.get(task_id) ?? null }));
}
