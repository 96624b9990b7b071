import pLimit, { type LimitFunction } from "p-limit";
import type { Controls } from "../../api/controls.ts";
import { isOver, type PauseReason, type RunStatus } from "../../api/runs.ts";
import type { RunSecrets } from "../conversations/roles.ts";
import type { Env } from "../platform/env.ts";
import { Topic } from "../platform/events.ts";
import { log, logFailure } from "../platform/log.ts";
import { deleteResults } from "../storage/results.ts";
import { updateRun } from "../storage/runs.ts";
import { book } from "../tenants/usage.ts";
import { callTrials } from "../trials/stubs.ts";
import type { Checkpoint } from "./checkpoint.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { partErrored } from "./errored.ts";
import { type KeyHolder, keyedRoles, type RunKeys, sealKeys } from "./keys.ts";
import type { RunState, StatusChange } from "./state.ts";
import type { Traffic } from "./traffic.ts";

/** A run that has finished or paused. `stop` counts its changes of status, and is the same in a repeated event. */
export interface RunStopped {
  id: string;
  tenant?: string | undefined;
  stop: number;
}

/** Published once D1 has the new status. */
export const runStopped: Topic<RunStopped> = new Topic();

/** A completed run can go on with its errored trials. Nothing follows a cancel or a failure. */
const RESUMABLE: RunStatus[] = ["queued", "running", "paused", "completed"];

export interface Resumption {
  controls: Controls;
  secrets: RunSecrets;
}

export type ResumeRefusal =
  { cause: "over" } | { cause: "budget"; message: string } | { cause: "key"; role: KeyHolder };

/** The parts that a Run object is made of. */
export interface RunParts {
  env: Env;
  run: RunState;
  checkpoint: Checkpoint;
  keys: RunKeys;
  traffic: Traffic;
  starter: Dispatcher;
}

/** Changes a run's status, and brings its trials and D1 into line. `stop` and `book` need the caller to have the turn. */
export class Lifecycle {
  /** Whatever changes the status or writes to D1 takes its turn, so that no result slips in behind a cancel. */
  readonly inTurn: LimitFunction = pLimit(1);
  readonly #parts: RunParts;

  constructor(parts: RunParts) {
    this.#parts = parts;
  }

  pause(reason: PauseReason, message: string): Promise<void> {
    return this.inTurn(() =>
      this.#parts.run.isRunning ? this.stop({ status: "paused", reason, message }) : undefined,
    );
  }

  cancel(): Promise<void> {
    return this.inTurn(() => (isOver(this.#parts.run.record.status) ? undefined : this.stop({ status: "cancelled" })));
  }

  /** Goes on with every trial that has no score, the errored ones too. */
  resume(resumption: Resumption): Promise<ResumeRefusal | undefined> {
    return this.inTurn(() => this.#resume(resumption));
  }

  /** Brings the trials and D1 into line with a run that has stopped. Until that succeeds, the sweep keeps trying. */
  settle(): Promise<void> {
    return this.inTurn(() => this.#settle());
  }

  async stop(change: StatusChange): Promise<void> {
    const { run, keys, traffic, checkpoint, starter } = this.#parts;
    run.setStatus(change, new Date());
    const { status, pauseReason: reason, message } = run.record;
    log.info(`run.${status}`, { run_id: run.spec.id, reason, message, ...run.standing().progress });
    if (isOver(status)) keys.store(null);
    traffic.lanes.close();
    starter.stop();
    checkpoint.save();
    await Promise.all([checkpoint.arm(), this.#halt(run.roster.live, false)]);
    await this.#settle().catch(logFailure("run.not_settled", { run_id: run.spec.id }));
  }

  /** Records what the run has used so far. */
  book(): Promise<void> {
    const { env, run, traffic } = this.#parts;
    const { spec, record } = run;
    const [trials, spend] = [run.standing().progress.finished, record.spent + traffic.spending.total];
    return book(env, { id: spec.id, tenant: spec.tenant, status: record.status, trials, spend });
  }

  async #resume({ controls, secrets: fresh }: Resumption): Promise<ResumeRefusal | undefined> {
    const { env, run, keys, traffic, checkpoint, starter } = this.#parts;
    const { spec, record, roster } = run;
    const { unscored } = run.standing().progress;
    if (record.status === "completed" && unscored === 0) return undefined;
    if (record.status === "cancelled" || record.status === "failed") return { cause: "over" };
    const secrets = await keys.merged(spec.id, fresh);
    const keyed = keyedRoles(secrets);
    const role = record.keyed.find((needed) => !keyed.includes(needed));
    if (role) return { cause: "key", role };
    traffic.spending.expire();
    const overdrawn = await traffic.overdrawn(controls);
    if (overdrawn && !run.isRunning) return { cause: "budget", message: overdrawn };

    const sealed = await sealKeys(env, spec.id, secrets);
    const parted = unscored > 0 ? await partErrored(env, run) : undefined;
    // D1 first, since readers ask this object only about a run that D1 says is not over.
    const running = { status: "running", pause_reason: null, message: null, finished_at: null } as const;
    await checkpoint.arm();
    if (!(await updateRun(env, spec.id, RESUMABLE, running))) return { cause: "over" };
    // Trials that are going keep the keys and controls of their job until they ask for it again.
    if (run.isRunning) await this.#halt(roster.live, false);
    keys.store(sealed);
    Object.assign(record, { controls, keyed, score: parted?.score ?? record.score });
    for (const index of parted?.errored ?? []) roster.requeue(index);
    run.setStatus({ status: "running" }, new Date());
    log.info("run.resumed", { run_id: spec.id });
    await starter.restart();
    return undefined;
  }

  async #settle(): Promise<void> {
    const { env, run, checkpoint } = this.#parts;
    const { spec, record, isRunning } = run;
    if (isRunning) return;
    const failed = await this.#halt(record.dropped, true);
    await deleteResults(env, spec.id, record.dropped);
    await this.book();
    await updateRun(env, spec.id, [...RESUMABLE, record.status], run.standing());
    await runStopped.publish(env, { id: spec.id, tenant: spec.tenant, stop: record.changes });
    if (record.dropped.length > 0) {
      record.dropped = failed;
      checkpoint.save();
    }
    if (failed.length === 0) await checkpoint.disarm();
  }

  /** Returns the trials that could not be reached. */
  async #halt(trials: number[], forGood: boolean): Promise<number[]> {
    const { env, run } = this.#parts;
    const failed = await callTrials(env, run.spec.id, trials, (simulation) => simulation.halt(forGood));
    return failed.map(({ index }) => index);
  }
}
