import type { TrialQuery, TrialResult } from "../../api/runs.ts";
import type { Client, Run } from "../../client/index.ts";
import { allItems } from "../../client/transport.ts";
import { suggestion } from "../../core/suggest.ts";
import { CliError, EXIT } from "../errors.ts";
import { commandLine } from "../output/text.ts";

/** The run that an argument names: an id, or `latest`. */
export async function findRun(client: Client, name: string): Promise<Run> {
  if (name !== "latest") return client.runs.get(name);
  const [latest] = (await client.runs.list({ limit: 1 })).runs;
  if (!latest) throw new CliError(noRunsYet(), EXIT.usage);
  return latest;
}

/** What to say when there is nothing to show. */
export function noRunsYet(): string {
  return `There are no runs yet. Make one with: ${commandLine("demo")}`;
}

/** All of a run's finished trials that the query chooses. */
export function trialsOf(client: Client, runId: string, query: TrialQuery = {}): Promise<TrialResult[]> {
  return allItems("simulations", (cursor) => client.simulations.list(runId, { ...query, cursor, limit: 1000 }));
}

/** The flags that choose among a run's trials. */
export interface TrialChoice {
  task?: string;
  trial?: number;
  onlyShowFailed?: boolean;
  onlyShowAllFailed?: boolean;
}

/** The finished trials that a command's flags name, by task and then by trial. */
export async function selectTrials(client: Client, run: Run, flags: TrialChoice): Promise<TrialResult[]> {
  const list = (query: TrialQuery) => trialsOf(client, run.id, query);
  const show = flags.onlyShowAllFailed ? "all_failed" : flags.onlyShowFailed ? "failed" : "all";
  const trials = await list({ show, task_id: flags.task });
  if (trials.length === 0 && flags.task !== undefined) {
    const known = [...new Set((await list({})).map((trial) => trial.task_id))];
    if (!known.includes(flags.task)) {
      const cause = `${run.id} has no finished trial of a task "${flags.task}".`;
      throw new CliError(`${cause} ${suggestion(flags.task, known)}`, EXIT.usage);
    }
  }
  return trials
    .filter(({ trial }) => flags.trial === undefined || trial === flags.trial)
    .sort((a, b) => a.task_id.localeCompare(b.task_id, "en", { numeric: true }) || a.trial - b.trial);
}
