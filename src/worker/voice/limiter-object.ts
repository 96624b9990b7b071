import { DurableObject } from "cloudflare:workers";
import pLimit, { type LimitFunction } from "p-limit";
import { ModelError } from "../../models/errors.ts";
import { sha256 } from "../../packs/format.ts";
import type { Limiter } from "../../voice/speech/request.ts";
import { type Env, ownedName, stubOf } from "../platform/env.ts";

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

/** Keeps a tenant's speech requests within each service's limit, over all of its runs. */
export function speechLimiter(env: Env): Limiter {
  return async ({ access, model, assumed }, signal) => {
    const account = await sha256(new TextEncoder().encode(JSON.stringify([access.url, access.key, model])));
    signal.throwIfAborted();
    return new Promise((grant, reject) => {
      const leave = (): void => reject(signal.reason);
      signal.addEventListener("abort", leave, { once: true });
      stubOf<SpeechLimiterObject>(env.SPEECH_LIMITERS, ownedName(env, account))
        .withSlot(assumed, async () => (signal.aborted ? undefined : new Promise((release) => grant(release))))
        .catch((error) => reject(new ModelError("transient", `The queue for ${model} was lost. ${error.message}`)))
        .finally(() => signal.removeEventListener("abort", leave));
    });
  };
}
