import { LIMITS } from "../../api/limits.ts";
import type { Client, Run } from "../../client/index.ts";
import { warn } from "../output/log.ts";
import { warningsOf } from "../output/score.ts";
import { count } from "../output/text.ts";

const CAUSES_SHOWN = 5;

/** Why a run's unscored trials have no score, in the words of whatever failed. The commonest cause comes first. */
export async function unscoredCauses(client: Client, { id, progress }: Run): Promise<string[]> {
  if (progress.unscored === 0) return [];
  const { simulations } = await client.simulations.list(id, { show: "unscored", limit: LIMITS.pageSize });
  const causes = [...Map.groupBy(simulations, ({ detail }) => detail)]
    .filter(([detail]) => detail)
    .sort(([, a], [, b]) => b.length - a.length);
  const lines = causes.slice(0, CAUSES_SHOWN).map(([detail, trials]) => {
    const example = `${trials.length > 1 ? "such as " : ""}task ${trials[0]?.task_id}`;
    return `${count(trials.length, "unscored trial")} (${example}): ${detail}`;
  });
  const rest = causes.length - lines.length;
  return rest > 0 ? [...lines, `And ${count(rest, "other message")}, which explain --task shows.`] : lines;
}

/** All that must be said about a run's score, one sentence each. */
export async function warningsFor(client: Client, run: Run): Promise<string[]> {
  return warningsOf(run, await unscoredCauses(client, run));
}

export async function warnAbout(client: Client, run: Run): Promise<void> {
  for (const warning of await warningsFor(client, run)) warn(warning);
}
