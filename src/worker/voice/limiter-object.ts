import { DurableObject } from "cloudflare:workers";
import pLimit, { type LimitFunction } from "p-limit";
import type { Env } from "../platform/env.ts";

/** The queue for one speech model of one account, which all of its calls and runs share. It stores nothing. */
export class SpeechLimiterObject extends DurableObject<Env> {
  #limit: LimitFunction | undefined;

  /**
   * Calls `hold` back once fewer requests are in flight than the limit: `assumed`, until a `hold` resolves to the one that
   * the service states. If a trial dies, its callback rejects, so a slot needs no lease.
   */
  async withSlot(assumed: number, hold: () => Promise<number | undefined>): Promise<void> {
    this.#limit ??= pLimit(assumed);
    const limit = this.#limit;
    await limit(async () => {
      const stated = await hold();
      if (stated !== undefined) limit.concurrency = stated;
    });
  }
}
