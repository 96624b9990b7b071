import { eq } from "drizzle-orm";
import type { Env } from "../platform/env.ts";
import { log, logFailure } from "../platform/log.ts";
import { regradeObject } from "../regrades/regrade-object.ts";
import { runObject } from "../runs/run-object.ts";
import { database } from "../storage/database.ts";
import { deleteFolder } from "../storage/folders.ts";
import { runs, sizes } from "../storage/schema.ts";
import { allTables, quoted } from "../storage/tables.ts";

/** A marker stays here until all of its run is gone, so that a deletion which is cut short is finished later. */
const MARKERS = "deletions/";
const FINISHED_AT_ONCE = 5;
const ROWS_A_STATEMENT = 10_000;

/** The objects that are named by a run's id. The Run object erases its trials' objects. */
const OBJECTS_OF_A_RUN = [runObject, regradeObject];

async function deleteRows(env: Env, runId: string): Promise<void> {
  for (const { name } of (await allTables(env)).filter(({ columns }) => columns.includes("run_id"))) {
    const some = `select rowid from ${quoted(name)} where run_id = ? limit ${ROWS_A_STATEMENT}`;
    const statement = env.DB.prepare(`delete from ${quoted(name)} where rowid in (${some})`).bind(runId);
    while ((await statement.run()).meta.changes >= ROWS_A_STATEMENT);
  }
}

/** Stops a run and removes it: its objects, every row with its `run_id`, and its folder in R2. Safe to repeat. */
export async function deleteRun(env: Env, id: string, cause: "request" | "retention" | "unfinished"): Promise<void> {
  if (cause !== "unfinished") await env.BUCKET.put(MARKERS + id, "");
  // The objects first: once they are at rest, nothing writes behind the rest.
  for (const object of OBJECTS_OF_A_RUN) await object(env, id).erase();
  const db = database(env);
  await db.batch([db.delete(runs).where(eq(runs.id, id)), db.delete(sizes).where(eq(sizes.item, id))]);
  await deleteRows(env, id);
  await deleteFolder(env, `runs/${id}/`);
  await env.BUCKET.delete(MARKERS + id);
  log.info("run.deleted", { run_id: id, cause });
}

export async function finishDeletions(env: Env): Promise<void> {
  const { objects } = await env.BUCKET.list({ prefix: MARKERS, limit: FINISHED_AT_ONCE });
  for (const id of objects.map(({ key }) => key.slice(MARKERS.length)))
    await deleteRun(env, id, "unfinished").catch(logFailure("run.deletion_failed", { run_id: id }));
}
