import packageJson from "../../../package.json" with { type: "json" };
import type { BackupManifest, RestoreCheck, RowPage, Rows } from "../../api/backup.ts";
import { LIMITS } from "../../api/limits.ts";
import { isOver, type Run } from "../../api/runs.ts";
import type { RunSpec } from "../conversations/spec.ts";
import { seal, unseal } from "../platform/encryption.ts";
import type { Env } from "../platform/env.ts";
import { invalid, Problem } from "../platform/problem.ts";
import { regradeObject } from "../regrades/regrade-object.ts";
import { controllerOf } from "../runs/kinds.ts";
import { runObject } from "../runs/run-object.ts";
import { RunState, type StoredRecord } from "../runs/state.ts";
import { allTables, quoted, type Table } from "../storage/database.ts";
import { eachResult } from "../storage/results.ts";
import { updateRun } from "../storage/runs.ts";
import { entriesOf } from "../storage/snapshots.ts";
import { simulationObject } from "../trials/stubs.ts";

const CHECK_OWNER = "backup";

async function appliedMigrations(env: Env): Promise<string[]> {
  return (await env.DB.prepare("select name from d1_migrations order by name").raw<[string]>()).flat();
}

export async function manifestOf(env: Env): Promise<BackupManifest> {
  return {
    version: packageJson.version,
    created_at: new Date().toISOString(),
    migrations: await appliedMigrations(env),
    tables: (await allTables(env)).map(({ name }) => name),
    secret_check: env.TAU_EDGE_SECRET ? await seal(env, CHECK_OWNER, true) : null,
  };
}

/** Refuses a backup that this deployment is too old to hold. */
export async function checkRestore(env: Env, backup: BackupManifest): Promise<RestoreCheck> {
  const applied = await appliedMigrations(env);
  const lacking = backup.migrations.find((name) => !applied.includes(name));
  if (lacking) {
    const detail = `The backup is of a later tau-edge (${backup.version}, with ${lacking}). Upgrade this deployment first.`;
    throw new Problem(409, "later_backup", detail, "migrations");
  }
  const used = await env.DB.prepare("select 1 from runs union all select 1 from tenants limit 1").first();
  const check = backup.secret_check;
  const same_secret = check === null || (await unseal<boolean>(env, CHECK_OWNER, check).catch(() => false));
  return { in_use: used !== null, same_secret };
}

const PAGE_BYTES = 2 * 1024 * 1024;
/** Both deployments count from 1, so rows that the database numbers are restored this far below, in their order. */
const COUNTER_SHIFT = 2 ** 40;

async function requireTable(env: Env, name: string): Promise<Table> {
  const table = (await allTables(env)).find((known) => known.name === name);
  if (table) return table;
  throw new Problem(404, "unknown_table", `There is no table "${name}". GET /v1/backup lists them.`, "table");
}

/** A page is bounded in bytes as well as in rows, since one row may have 2 MB. */
export async function readRows(env: Env, name: string, cursor: string | undefined): Promise<RowPage> {
  const { columns } = await requireTable(env, name);
  const after = cursor === undefined ? Number.MIN_SAFE_INTEGER : Number(cursor);
  if (!Number.isSafeInteger(after)) throw invalid("cursor", "cursor must be the `next` of the page before.");
  const size = columns.map((column) => `coalesce(length(cast(${quoted(column)} as blob)), 0)`).join(" + ");
  const from = `from ${quoted(name)} where rowid > ?`;
  const sizes = await env.DB.prepare(`select rowid, ${size} ${from} order by rowid limit ?`)
    .bind(after, LIMITS.backupRows + 1)
    .raw<[rowid: number, bytes: number]>();
  let [taken, bytes, last] = [0, 0, after];
  for (const [rowid, length] of sizes.slice(0, LIMITS.backupRows)) {
    if (bytes >= PAGE_BYTES) break;
    [taken, bytes, last] = [taken + 1, bytes + length, rowid];
  }
  const rows = await env.DB.prepare(`select ${columns.map(quoted)} ${from} and rowid <= ? order by rowid`)
    .bind(after, last)
    .raw<Rows["rows"][number]>();
  return { columns, rows, next: taken < sizes.length ? String(last) : null };
}

