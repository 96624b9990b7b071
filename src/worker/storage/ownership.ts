import { eq, type SQL } from "drizzle-orm";
import type { SQLiteColumn } from "drizzle-orm/sqlite-core";
import { ADMINISTRATOR } from "../../api/tenants.ts";
import type { Env } from "../platform/env.ts";

export function tenantOf(env: Env): string {
  return env.tenant?.name ?? ADMINISTRATOR;
}

/** The rows that are the tenant's own. For lists, where even the administrator sees only its own. */
export function ownedBy(env: Env, column: SQLiteColumn): SQL {
  return eq(column, tenantOf(env));
}

/** The rows that may be reached by their id: the tenant's own, or for the administrator any. */
export function reachableBy(env: Env, column: SQLiteColumn): SQL | undefined {
  return env.tenant && ownedBy(env, column);
}
