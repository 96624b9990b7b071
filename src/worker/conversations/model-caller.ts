import type { Prompt, Reply } from "../../core/participant.ts";
import { callModel, type Exchange, type RateLimits } from "../../models/call.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import { ModelError } from "../../models/errors.ts";
import { DEFAULT_RETRIES, withRetries } from "../../models/model.ts";
import type { Env } from "../platform/env.ts";
import { logFailure } from "../platform/log.ts";
import { CallLog } from "../storage/calls.ts";
import { addOverhead, type CostLedger, noteDeparture } from "./ledger.ts";
import type { Role } from "./roles.ts";
import { runPort } from "./run-port.ts";
import type { Permit, ThrottleSignal, TrialSpec } from "./spec.ts";

/** The trial is to stop where it is, and go on at its next start. */
export class Halted extends Error {}

export interface Signals {
  /** Ends waits and bars new calls. A call in flight is paid for, so it goes on. */
  halt: AbortSignal;
  /** Ends a call in flight too. */
  abandon: AbortSignal;
}

/** For how long the headers say that nothing is left. */
function exhaustedMs({ requests, tokens }: RateLimits): number {
  return Math.max(
    ...[requests, tokens].map((allowance) => (allowance?.remaining === 0 ? (allowance.resetMs ?? 0) : 0)),
  );
}

function unless<T>(signal: AbortSignal, promise: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal.reason);
    signal.addEventListener("abort", stop, { once: true });
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

/** A trial's line to its models. While nothing is limited, a call involves neither the Run object nor storage. */
export class ModelCaller {
  readonly calls: CallLog | undefined;
  readonly #env: Env;
  readonly #job: TrialSpec;
  readonly #meter: CostLedger;
  readonly #signals: Signals;
  readonly #paced: Set<string>;

  constructor(env: Env, job: TrialSpec, meter: CostLedger, signals: Signals) {
    this.calls = job.controls.verbose_logs
      ? new CallLog(env, job.runId, job.index, job.controls.llm_log_mode)
      : undefined;
    this.#env = env;
    this.#job = job;
    this.#meter = meter;
    this.#signals = signals;
    this.#paced = new Set(job.paced);
  }

  get #run(): ReturnType<typeof runPort> {
    return runPort(this.#env, this.#job.runId);
  }

  pace(lane: string): void {
    this.#paced.add(lane);
  }

  call(role: Role, endpoint: Endpoint, prompt: Prompt): Promise<Reply> {
    const lane = `${endpoint.baseUrl} ${endpoint.model}`;
    return this.persist(role, lane, (onLimits) => this.#attempt(role, endpoint, prompt, onLimits), endpoint.retries);
  }

  /** Makes attempts on a lane, each with its permit, until one gives a reply or the retries are spent. */
  persist(
    role: Role,
    lane: string,
    make: (onLimits: (limits: RateLimits) => void) => Promise<Reply>,
    retries?: number | null,
  ): Promise<Reply> {
    const { controls, adaptations } = this.#job;
    let round: number | null = null;
    const attempt = async (): Promise<Reply> => {
      round = await this.#permit(lane);
      return make((limits) => {
        const waitMs = exhaustedMs(limits);
        if (waitMs > 0) void this.#pushBack(lane, { cause: "spent", round, waitMs });
      });
    };
    return withRetries(attempt, {
      retries: controls.max_retries ?? retries ?? DEFAULT_RETRIES,
      delayMs: controls.retry_delay * 1000,
      tries: this.#meter,
      signal: this.#signals.halt,
      adapt: async (adaptation) => {
        adaptations[role] = [...(adaptations[role] ?? []), adaptation];
        await this.#run.adapt(role, adaptation);
      },
      onFailure: async ({ rateLimited, retryAfterMs = 0 }, failures) => {
        // One failure on its own says nothing about the provider.
        if (!rateLimited && retryAfterMs === 0 && failures === 1) return;
        await this.#pushBack(lane, { cause: rateLimited ? "limited" : "failing", round, waitMs: retryAfterMs });
      },
    });
  }

  async #attempt(
    role: Role,
    endpoint: Endpoint,
    prompt: Prompt,
    onLimits: (limits: RateLimits) => void,
  ): Promise<Reply> {
    const { calls } = this;
    try {
      const reply = await callModel(endpoint, prompt, {
        signal: this.#signals.abandon,
        adaptations: this.#job.adaptations[role],
        onExchange: calls && ((exchange: Exchange) => calls.add(role, exchange)),
        onLimits,
        likeReference: this.#job.settings.like_reference,
        onDeparture: (departure) => noteDeparture(this.#meter, role, departure),
      });
      this.#meter.spent += reply.cost ?? 0;
      return reply;
    } catch (error) {
      if (error instanceof ModelError && error.cost) {
        this.#meter.spent += error.cost;
        addOverhead(this.#meter, role, error.cost);
      }
      throw error;
    }
  }

  /** Waits for this call's turn, and returns its round. */
  async #permit(lane: string): Promise<number | null> {
    const { halt } = this.#signals;
    const { index, controls } = this.#job;
    halt.throwIfAborted();
    if (controls.max_cost === null && !this.#paced.has(lane)) return null;
    const permit = await unless<Permit>(halt, this.#run.permit(index, lane, this.#meter.spent));
    if (permit === "wait") throw new Halted();
    if (permit.round === null) this.#paced.delete(lane);
    return permit.round;
  }

  /** If the run does not hear of it, the next refusal tells it again. */
  async #pushBack(lane: string, pushback: ThrottleSignal): Promise<void> {
    this.pace(lane);
    await this.#run.pushBack(lane, pushback).catch(logFailure("trial.push_back_lost", { run_id: this.#job.runId }));
  }
}
