import { and, count, eq, inArray, type SQL, sql } from "drizzle-orm";
import { findDomain } from "../../../domains/index.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { database } from "../storage/database.ts";
import { ownedBy } from "../storage/ownership.ts";
import { packs, runs, sizes } from "../storage/schema.ts";
import { PART } from "../tenants/storage.ts";
import { requirePack } from "./catalog.ts";
import { deleteBlob } from "./store.ts";

/** The hashes of the parts of some packs. A part is stored once, however many packs of any tenant have it. */
async function partsOf(env: Env, where: SQL | undefined): Promise<Set<string>> {
  const rows = await database(env).all<{ sha256: string }>(sql`
    select distinct part.value ->> 'sha256' as sha256 from ${packs}, json_each(${packs.manifest}, '$.parts') part
    where ${where ?? sql`true`}`);
  return new Set(rows.map(({ sha256 }) => sha256));
}

/** A run needs its pack to be read, explained or regraded. */
async function requireNoRuns(env: Env, name: string): Promise<void> {
  const where = and(ownedBy(env, runs.tenant), sql`${runs.settings} ->> 'domain' = ${name}`);
  const found = await database(env).select({ count: count(), id: runs.id }).from(runs).where(where).get();
  if (!found?.count) return;
  const detail = `${name} still has runs (${found.count}), such as ${found.id}. Delete them first: "tau-edge runs delete".`;
  throw new Problem(409, "domain_in_use", detail, "name");
}

/** Removes every pack that the tenant has pushed under a name, and the parts that no other pack has. */
export async function deleteDomain(env: Env, name: string): Promise<void> {
  if (findDomain(name))
    throw new Problem(409, "domain_built_in", `${name} is built in. Only a pushed domain can be deleted.`, "name");
  const db = database(env);
  const named = and(ownedBy(env, packs.tenant), eq(packs.domain, name));
  const parts = await partsOf(env, named);
  if (parts.size === 0) await requirePack(env, name, 404);
  await requireNoRuns(env, name);
  await db.delete(packs).where(named);
  const [own, anyones] = await Promise.all([partsOf(env, ownedBy(env, packs.tenant)), partsOf(env, undefined)]);
  const freed = JSON.stringify([...parts].flatMap((sha256) => (own.has(sha256) ? [] : PART + sha256)));
  const isFreed = inArray(sizes.item, sql`(select value from json_each(${freed}))`);
  await db.delete(sizes).where(and(ownedBy(env, sizes.tenant), isFreed));
  for (const sha256 of parts) if (!anyones.has(sha256)) await deleteBlob(env, sha256);
}