/** Adds the rows that are not here, all or none. A column that they lack takes its default. Returns how many. */
export async function addRows(env: Env, name: string, { columns, rows }: Rows): Promise<number> {
  const table = await requireTable(env, name);
  const unknown = columns.find((column) => !table.columns.includes(column));
  if (unknown) throw invalid("columns", `${name} has no column "${unknown}" here. Upgrade this deployment first.`);
  if (rows.some((row) => row.length !== columns.length)) throw invalid("rows", "A row needs a value for each column.");
  if (rows.length === 0) return 0;
  const values = columns.map((column) => (column === table.counter ? `? - ${COUNTER_SHIFT}` : "?"));
  const insert = env.DB.prepare(
    `insert into ${quoted(name)} (${columns.map(quoted)}) values (${values}) on conflict do nothing`,
  );
  const outcomes = await env.DB.batch(rows.map((row) => insert.bind(...row))).catch((error: Error) => {
    if (!/SQLITE_(CONSTRAINT|MISMATCH|TOOBIG)/.test(error.message)) throw error;
    throw invalid("rows", `These rows do not fit ${name}: ${error.message}`);
  });
  return outcomes.filter(({ meta }) => meta.changes > 0).length;
}

const PAUSED = "It was under way when the backup was made. Resume it to go on.";
const LOST = "It was starting or ending when the backup was made, and has no state in it. Ask for it again.";

function requireEntries(snapshot: string): Map<string, unknown> {
  const entries = entriesOf(snapshot);
  if (!entries) throw invalid("state", "state must be as GET /v1/backup/runs/{id} gave it.");
  return entries;
}

/** A backup reads a run's results after its state, so they may have moved on. The results are what counts. */
async function reconcile(env: Env, run: RunState): Promise<void> {
  const { record, trials } = run;
  await run.rebuild(eachResult(env, run.spec.id));
  if (trials.isDone) run.setStatus({ status: "completed" }, new Date());
  else
    run.setStatus(
      { status: "paused", reason: record.pauseReason ?? "restored", message: record.message ?? PAUSED },
      new Date(),
    );
}

/** Gives a run, whose rows are restored, its object. It never comes back running, so a restore spends nothing. */
export async function restoreRun(env: Env, run: Run, snapshot: string | null): Promise<boolean> {
  const lacksObject = async () => !isOver(run.status) && !(await controllerOf(env, run).progress());
  if (snapshot === null) {
    const isLost = await lacksObject();
    if (isLost) await updateRun(env, run.id, [run.status], { status: "failed", message: LOST });
    return isLost;
  }
  const entries = requireEntries(snapshot);
  const spec = entries.get("spec") as RunSpec | undefined;
  if (spec?.id !== run.id) throw invalid("state", `That is not the state of ${run.id}.`);
  if (run.kind === "regraded") {
    if (!(await lacksObject())) return false;
    await updateRun(env, run.id, ["running"], { status: "paused", pause_reason: "restored", message: PAUSED });
    return regradeObject(env, run.id).restore(entries);
  }
  const state = new RunState(spec, entries.get("state") as StoredRecord);
  if (!isOver(state.record.status)) await reconcile(env, state);
  if (isOver(state.record.status)) entries.delete("secrets");
  return runObject(env, run.id).restore(entries.set("state", state.record));
}

/** Gives an unfinished trial its steps so far. One that has its result needs none. */
export async function restoreTrial(env: Env, runId: string, index: number, snapshot: string | null): Promise<boolean> {
  const entries = snapshot === null ? undefined : requireEntries(snapshot);
  if (!entries || !(await runObject(env, runId).trialsWithSteps()).includes(index)) return false;
  return simulationObject(env, runId, index).restore(entries);
}
