import { and, desc, eq, max, sql } from "drizzle-orm";
import type { Manifest } from "../../packs/format.ts";
import type { Pack } from "../../packs/pack.ts";
import type { Env } from "../platform/env.ts";
import { database } from "../storage/database.ts";
import { ownedBy } from "../storage/ownership.ts";
import { packs } from "../storage/schema.ts";
import { openPack } from "./store.ts";

const isPushed = sql`json_extract(${packs.manifest}, '$.pushed') is not null`;

/** The tenant's latest push under a name. Unlike an official pack, the administrator's serves nobody else. */
export async function pushedPack(env: Env, name: string): Promise<Pack | undefined> {
  const row = await database(env)
    .select({ hash: packs.hash })
    .from(packs)
    .where(and(eq(packs.domain, name), ownedBy(env, packs.tenant), isPushed))
    .orderBy(desc(packs.imported_at))
    .get();
  return row && openPack(env, row.hash);
}

/** The latest pack of each domain that the tenant has pushed, by name. */
export function pushedManifests(env: Env): Promise<{ hash: string; manifest: Manifest }[]> {
  // Beside max(), SQLite takes the other columns from the row that has it.
  return database(env)
    .select({ hash: packs.hash, manifest: packs.manifest, latest: max(packs.imported_at) })
    .from(packs)
    .where(and(ownedBy(env, packs.tenant), isPushed))
    .groupBy(packs.domain)
    .orderBy(packs.domain);
}
