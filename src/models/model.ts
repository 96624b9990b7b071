import { ModelError } from "./errors.ts";

export const DEFAULT_RETRIES = 10;
const LONGEST_BACKOFF_MS = 30_000;

/** What surrounds a call: how often it is tried, and who hears of its failures. */
export interface Retrying {
  retries: number;
  delayMs: number;
  /** How often this call has failed. It is the caller's, so that the count outlives a restart. */
  tries: { failures: number };
  /** Ends a wait between attempts, and never an attempt. */
  signal: AbortSignal;
  /** The next attempt must be made with this change to the request. */
  adapt(adaptation: string): Promise<void>;
  /** A transient failure, which is the call's `failures`-th. */
  onFailure(error: ModelError, failures: number): Promise<void>;
}

export function sleep(ms: number, signal: AbortSignal): Promise<void> {
  signal.throwIfAborted();
  return new Promise((resolve, reject) => {
    const stop = (): void => {
      clearTimeout(timer);
      reject(signal.reason);
    };
    const timer = setTimeout(() => {
      signal.removeEventListener("abort", stop);
      resolve();
    }, ms);
    signal.addEventListener("abort", stop, { once: true });
  });
}

/** Doubles with each failure, is spread so that calls which failed together part, and never undercuts the provider. */
export function backoffMs(failures: number, delayMs: number, retryAfterMs = 0, random = Math.random()): number {
  const ceiling = Math.max(delayMs, LONGEST_BACKOFF_MS);
  return Math.max(Math.min(delayMs * 2 ** (failures - 1), ceiling) * (0.75 + random / 2), retryAfterMs);
}

/** Makes attempts until one gives a reply. A transient failure is tried again with backoff; any other is thrown. */
export async function withRetries<T>(attempt: () => Promise<T>, retrying: Retrying): Promise<T> {
  const { tries, retries } = retrying;
  for (;;) {
    try {
      const reply = await attempt();
      tries.failures = 0;
      return reply;
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (error.adaptation) {
        await retrying.adapt(error.adaptation);
        continue;
      }
      if (error.kind !== "transient") throw error;
      await retrying.onFailure(error, ++tries.failures);
      if (tries.failures > retries)
        throw new ModelError("transient", `Attempt ${tries.failures} failed too. ${error.message}`);
      await sleep(backoffMs(tries.failures, retrying.delayMs, error.retryAfterMs), retrying.signal);
    }
  }
}
