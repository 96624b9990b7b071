import { sql } from "drizzle-orm";
import type { Report } from "../../api/report.ts";
import type { Env } from "../platform/env.ts";
import { database } from "../storage/database.ts";
import { results } from "../storage/schema.ts";

/** How much the callers of a run's scored calls spelled. Null if no call has a tally. */
export async function spellingOf(env: Env, runId: string): Promise<Report["spelling"]> {
  const [found] = await database(env).all<NonNullable<Report["spelling"]>>(sql`
    select count(*) as calls, count(*) filter (where spelling ->> 'spell_outs' > 0) as calls_with_spelling,
      total(spelling ->> 'spell_outs') as spell_outs, total(spelling ->> 'letters') as letters,
      total(spelling ->> 'restarts') as restarts
    from ${results} where run_id = ${runId} and reward is not null having count(spelling) > 0`);
  return found ?? null;
}
