import { DurableObject } from "cloudflare:workers";
import { STOPPED, type ToolOutcome } from "../../agents/mcp-queue.ts";
import { type Message, toFileMessage } from "../../core/messages.ts";
import { Halted } from "../../models/caller.ts";
import { runPort } from "../conversations/run-port.ts";
import type { TrialSpec } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { log } from "../platform/log.ts";
import { fill, snapshotOf } from "../storage/snapshots.ts";
import { actingFor } from "../tenants/tenancy.ts";
import { type Header, TrialLog } from "./log.ts";
import { TrialRunner } from "./runner.ts";

/** An alarm may run for 15 minutes. After this long, the next call is left to a fresh one. */
const SHIFT_MS = 4 * 60_000;

/** Work that is under way: that of one alarm, or of as many as a call takes. */
interface Duty {
  halt: AbortController;
  abandon: AbortController;
  over: PromiseWithResolvers<void>;
  /** Settles after `over`, and fails if the alarm is to be retried. */
  done?: Promise<void>;
  shift?: TrialRunner;
  /** Whether the trial starts again when this alarm ends. */
  again: boolean;
}

/** One trial. It plays the conversation inside its alarm, storing each step, and clears itself once reported. */
export class SimulationObject extends DurableObject<Env> {
  readonly #log = new TrialLog(this.ctx.storage);
  #duty: Duty | undefined;

  /** Idempotent, since the queue and the run's sweep may each ask more than once. */
  async start(runId: string, index: number): Promise<void> {
    if (this.#duty) this.#duty.again = true;
    else await this.#begin(runId, index);
  }

  /** Makes no more calls. The one in flight is stored when it returns, unless `forGood`, which clears the log. */
  async halt(forGood: boolean): Promise<void> {
    this.#duty?.halt.abort(new Halted());
    if (!forGood) return;
    this.#duty?.abandon.abort(new Halted());
    await this.ctx.storage.deleteAll();
  }

  /** Resolves once no call is in flight. */
  async idle(): Promise<void> {
    await this.#duty?.over.promise;
  }

  /** Resolves once the trial has stopped for good and has nothing left to write. */
  async erase(): Promise<void> {
    await this.halt(true);
    await this.idle();
  }

  snapshot(): string | null {
    return snapshotOf(this.ctx.storage.kv);
  }

  restore(entries: Map<string, unknown>): boolean {
    return fill(this.ctx.storage.kv, entries);
  }

  /** From now on, calls on this lane wait for the run's permit. */
  pace(lane: string): void {
    this.#duty?.shift?.gate.pace(lane);
  }

  /** US dollars. */
  spent(): number {
    return (this.#duty?.shift?.ledger ?? this.#log.totals.ledger)?.spent ?? 0;
  }

  /** The messages so far, as JSON text. */
  transcript(): string {
    const stored = (): Message[] =>
      this.#log.read().steps.flatMap((step) => ("turn" in step ? [step.turn, ...step.results] : []));
    return JSON.stringify((this.#duty?.shift?.messages ?? stored()).map(toFileMessage));
  }

  /** The tools of a team's own agent, as JSON text. `wait` and `gone` are as for an assignment. */
  agentTools(): string {
    return this.#duty?.shift?.ownAgent?.tools ?? (this.#log.header ? "wait" : "gone");
  }

  /** A call that it makes over MCP. */
  async agentCall(name: string, args: string): Promise<ToolOutcome> {
    return this.#duty?.shift?.ownAgent?.mcpCalls.call(name, args) ?? STOPPED;
  }

  override async alarm(): Promise<void> {
    const [{ header }, held] = [this.#log, this.#duty];
    if (!header || (held && !held.shift?.isCall) || this.env.TAU_EDGE_READ_ONLY) return;
    // Checking in tells the run that a call from an earlier alarm is not lost.
    if (held) await runPort(this.env, header.runId).assignment(header.index, 0);
    const duty = held ?? this.#takeDuty(header);
    const late = Promise.withResolvers<"late">();
    const timer = setTimeout(late.resolve, SHIFT_MS, "late");
    const first = await Promise.race([duty.over.promise, late.promise]).finally(() => clearTimeout(timer));
    if (first === "late") {
      // A call goes on in this object's memory, and the next alarm keeps the object awake for it.
      if (duty.shift?.isCall) return this.ctx.storage.setAlarm(Date.now());
      duty.again = true;
      duty.halt.abort(new Halted());
    }
    await duty.done;
  }

  #takeDuty(header: Header): Duty {
    const [halt, abandon] = [new AbortController(), new AbortController()];
    const duty: Duty = { halt, abandon, over: Promise.withResolvers(), again: false };
    this.#duty = duty;
    duty.done = this.#serve(header, duty);
    return duty;
  }

  async #serve(header: Header, duty: Duty): Promise<void> {
    const { signal } = duty.abandon;
    try {
      await this.#work(header, duty);
    } catch (error) {
      if (!(error instanceof Halted || signal.aborted)) await this.#stumble(header, error);
    } finally {
      this.#duty = undefined;
      duty.over.resolve();
    }
    if (duty.again && !signal.aborted) await this.#begin(header.runId, header.index);
  }

  async #begin(runId: string, index: number): Promise<void> {
    if (!this.#log.header) this.#log.begin(runId, index);
    await this.ctx.storage.setAlarm(Date.now());
  }

  async #work({ runId, index, startedAt }: Header, duty: Duty): Promise<void> {
    const job = await runPort(this.env, runId).assignment(index, this.#log.length);
    if (job === "wait") return;
    if (job !== "gone") {
      const env = await actingFor(this.env, (job as TrialSpec).tenant);
      duty.shift = new TrialRunner(env, job as TrialSpec, this.#log, {
        halt: duty.halt.signal,
        abandon: duty.abandon.signal,
      });
      await duty.shift.work(startedAt);
    }
    await this.ctx.storage.deleteAll();
  }

  /** The run counts failures, since this object's storage may be what fails. If this throws, the alarm is retried. */
  async #stumble({ runId, index }: Header, error: unknown): Promise<void> {
    log.error("trial.failed", { run_id: runId, index, error });
    const delay = await runPort(this.env, runId).reportFailure(index, this.#log.length, String(error));
    if (delay !== null) await this.ctx.storage.setAlarm(Date.now() + delay);
  }
}
