import { eq } from "drizzle-orm";
import { ADMINISTRATOR } from "../../api/tenants.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { unseal } from "../platform/secrets.ts";
import { database } from "../storage/database.ts";
import { tenantOf } from "../storage/ownership.ts";
import { providerKeys, tenants } from "../storage/schema.ts";

/** What a provider key is sealed for, so that a row whose host is altered no longer opens. */
export const sealedFor = (tenant: string, name: string, origin: string): string => `${tenant}\n${name}\n${origin}`;

export function unknownTenant(name: string): Problem {
  return new Problem(404, "unknown_tenant", `There is no tenant "${name}". Its first key creates it.`, "tenant");
}

/** The bindings, narrowed to one tenant's rows, keys and rules. It reads nothing for the administrator. */
export async function actingFor(env: Env, name: string = ADMINISTRATOR): Promise<Env> {
  if (name === tenantOf(env)) return env;
  if (name === ADMINISTRATOR) return { ...env, tenant: undefined };
  const db = database(env);
  const [[tenant], stored] = await db.batch([
    db.select().from(tenants).where(eq(tenants.name, name)),
    db.select().from(providerKeys).where(eq(providerKeys.tenant, name)).orderBy(providerKeys.name),
  ]);
  if (!tenant) throw unknownTenant(name);
  // A key that no longer decrypts, as after a change of the deployment's secret, counts as missing.
  const opened = stored.map(({ name: keyName, origin, sealed }) =>
    unseal<string>(env, sealedFor(name, keyName, origin), sealed).then(
      (value) => [{ name: keyName, origin, value }],
      () => [],
    ),
  );
  return { ...env, tenant: { ...tenant, providerKeys: (await Promise.all(opened)).flat() } };
}
