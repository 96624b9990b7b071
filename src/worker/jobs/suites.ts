import { and, asc, eq, gt, type SQL } from "drizzle-orm";
import type { StoredSuite, SuiteDocument, SuiteFiles, SuiteList } from "../../api/suites.ts";
import { withoutSecrets } from "../../core/secrets.ts";
import type { Value } from "../../core/values/value.ts";
import { expandSuite, requestOf } from "../../suites/expand.ts";
import { nextRun } from "../../suites/schedule.ts";
import type { Env } from "../platform/env.ts";
import { invalid, Problem } from "../platform/problem.ts";
import { seal, unseal } from "../platform/secrets.ts";
import { database, page } from "../storage/database.ts";
import { ownedBy, tenantOf } from "../storage/ownership.ts";
import { suites } from "../storage/schema.ts";

/** A suite with the files that it names. */
export interface SuiteContent {
  suite: SuiteDocument;
  files: SuiteFiles;
}

const shown = {
  name: suites.name,
  suite: suites.document,
  updated_at: suites.updated_at,
  next_run_at: suites.next_run_at,
};

const named = (env: Env, name: string): SQL | undefined => and(ownedBy(env, suites.tenant), eq(suites.name, name));
const ownerOf = (env: Env, name: string): string => `suite\n${tenantOf(env)}\n${name}`;
const unknownSuite = (name: string): Problem =>
  new Problem(404, "unknown_suite", `There is no suite "${name}". "tau-edge suites push" stores one.`, "suite");

export async function saveSuite(env: Env, name: string, content: SuiteContent): Promise<StoredSuite> {
  const { name: own, cells, schedule } = expandSuite(content.suite);
  if (own !== name) throw invalid("suite.name", `The suite is called "${own}", and the address says "${name}".`);
  for (const cell of cells) requestOf(cell, content.files);
  const now = new Date();
  const row = {
    document: withoutSecrets(content.suite as Value) as SuiteDocument,
    sealed: await seal(env, ownerOf(env, name), content),
    schedule,
    next_run_at: schedule && nextRun(schedule, now).toISOString(),
    updated_at: now.toISOString(),
  };
  return database(env)
    .insert(suites)
    .values({ tenant: tenantOf(env), name, ...row })
    .onConflictDoUpdate({ target: [suites.tenant, suites.name], set: row })
    .returning(shown)
    .get();
}

export async function requireSuite(env: Env, name: string): Promise<StoredSuite> {
  const suite = await database(env).select(shown).from(suites).where(named(env, name)).get();
  if (!suite) throw unknownSuite(name);
  return suite;
}

/** A stored suite with its secrets. */
export async function openSuite(env: Env, name: string): Promise<SuiteContent> {
  const row = await database(env).select({ sealed: suites.sealed }).from(suites).where(named(env, name)).get();
  if (!row) throw unknownSuite(name);
  return unseal<SuiteContent>(env, ownerOf(env, name), row.sealed).catch(() => {
    throw new Problem(409, "suite_sealed", `"${name}" no longer decrypts, as TAU_EDGE_SECRET changed. Push it again.`);
  });
}

export async function listSuites(env: Env, limit: number, cursor = ""): Promise<SuiteList> {
  const found = await database(env)
    .select(shown)
    .from(suites)
    .where(and(ownedBy(env, suites.tenant), gt(suites.name, cursor)))
    .orderBy(asc(suites.name))
    .limit(limit + 1);
  const { rows, next } = page(found, limit, (suite) => suite.name);
  return { suites: rows, next };
}

export async function deleteSuite(env: Env, name: string): Promise<void> {
  await requireSuite(env, name);
  await database(env).delete(suites).where(named(env, name));
}
