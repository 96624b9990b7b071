import { eq } from "drizzle-orm";
import type { Run } from "../../api/runs.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { requireRun } from "../runs/service.ts";
import { database } from "../storage/database.ts";
import { links, runs } from "../storage/schema.ts";
import { hashOf, newToken } from "../tenants/keys.ts";
import { actingFor } from "../tenants/tenancy.ts";

/** A run has one link, so this revokes any that it had. */
export async function publish(env: Env, run: Run): Promise<{ token: string; created_at: string }> {
  const token = newToken("link");
  const row = { run_id: run.id, hash: hashOf(token), created_at: new Date().toISOString() };
  await database(env).insert(links).values(row).onConflictDoUpdate({ target: links.run_id, set: row });
  return { token, created_at: row.created_at };
}

export async function publishedAt(env: Env, run: Run): Promise<string | null> {
  return (await database(env).select().from(links).where(eq(links.run_id, run.id)).get())?.created_at ?? null;
}

export async function unpublish(env: Env, run: Run): Promise<void> {
  await database(env).delete(links).where(eq(links.run_id, run.id));
}

/** The run of a link, and the bindings of its tenant. */
export async function requirePublished(deployment: Env, token: string): Promise<{ env: Env; run: Run }> {
  const row = await database(deployment)
    .select({ id: runs.id, tenant: runs.tenant })
    .from(links)
    .innerJoin(runs, eq(runs.id, links.run_id))
    .where(eq(links.hash, hashOf(token)))
    .get();
  if (!row) throw new Problem(404, "unknown_link", "No run is published at this link. It may have been revoked.");
  const env = await actingFor(deployment, row.tenant);
  return { env, run: await requireRun(env, row.id) };
}
