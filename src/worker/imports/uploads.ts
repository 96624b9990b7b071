import { eq } from "drizzle-orm";
import { ADMINISTRATOR } from "../../api/tenants.ts";
import type { Env } from "../platform/env.ts";
import { newId } from "../platform/ids.ts";
import { Problem } from "../platform/problem.ts";
import { runFolder } from "../storage/bundles.ts";
import { database } from "../storage/database.ts";
import { deleteFolder } from "../storage/folders.ts";
import { tenantOf } from "../storage/ownership.ts";
import { tenantOfRun } from "../storage/runs.ts";
import { results } from "../storage/schema.ts";
import { requireRoom } from "../tenants/quotas.ts";

const MARKERS = "uploads/";
const ABANDONED_MS = 24 * 60 * 60 * 1000;
const SWEPT_AT_ONCE = 10;

/** Reserves a run's id, and clears away uploads that were left unfinished a day ago. */
export async function openUpload(env: Env): Promise<string> {
  await requireRoom(env);
  const { objects } = await env.BUCKET.list({ prefix: MARKERS, limit: SWEPT_AT_ONCE });
  for (const { key, uploaded } of objects) {
    if (Date.now() - uploaded.getTime() > ABANDONED_MS) await discardUpload(env, key.slice(MARKERS.length));
  }
  const id = newId("run");
  await env.BUCKET.put(MARKERS + id, "", { customMetadata: { tenant: tenantOf(env) } });
  return id;
}

export async function requireUpload(env: Env, id: string): Promise<void> {
  const marker = await env.BUCKET.head(MARKERS + id);
  if (marker && (marker.customMetadata?.tenant ?? ADMINISTRATOR) === tenantOf(env)) return;
  throw new Problem(404, "unknown_import", `No import "${id}" is under way. Begin one at POST /v1/imports.`, "id");
}

export async function closeUpload(env: Env, id: string): Promise<void> {
  await env.BUCKET.delete(MARKERS + id);
}

/** Deletes all that an upload has stored, unless it has become a run. */
export async function discardUpload(env: Env, id: string): Promise<void> {
  if (!(await tenantOfRun(env, id))) {
    await database(env).delete(results).where(eq(results.run_id, id));
    await deleteFolder(env, runFolder(id));
  }
  await closeUpload(env, id);
}
