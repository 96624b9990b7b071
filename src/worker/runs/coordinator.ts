import type { Role } from "../../models/ledger.ts";
import type { Assignment, Permit, ThrottleSignal } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { log } from "../platform/log.ts";
import { whyToPause } from "../tenants/quotas.ts";
import { callTrials } from "../trials/stubs.ts";
import { Checkpoint } from "./checkpoint.ts";
import { Dispatcher } from "./dispatcher.ts";
import { RunKeys } from "./keys.ts";
import { Lifecycle, type RunParts } from "./lifecycle.ts";
import { ResultWriter } from "./result-writer.ts";
import type { RunState } from "./state.ts";
import { Traffic } from "./traffic.ts";
import { STRIKES } from "./trial-table.ts";

const WATCH_MS = 15_000;
const STUMBLE_MS = 250;

/** Answers a run's trials, and starts again those that were lost. */
export class RunCoordinator {
  readonly run: RunState;
  readonly lifecycle: Lifecycle;
  readonly intake: ResultWriter;
  readonly #parts: RunParts;

  constructor(storage: DurableObjectStorage, env: Env, run: RunState) {
    const checkpoint = new Checkpoint(storage, run);
    const [keys, traffic] = [new RunKeys(storage.kv, env), new Traffic(env, run)];
    this.run = run;
    this.#parts = { env, run, checkpoint, keys, traffic, starter: new Dispatcher(env, run, checkpoint) };
    this.lifecycle = new Lifecycle(this.#parts);
    this.intake = new ResultWriter(this.#parts, this.lifecycle);
  }

  async begin(sealedKeys: string | null): Promise<void> {
    const { run, checkpoint, keys, starter } = this.#parts;
    checkpoint.begin();
    if (sealedKeys) keys.store(sealedKeys);
    const { id, tenant, settings } = run.spec;
    log.info("run.started", { run_id: id, tenant, domain: settings.domain, trials: run.standing().progress.total });
    await Promise.all([checkpoint.arm(), starter.admit()]);
  }

  /** A paused run is at rest once its calls in flight are stored, which a local command waits for before it exits. */
  async change(finished: number): Promise<void> {
    const { run, checkpoint } = this.#parts;
    const patience = Promise.withResolvers<void>();
    const timer = setTimeout(patience.resolve, WATCH_MS);
    if (run.isRunning && run.standing().progress.finished === finished)
      await Promise.race([patience.promise, checkpoint.next]);
    if (!run.isRunning) await Promise.race([patience.promise, this.#rest()]);
    clearTimeout(timer);
  }

  async #rest(): Promise<void> {
    const { env, run } = this.#parts;
    await this.lifecycle.inTurn(() => undefined);
    await callTrials(env, run.spec.id, run.roster.live, (simulation) => simulation.idle());
  }

  async assignment(index: number, steps: number): Promise<Assignment> {
    const { run, keys, checkpoint, traffic } = this.#parts;
    const secrets = await keys.open(run.spec.id);
    if (!run.roster.isLive(index)) return run.roster.isStranded(index) ? "wait" : "gone";
    if (!secrets)
      await this.lifecycle.pause(
        "keys",
        "Its keys no longer decrypt, as TAU_EDGE_SECRET has changed. Resume it with them.",
      );
    if (!secrets || !run.isRunning || run.roster.isParked(index)) return "wait";
    run.roster.checkIn(index, steps, Date.now());
    // A lost check-in costs only a needless start.
    checkpoint.saveSoon();
    return run.job(index, secrets, traffic.lanes.paced);
  }

  async permit(index: number, lane: string, spent: number): Promise<Permit> {
    const { run, traffic } = this.#parts;
    traffic.note(index, spent);
    const permit = run.isRunning ? await traffic.lanes.enter(lane) : "wait";
    const overdrawn = await traffic.overdrawn(run.record.controls);
    if (overdrawn) await this.lifecycle.pause("budget", overdrawn);
    return run.isRunning && run.roster.isLive(index) ? permit : "wait";
  }

  pushBack(lane: string, pushback: ThrottleSignal): Promise<void> {
    return this.#parts.traffic.pushBack(lane, pushback);
  }

  adapt(role: Role, adaptation: string): void {
    if (this.run.adapt(role, adaptation)) this.#parts.checkpoint.save();
  }

  async reportFailure(index: number, steps: number, cause: string): Promise<number | null> {
    const { roster } = this.run;
    roster.checkIn(index, steps, Date.now());
    const strikes = roster.strike(index, Date.now());
    this.#parts.checkpoint.save();
    if (strikes < STRIKES) return STUMBLE_MS * 2 ** strikes;
    await this.intake.giveUp(index, `The trial failed ${strikes} times in a row: ${cause}`);
    return null;
  }

  async wake(): Promise<void> {
    const { run, checkpoint, starter } = this.#parts;
    if (!run.isRunning) return this.lifecycle.settle();
    await Promise.all([checkpoint.arm(), starter.restart()]);
  }

  /** Starts again the trials that have not been heard from. */
  async sweep(): Promise<void> {
    const { run, checkpoint, starter } = this.#parts;
    await checkpoint.arm();
    if (!run.isRunning) return this.lifecycle.settle();
    if (run.spec.tenant && (await this.#isOverQuota(run.spec.tenant))) return;
    const overdue = run.roster.overdue(Date.now());
    if (overdue.length === 0 && !starter.isHeldBack) return;
    const lost = new Set(overdue.filter((index) => run.roster.strike(index, Date.now()) >= STRIKES));
    await starter.admit(overdue.filter((index) => !lost.has(index)));
    const cause = `The trial was lost ${STRIKES} times in a row.`;
    await Promise.all([...lost].map((index) => this.intake.giveUp(index, cause)));
  }

  /** A run's own budget is all that was left when it began, which the tenant's other runs may have spent since. */
  async #isOverQuota(tenant: string): Promise<boolean> {
    await this.lifecycle.book();
    const message = await whyToPause(this.#parts.env, tenant);
    if (message) await this.lifecycle.pause("quota", message);
    return message !== undefined;
  }

  async account(): Promise<void> {
    await this.lifecycle.inTurn(() => this.lifecycle.book());
  }
}
