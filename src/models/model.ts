export const DEFAULT_RETRIES = 10;
const LONGEST_BACKOFF_MS = 30_000;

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
