import { type Claim, Halted, type RequestGate, type RequestPermit } from "../../models/caller.ts";
import { unlessAborted } from "../../models/retries.ts";
import type { Env } from "../platform/env.ts";
import { logFailure } from "../platform/log.ts";
import { Problem } from "../platform/problem.ts";
import { tenantOf } from "../storage/database.ts";
import { Budget, type BudgetRefusal, unpricedRefusal } from "./budget.ts";
import { overSpendQuota } from "./quotas.ts";
import { charge, exchangeShare, OUTSIDE_RUNS } from "./usage.ts";

function problemOf({ reason, message }: BudgetRefusal): Problem {
  return reason === "quota" ? overSpendQuota(message) : new Problem(409, "cost_unknown", message);
}

/**
 * The gate of work that has no run, such as an episode or a review. It keeps the work within its tenant's quota, and
 * charges the tenant. A refusal is a `Problem`. Call `flush` whenever the work comes to rest.
 */
export class QuotaGate implements RequestGate {
  readonly #env: Env;
  /** Its row in `usage`, which lasts until the next flush. */
  readonly #source: string;
  #budget: Budget | undefined;
  #spent = 0;
  #unpriced: string | undefined;

  /** `unpriced` names a model that has already answered this work at an unknown cost. */
  constructor(env: Env, unpriced?: string) {
    this.#env = env;
    this.#source = `${OUTSIDE_RUNS}${tenantOf(env)}:${crypto.randomUUID()}`;
    this.#unpriced = unpriced;
  }

  async permit(_endpointKey: string, signal: AbortSignal, claimOf: () => Claim): Promise<RequestPermit> {
    const id = crypto.randomUUID();
    const claim = this.#env.tenant?.quotas.spend === undefined ? undefined : claimOf();
    if (claim) await this.#reserve(id, claim, signal);
    return {
      throttle: async () => {},
      settle: (cost) => {
        this.#spent += cost ?? 0;
        if (cost === null) this.#unpriced ??= claim?.model;
        this.#budget?.settle([{ id, cost }]);
      },
    };
  }

  /** Charges what has been spent, and gives back the share of the quota. It does not reject. */
  async flush(): Promise<void> {
    const budget = this.#budget;
    await budget?.close();
    const spent = this.#spent;
    [this.#budget, this.#spent] = [undefined, 0];
    await charge(this.#env, spent, budget && this.#source).catch(logFailure("usage.not_charged"));
  }

  async #reserve(id: string, claim: Claim, signal: AbortSignal): Promise<void> {
    const unpriced = claim.hasPrice ? this.#unpriced : claim.model;
    if (unpriced) throw problemOf(unpricedRefusal(unpriced));
    const [env, tenant] = [this.#env, tenantOf(this.#env)];
    this.#budget ??= new Budget({
      spent: () => this.#spent,
      maxCost: () => null,
      exchange: (demand) => exchangeShare(env, { id: this.#source, tenant, trials: 0, spend: this.#spent }, demand),
    });
    const budget = this.#budget;
    const decision = await unlessAborted(signal, budget.reserve({ ...claim, id })).catch((error) => {
      budget.settle([{ id }]);
      throw error;
    });
    if (decision !== "granted") throw decision === "withdrawn" ? new Halted() : problemOf(decision);
  }
}
