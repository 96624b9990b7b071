import type { Client, Job, Run } from "../../client/index.ts";
import { CliError, EXIT } from "../errors.ts";
import { warn } from "../output/log.ts";
import type { AgentProcess } from "./process.ts";

const FAILURES_SHOWN = 10;

/** Has `agent` answer the turns of these runs for as long as `work` takes. */
async function serving<T>(
  client: Client,
  runIds: string[],
  agent: AgentProcess,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const stop = new AbortController();
  const { signal } = stop;
  const shown = new Set<string>();
  const onError = (error: unknown): void => {
    if (shown.has(String(error)) || shown.size >= FAILURES_SHOWN) return;
    shown.add(String(error));
    warn(`The agent failed, and its turn is asked again: ${error}`);
  };
  for (const id of runIds)
    client.agents.serve(id, agent.answer, { signal, onError }).catch((error) => stop.abort(error));
  void agent.ended.then((fate) => {
    stop.abort(new CliError(`The agent ${fate}. No trial is scored for that.`, EXIT.incomplete));
  });
  try {
    return await work(signal);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    stop.abort();
  }
}

/** Has `agent` answer a run's turns until `wait` finds the run ended or paused. */
export function attend(
  client: Client,
  id: string,
  agent: AgentProcess,
  wait: (signal: AbortSignal) => Promise<Run>,
): Promise<Run> {
  return serving(client, [id], agent, async (signal) => {
    for (;;) {
      const run = await wait(signal);
      // As after this machine has slept. The agent is here, so the run need not wait for the next pull.
      if (run.pause_reason !== "agent_away") return run;
      await client.runs.resume(id);
    }
  });
}

/** Likewise for each run of a job whose turns are pulled. Its runs must have been started. */
export async function attendJob(
  client: Client,
  { id, cells }: Job,
  agent: AgentProcess,
  wait: (signal: AbortSignal) => Promise<Job>,
): Promise<Job> {
  const runsOf = (some: Job["cells"]): Promise<Run[]> => Promise.all(some.map((cell) => client.runs.get(cell.run_id)));
  const runs = await runsOf(cells.filter((cell) => cell.progress));
  const pulled = runs.flatMap((run) => (run.settings.agent_protocol === "pull" ? run.id : []));
  if (pulled.length === 0 && runs.length > 0) warn(`--agent is not used: no cell of ${id} has agent_protocol: pull.`);
  for (;;) {
    const job = await serving(client, pulled, agent, wait);
    const paused = await runsOf(job.cells.filter((cell) => cell.status === "paused"));
    // A pull may already have resumed a run that the job still has as paused.
    const isOnlyAway = paused.every((run) => run.status !== "paused" || run.pause_reason === "agent_away");
    if (job.status !== "paused" || !isOnlyAway) return job;
    await client.jobs.resume(id);
  }
}
