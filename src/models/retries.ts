import parseDuration from "parse-duration";

export const DEFAULT_RETRIES = 10;
const MAX_BACKOFF_MS = 30_000;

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

/** Stops waiting when the signal aborts. The work itself goes on. */
export function unlessAborted<T>(signal: AbortSignal, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const stop = (): void => reject(signal.reason);
    signal.addEventListener("abort", stop, { once: true });
    work.then(resolve, reject).finally(() => signal.removeEventListener("abort", stop));
  });
}

/** Aborts `work` with `late` after `ms`. Unlike `AbortSignal.timeout`, it leaves no timer to keep an object awake. */
export async function withTimeout<T>(
  ms: number,
  late: Error,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const deadline = new AbortController();
  const timer = setTimeout(() => deadline.abort(late), ms);
  const either = AbortSignal.any([signal, deadline.signal]);
  try {
    return await work(either);
  } catch (error) {
    throw either.aborted ? either.reason : error;
  } finally {
    clearTimeout(timer);
  }
}

/** Doubles with each failure, has jitter, and is never shorter than the provider asks. */
export function backoffMs(failures: number, delayMs: number, retryAfterMs = 0, random = Math.random()): number {
  const ceiling = Math.max(delayMs, MAX_BACKOFF_MS);
  return Math.max(Math.min(delayMs * 2 ** (failures - 1), ceiling) * (0.75 + random / 2), retryAfterMs);
}

/** The time until a moment that is given as seconds, a duration such as `6m0s`, a Unix time or a date. */
export function millisecondsUntil(text: string | null | undefined, now = Date.now()): number | undefined {
  if (!text) return undefined;
  if (/^\d+(\.\d+)?$/.test(text)) {
    const value = Number(text);
    return value > 1e9 ? Math.max((value > 1e12 ? value : value * 1000) - now, 0) : value * 1000;
  }
  // The library would also read a number out of a date.
  if (/^(\d+(\.\d+)?(ms|s|m|h))+$/.test(text)) return parseDuration(text) ?? undefined;
  const date = /\d{4}/.test(text) ? Date.parse(text) : Number.NaN;
  return Number.isNaN(date) ? undefined : Math.max(date - now, 0);
}

/** How long a refusal asks us to wait. Gemini says so in the body. */
export function retryAfter(headers: Headers | undefined, body: string): number | undefined {
  const exact = Number(headers?.get("retry-after-ms"));
  if (exact > 0) return exact;
  // A LiteLLM proxy renames the header.
  const header = headers?.get("retry-after") ?? headers?.get("llm_provider-retry-after");
  return millisecondsUntil(header ?? /"retryDelay":\s*"([\d.]+s)"/.exec(body)?.[1]);
}

/** For how long an answer's headers say that no requests or no tokens are left. */
export function exhaustedMs(headers: Headers): number {
  const waits = ["requests", "tokens"].map((of) => {
    const read = (part: string) =>
      headers.get(`x-ratelimit-${part}-${of}`) ??
      headers.get(`anthropic-ratelimit-${of}-${part}`) ??
      (of === "requests" ? headers.get(`x-ratelimit-${part}`) : null);
    // Azure sends -1 where it has no figure.
    return Number.parseFloat(read("remaining") ?? "") === 0 ? (millisecondsUntil(read("reset")) ?? 0) : 0;
  });
  return Math.max(...waits);
}
