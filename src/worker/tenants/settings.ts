import { eq, gt } from "drizzle-orm";
import type { z } from "zod";
import type { Tenant, TenantChange, TenantList } from "../../api/tenants.ts";
import { suggestion } from "../../core/suggest.ts";
import { PROVIDERS } from "../../models/providers.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { database, page } from "../storage/database.ts";
import { tenants } from "../storage/schema.ts";
import { unknownTenant } from "./tenancy.ts";

export async function listTenants(
  env: Env,
  { limit, cursor }: { limit: number; cursor?: string },
): Promise<TenantList> {
  const query = database(env).select().from(tenants);
  const found = await query
    .where(cursor ? gt(tenants.name, cursor) : undefined)
    .orderBy(tenants.name)
    .limit(limit + 1);
  const { rows, next } = page(found, limit, ({ name }) => name);
  return { tenants: rows, next };
}

export async function requireTenant(env: Env, name: string): Promise<Tenant> {
  const tenant = await database(env).select().from(tenants).where(eq(tenants.name, name)).get();
  if (tenant) return tenant;
  throw unknownTenant(name);
}

function checkedGrants(grants: string[]): string[] {
  const known = Object.keys(PROVIDERS);
  const unknown = grants.find((name) => !known.includes(name));
  if (unknown === undefined) return [...new Set(grants)].sort();
  throw invalid("grants", `There is no provider "${unknown}". ${suggestion(unknown, known)}`);
}

export async function changeTenant(env: Env, name: string, change: z.output<typeof TenantChange>): Promise<Tenant> {
  const changed = {
    ...(change.quotas && { quotas: Object.fromEntries(Object.entries(change.quotas).filter(([, at]) => at !== null)) }),
    ...(change.grants && { grants: checkedGrants(change.grants) }),
  };
  await database(env)
    .update(tenants)
    .set({ name, ...changed })
    .where(eq(tenants.name, name));
  return requireTenant(env, name);
}
