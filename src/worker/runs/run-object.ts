import { DurableObject } from "cloudflare:workers";
import type { RunSnapshot } from "../../api/backup.ts";
import type { Controls } from "../../api/controls.ts";
import type { PauseReason, TrialResult } from "../../api/runs.ts";
import type { Tally } from "../../core/statistics/pass-k.ts";
import type { Role } from "../../models/ledger.ts";
import type { RunPort } from "../conversations/run-port.ts";
import type { Assignment, Permit, RunSpec, ThrottleSignal } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { stubOf } from "../platform/env.ts";
import type { Standing } from "../storage/runs.ts";
import { fill, snapshotOf } from "../storage/snapshots.ts";
import { callTrials } from "../trials/stubs.ts";
import { RunCoordinator } from "./coordinator.ts";
import type { KeyHolder } from "./keys.ts";
import type { ResumeRefusal, Resumption } from "./lifecycle.ts";
import { RunState, type StoredRecord } from "./state.ts";

/** One run, as the API, the queue and its trials reach it. Every method may be called twice. */
export class RunObject extends DurableObject<Env> implements RunPort {
  #conductor = this.#load();

  #load(): RunCoordinator | undefined {
    const { kv } = this.ctx.storage;
    const [spec, stored] = [kv.get<RunSpec>("spec"), kv.get<StoredRecord>("state")];
    return spec && stored && new RunCoordinator(this.ctx.storage, this.env, new RunState(spec, stored));
  }

  async start(
    spec: RunSpec,
    first: { controls: Controls; keyed: KeyHolder[] },
    sealedKeys: string | null,
  ): Promise<void> {
    if (this.#conductor) return;
    this.#conductor = new RunCoordinator(this.ctx.storage, this.env, new RunState(spec, first));
    await this.#conductor.begin(sealedKeys);
  }

  standing(): Standing | undefined {
    return this.#conductor?.run.standing();
  }

  /** The standing, once it has moved on from `finished` trials or the run has come to rest, or after a while. */
  async watch(finished: number): Promise<Standing | undefined> {
    await this.#conductor?.change(finished);
    return this.standing();
  }

  /** The scored trials of each task. */
  tallies(): Tally[] | undefined {
    return this.#conductor?.run.record.score.tasks.map(([passed, trials]) => ({ passed, trials }));
  }

  isLive(index: number): boolean {
    return this.#conductor?.run.roster.isLive(index) ?? false;
  }

  liveTrials(): number[] {
    return this.#conductor?.run.roster.live ?? [];
  }

  async pause(reason: PauseReason, message: string): Promise<void> {
    await this.#conductor?.lifecycle.pause(reason, message);
  }

  async resume(resumption: Resumption): Promise<ResumeRefusal | undefined> {
    return this.#conductor ? this.#conductor.lifecycle.resume(resumption) : { cause: "over" };
  }

  async cancel(): Promise<void> {
    await this.#conductor?.lifecycle.cancel();
  }

  /** Books what the run has used so far. */
  async account(): Promise<void> {
    await this.#conductor?.account();
  }

  /** Starts every live trial again. One that is already going takes no notice. */
  async wake(): Promise<void> {
    await this.#conductor?.wake();
  }

  /** Stops the run, and clears its trials' objects and then this one. After that nothing of the run writes any more. */
  async erase(): Promise<void> {
    const conductor = this.#conductor;
    if (conductor) {
      const { spec, record, roster } = conductor.run;
      const before = roster.withSteps;
      await conductor.lifecycle.cancel();
      const trials = [...new Set([...before, ...roster.withSteps, ...record.dropped])];
      const [failed] = await callTrials(this.env, spec.id, trials, (simulation) => simulation.erase());
      if (failed) throw failed.cause;
    }
    this.#conductor = undefined;
    await this.ctx.storage.deleteAll();
  }

  trialsWithSteps(): number[] {
    return this.#conductor?.run.roster.withSteps ?? [];
  }

  snapshot(): RunSnapshot {
    return { state: snapshotOf(this.ctx.storage.kv), trials: this.trialsWithSteps() };
  }

  /** Takes the state of a run that is not running, and brings D1 into line with it. Returns whether it was new. */
  async restore(entries: Map<string, unknown>): Promise<boolean> {
    if (!fill(this.ctx.storage.kv, entries)) return false;
    this.#conductor = this.#load();
    await this.wake();
    return true;
  }

  override async alarm(): Promise<void> {
    if (!this.env.TAU_EDGE_READ_ONLY) await this.#conductor?.sweep();
  }

  /** A trial checks in with the number of steps that it has stored. */
  async assignment(index: number, steps = 0): Promise<Assignment> {
    return this.#conductor?.assignment(index, steps) ?? "gone";
  }

  /** Asked before a call only while the run has a budget or the call's lane is paced. */
  async permit(index: number, lane: string, spent: number): Promise<Permit> {
    return this.#conductor?.permit(index, lane, spent) ?? "wait";
  }

  async pushBack(lane: string, pushback: ThrottleSignal): Promise<void> {
    await this.#conductor?.pushBack(lane, pushback);
  }

  adapt(role: Role, adaptation: string): void {
    this.#conductor?.adapt(role, adaptation);
  }

  /** Resolves once the result is in D1, after which the Simulation may forget the trial. */
  async report(result: TrialResult, spent = 0): Promise<void> {
    await this.#conductor?.intake.report(result, spent);
  }

  /** A trial's storage has failed. Returns in how many milliseconds it is to try again, or null if it is not to. */
  async reportFailure(index: number, steps: number, cause: string): Promise<number | null> {
    return (await this.#conductor?.reportFailure(index, steps, cause)) ?? null;
  }

  async neverStarted(index: number, cause: string): Promise<void> {
    if (this.#conductor?.run.roster.hasBegun(index)) return;
    await this.#conductor?.intake.giveUp(index, `The trial could not be started: ${cause}`);
  }
}

export function runObject(env: Env, runId: string): DurableObjectStub<RunObject> {
  return stubOf(env.RUNS, runId);
}
