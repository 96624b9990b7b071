import packageJson from "../../../package.json" with { type: "json" };
import type { BackupManifest, RestoreCheck, RowPage, Rows } from "../../api/backup.ts";
import { LIMITS } from "../../api/limits.ts";
import { seal, unseal } from "../platform/encryption.ts";
import type { Env } from "../platform/env.ts";
import { invalid, Problem } from "../platform/problem.ts";
import { allTables, quoted, type Table } from "../storage/database.ts";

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
