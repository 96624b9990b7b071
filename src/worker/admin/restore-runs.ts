import { isOver, type Run } from "../../api/runs.ts";
import type { RunSpec } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { regradeObject } from "../regrades/regrade-object.ts";
import { controllerOf } from "../runs/kinds.ts";
import { runObject } from "../runs/run-object.ts";
import { RunState, type StoredRecord } from "../runs/state.ts";
import { eachResult } from "../storage/results.ts";
import { updateRun } from "../storage/runs.ts";
import { entriesOf } from "../storage/snapshots.ts";
import { simulationObject } from "../trials/stubs.ts";

const PAUSED = "It was under way when the backup was made. Resume it to go on.";
const LOST = "It was starting or ending when the backup was made, and has no state in it. Ask for it again.";

function requireEntries(snapshot: string): Map<string, unknown> {
  const entries = entriesOf(snapshot);
  if (!entries) throw invalid("state", "state must be as GET /v1/backup/runs/{id} gave it.");
  return entries;
}

/** A backup reads a run's results after its state, so they may have moved on. The results are what counts. */
async function reconcile(env: Env, run: RunState): Promise<void> {
  const { record, trials } = run;
  await run.rebuild(eachResult(env, run.spec.id));
  if (trials.isDone) run.setStatus({ status: "completed" }, new Date());
  else
    run.setStatus(
      { status: "paused", reason: record.pauseReason ?? "restored", message: record.message ?? PAUSED },
      new Date(),
    );
}

/** Gives a run, whose rows are restored, its object. It never comes back running, so a restore spends nothing. */
export async function restoreRun(env: Env, run: Run, snapshot: string | null): Promise<boolean> {
  const lacksObject = async () => !isOver(run.status) && !(await controllerOf(env, run).progress());
  if (snapshot === null) {
    const isLost = await lacksObject();
    if (isLost) await updateRun(env, run.id, [run.status], { status: "failed", message: LOST });
    return isLost;
  }
  const entries = requireEntries(snapshot);
  const spec = entries.get("spec") as RunSpec | undefined;
  if (spec?.id !== run.id) throw invalid("state", `That is not the state of ${run.id}.`);
  if (run.kind === "regraded") {
    if (!(await lacksObject())) return false;
    await updateRun(env, run.id, ["running"], { status: "paused", pause_reason: "restored", message: PAUSED });
    return regradeObject(env, run.id).restore(entries);
  }
  const state = new RunState(spec, entries.get("state") as StoredRecord);
  if (!isOver(state.record.status)) await reconcile(env, state);
  if (isOver(state.record.status)) entries.delete("secrets");
  return runObject(env, run.id).restore(entries.set("state", state.record));
}

/** Gives an unfinished trial its steps so far. One that has its result needs none. */
export async function restoreTrial(env: Env, runId: string, index: number, snapshot: string | null): Promise<boolean> {
  const entries = snapshot === null ? undefined : requireEntries(snapshot);
  if (!entries || !(await runObject(env, runId).trialsWithSteps()).includes(index)) return false;
  return simulationObject(env, runId, index).restore(entries);
}
