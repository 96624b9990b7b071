import packageJson from "../../../package.json" with { type: "json" };
import type { BackupManifest, RestoreCheck } from "../../api/backup.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { seal, unseal } from "../platform/secrets.ts";
import { allTables } from "../storage/tables.ts";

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
