import type { CommandHeader } from "../../api/command.ts";
import { jobObject } from "../jobs/job-object.ts";
import { cellsOf } from "../jobs/store.ts";
import { endCommand, isOnHold, noteAsked } from "../platform/commands.ts";
import type { Env } from "../platform/env.ts";
import { controllerOf } from "../runs/kinds.ts";
import { activeRuns } from "../storage/runs.ts";

/** Has the unfinished runs that may go on start their trials again. Returns their ids. */
export async function wakeRuns(env: Env, following: string[] = []): Promise<string[]> {
  for (const id of following) {
    noteAsked(env, id);
    if (!id.startsWith("job_")) continue;
    for (const cell of await cellsOf(env, id)) noteAsked(env, cell.run_id);
    await jobObject(env, id).wake(id);
  }
  const runs = (await activeRuns(env)).filter(({ id }) => !isOnHold(env, id));
  await Promise.all(runs.map((run) => controllerOf(env, run).wake()));
  return runs.map(({ id }) => id);
}

/** Pauses the runs of a command that has ended while the local service goes on for another. */
export async function pauseRunsOf(env: Env, { pid }: CommandHeader): Promise<void> {
  const ids = endCommand(env, pid);
  if (ids.length === 0) return;
  const runs = (await activeRuns(env)).filter(({ id }) => ids.includes(id));
  await Promise.all(runs.map((run) => controllerOf(env, run).pause("requested", "Its command was interrupted.")));
}
