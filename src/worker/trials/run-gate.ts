import { Halted, type RequestGate, type RequestPermit } from "../../models/caller.ts";
import type { CostLedger, Role } from "../../models/ledger.ts";
import { unlessAborted } from "../../models/retries.ts";
import { runPort } from "../conversations/run-port.ts";
import type { Permit, TrialSpec } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { logFailure } from "../platform/log.ts";

/** A trial's permits come from its Run object. With no budget and no rate limit, a request does not involve it. */
export class RunGate implements RequestGate {
  readonly #env: Env;
  readonly #spec: TrialSpec;
  readonly #ledger: CostLedger;
  readonly #paced: Set<string>;

  constructor(env: Env, spec: TrialSpec, ledger: CostLedger) {
    this.#env = env;
    this.#spec = spec;
    this.#ledger = ledger;
    this.#paced = new Set(spec.paced);
  }

  get #run(): ReturnType<typeof runPort> {
    return runPort(this.#env, this.#spec.runId);
  }

  /** From now on, requests to this endpoint wait for the run's permit. */
  pace(endpointKey: string): void {
    this.#paced.add(endpointKey);
  }

  async permit(endpointKey: string, signal: AbortSignal): Promise<RequestPermit> {
    const round = await this.#round(endpointKey, signal);
    return {
      throttle: async (throttle) => {
        this.pace(endpointKey);
        // If the run does not hear of it, the next refusal tells it again.
        await this.#run
          .throttle(endpointKey, { ...throttle, round })
          .catch(logFailure("trial.throttle_not_sent", { run_id: this.#spec.runId }));
      },
    };
  }

  async adapt(role: Role, adaptation: string): Promise<void> {
    await this.#run.adapt(role, adaptation);
  }

  async #round(endpointKey: string, signal: AbortSignal): Promise<number | null> {
    const { index, controls } = this.#spec;
    if (controls.max_cost === null && !this.#paced.has(endpointKey)) return null;
    const { spent, unpriced } = this.#ledger;
    const permit = await unlessAborted<Permit>(signal, this.#run.permit(index, endpointKey, { spent, unpriced }));
    if (permit === "wait") throw new Halted();
    if (permit.round === null) this.#paced.delete(endpointKey);
    return permit.round;
  }
}
