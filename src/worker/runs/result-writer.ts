import type { TrialResult } from "../../api/runs.ts";
import { log } from "../platform/log.ts";
import { saveResults } from "../storage/results.ts";
import { Batcher } from "./batcher.ts";
import { givenUp } from "./errored.ts";
import type { Lifecycle, RunParts } from "./lifecycle.ts";

/**
 * Each batch costs a write to D1, a queue message and a save of the run's state, which grows with its live trials.
 * So the more of those there are, the longer results gather. The last of a run wait for nothing.
 */
const GAP = { trialsAMillisecond: 4, longestMs: 250 };

interface Report {
  result: TrialResult;
  spent: number;
  stranded?: boolean;
}

/** Takes in a run's results, a batch at a time. */
export class ResultWriter {
  readonly #parts: RunParts;
  readonly #lifecycle: Lifecycle;
  readonly #reports: Batcher<Report>;

  constructor(parts: RunParts, lifecycle: Lifecycle) {
    this.#parts = parts;
    this.#lifecycle = lifecycle;
    this.#reports = new Batcher(
      (reports) => lifecycle.inTurn(() => this.#record(reports)),
      () => Math.min(Math.floor(parts.run.roster.size / GAP.trialsAMillisecond), GAP.longestMs),
    );
  }

  /** Resolves once the result is in D1. */
  report(result: TrialResult, spent: number): Promise<void> {
    return this.#reports.add({ result, spent });
  }

  /** Ends a trial as an error. If not even that can be stored, the fault is not the trial's. */
  async giveUp(index: number, cause: string): Promise<void> {
    const { env, run } = this.#parts;
    if (!run.roster.isLive(index) || !run.isRunning) return;
    try {
      const result = await givenUp(env, run, index, cause);
      await this.#reports.add({ result, spent: 0, stranded: true });
    } catch (error) {
      await this.#lifecycle.pause(
        "storage",
        `Its results cannot be stored. Resume it once storage works again. ${error}`,
      );
    }
  }

  async #record(reports: Report[]): Promise<void> {
    const { env, run, traffic, starter } = this.#parts;
    const fresh = reports.filter(({ result }) => run.roster.isLive(result.index));
    // The last of a trial's reports is the one that D1 keeps.
    const latest = [...new Map(fresh.map((report) => [report.result.index, report])).values()];
    if (latest.length === 0) return;
    const results = latest.map(({ result }) => result);
    await saveResults(env, run.spec.id, results);
    for (const { result, spent, stranded } of latest) {
      run.finish(result, spent);
      const { index, task_id, reward, detail } = result;
      if (reward === null) log.warn("trial.unscored", { run_id: run.spec.id, index, task_id, detail });
      if (stranded) run.roster.strand(index);
      traffic.spending.forget(index);
    }
    if (run.roster.isDone) return this.#lifecycle.stop({ status: "completed" });
    const error = results.findLast((result) => result.reward === null);
    if (!error || !run.isRunning || !run.errorsAreWidespread) return starter.admit();
    const message = `Many trials are failing, and will go on when it is resumed. The last: ${error.detail}`;
    await this.#lifecycle.stop({ status: "paused", reason: "errors", message });
  }
}
