import { createHash } from "node:crypto";
import { eq } from "drizzle-orm";
import type { z } from "zod";
import type { Run, RunRequest } from "../../api/runs.ts";
import { splitRequest } from "../../api/settings/values.ts";
import { type Env, ownedName } from "../platform/env.ts";
import { newId } from "../platform/ids.ts";
import { Problem } from "../platform/problem.ts";
import { database } from "../storage/database.ts";
import { findRun } from "../storage/runs.ts";
import { idempotencyKeys } from "../storage/schema.ts";
import { planRun } from "./planner.ts";
import { createRun, requireRun, upToDate } from "./service.ts";

type Request = z.output<typeof RunRequest>;

function digestOf(request: Request): string {
  const { open: given } = splitRequest(request);
  // Stored digests count absent arguments as empty.
  const noArguments = { agent_llm_args: {}, user_llm_args: {}, judge_llm_args: {} };
  const open = { ...noArguments, ...given, agent_url: URL.parse(request.agent_url ?? "")?.origin };
  const text = JSON.stringify(open, (_, value: unknown) =>
    value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : (value ?? undefined),
  );
  return createHash("sha256").update(text).digest("hex");
}

/** Starts a run unless this key has started one. The id is settled first, so a repeat finishes what a crash left. */
export async function createRunOnce(env: Env, request: Request, given: string): Promise<Run> {
  const key = ownedName(env, given);
  const db = database(env);
  const fresh = { key, request: digestOf(request), run_id: newId("run") };
  const known = await db.select().from(idempotencyKeys).where(eq(idempotencyKeys.key, key)).get();
  // Planned before the key is taken, so that a refused request does not use it up.
  const plan = known ? undefined : await planRun(env, request);
  const taken =
    known ??
    (await db
      .insert(idempotencyKeys)
      .values(fresh)
      .onConflictDoUpdate({ target: idempotencyKeys.key, set: { key } })
      .returning()
      .get());
  if (taken.request !== fresh.request) {
    const detail = `This Idempotency-Key started ${taken.run_id} with another body. Use a new key for a new run.`;
    throw new Problem(422, "idempotency_key_reused", detail, "Idempotency-Key");
  }
  const stored = known && (await findRun(env, taken.run_id));
  const run = stored && (await upToDate(env, stored));
  if (run && run.status !== "queued") return run;
  await createRun(env, plan ?? (await planRun(env, request)), request.name ?? null, taken.run_id);
  return requireRun(env, taken.run_id);
}
