import type { Controls } from "../../api/controls.ts";
import type { ThrottleSignal } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { callTrials } from "../trials/stubs.ts";
import { budgetMessage, LiveSpending } from "./budget.ts";
import { Lanes } from "./lanes.ts";
import type { RunState } from "./state.ts";

/** What a run knows of its model calls: how fast they may go and what they have cost. None of it is stored. */
export class Traffic {
  readonly lanes = new Lanes();
  readonly spending = new LiveSpending();
  readonly #env: Env;
  readonly #run: RunState;

  constructor(env: Env, run: RunState) {
    this.#env = env;
    this.#run = run;
  }

  /** The first pushback on a lane has every live trial ask before it calls that model. */
  async pushBack(lane: string, pushback: ThrottleSignal): Promise<void> {
    const { spec, roster } = this.#run;
    if (!this.lanes.push(lane, pushback, roster.size)) return;
    const begun = roster.live.filter((index) => roster.hasBegun(index));
    await callTrials(this.#env, spec.id, begun, (simulation) => simulation.pace(lane));
  }

  /** US dollars known to have been spent on the whole run. */
  async spent(): Promise<number> {
    const { spec, record, roster } = this.#run;
    await this.spending.recall(() =>
      callTrials(this.#env, spec.id, roster.live, async (simulation, index) =>
        this.note(index, await simulation.spent()),
      ),
    );
    return record.spent + this.spending.total;
  }

  /** Why the run may make no more calls under these controls, if its budget is spent. */
  async overdrawn({ max_cost }: Controls): Promise<string | undefined> {
    if (max_cost === null) return undefined;
    const spent = await this.spent();
    return spent >= max_cost ? budgetMessage(spent, max_cost) : undefined;
  }

  note(index: number, dollars: number): void {
    if (this.#run.roster.isLive(index)) this.spending.note(index, dollars);
  }
}
