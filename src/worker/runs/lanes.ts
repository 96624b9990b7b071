import type { Permit, ThrottleSignal } from "../conversations/spec.ts";
import { RateLimiter } from "./rate-limiter.ts";

interface Lane {
  pace: RateLimiter;
  waiting: ((permit: Permit) => void)[];
  timer?: ReturnType<typeof setTimeout>;
}

/** The lines of calls that wait for a run's models. A model has one only while its provider pushes back. */
export class Lanes {
  readonly #lanes = new Map<string, Lane>();

  get paced(): string[] {
    return [...this.#lanes.keys()];
  }

  /** Returns whether this begins the lane's pacing. */
  push(name: string, pushback: ThrottleSignal, live: number): boolean {
    const known = this.#lanes.get(name);
    const lane = known ?? { pace: new RateLimiter(Date.now(), live), waiting: [] };
    this.#lanes.set(name, lane);
    lane.pace.push(pushback, Date.now());
    return !known;
  }

  /** Resolves when it is this call's turn. First come, first served. */
  async enter(name: string): Promise<Permit> {
    const lane = this.#lanes.get(name);
    if (!lane || (lane.waiting.length === 0 && lane.pace.isCalm(Date.now()))) {
      this.#lanes.delete(name);
      return { round: null };
    }
    return new Promise((resolve) => {
      if (lane.waiting.push(resolve) === 1) this.#serve(lane);
    });
  }

  /** Sends away every call that waits. */
  close(): void {
    for (const { waiting, timer } of this.#lanes.values()) {
      if (timer !== undefined) clearTimeout(timer);
      for (const answer of waiting.splice(0)) answer("wait");
    }
    this.#lanes.clear();
  }

  #serve(lane: Lane): void {
    while (lane.waiting.length > 0) {
      const turn = lane.pace.take(Date.now());
      if ("waitMs" in turn) {
        lane.timer = setTimeout(() => this.#serve(lane), Math.ceil(turn.waitMs));
        return;
      }
      lane.waiting.shift()?.(turn);
    }
  }
}
