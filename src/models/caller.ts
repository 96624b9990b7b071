import type { Participant, Prompt, Reply } from "../core/participant.ts";
import { callModel, type Exchange } from "./call.ts";
import type { Endpoint } from "./endpoint.ts";
import { ASKS, ModelError } from "./errors.ts";
import type { Cost, CostLedger, Role } from "./ledger.ts";
import { backoffMs, DEFAULT_RETRIES, sleep } from "./retries.ts";

/** The work is to stop where it is, and resume later. */
export class Halted extends Error {}

export interface Signals {
  /** Ends waits and bars new requests. A request in flight is paid for, so it goes on. */
  halt: AbortSignal;
  /** Ends a request in flight too. */
  abandon: AbortSignal;
}

/** What a provider has said or done that calls for fewer requests. */
export interface Throttle {
  /** `limited`: a 429. `failing`: a request has failed more than once. `spent`: headers say that no allowance is left. */
  cause: "limited" | "failing" | "spent";
  waitMs: number;
}

/** Permission to send one request. */
export interface RequestPermit {
  /** Must not reject. */
  throttle(throttle: Throttle): Promise<void>;
}

/** Whoever holds the budget and the rate limits. */
export interface RequestGate {
  /** Awaited before every attempt at every paid request. It waits for a rate limit, and throws to refuse. */
  permit(endpointKey: string, signal: AbortSignal): Promise<RequestPermit>;
  /** Told of each change to its requests that a role's model demands. */
  adapt?(role: Role, adaptation: string): Promise<void>;
}

/** The changes to its requests that each role's model has demanded, such as `drop:temperature`. */
export type Adaptations = Partial<Record<Role, string[]>>;

export interface RetryPolicy {
  /** If null, the endpoint's own number or the default. */
  max_retries: number | null;
  /** Seconds before the first retry. */
  retry_delay: number;
}

export interface CallerOptions {
  ledger: CostLedger;
  retry: RetryPolicy;
  gate?: RequestGate | undefined;
  signals?: Signals | undefined;
  /** Those known so far. The caller adds to this object. */
  adaptations?: Adaptations | undefined;
  likeReference?: boolean | null | undefined;
  onExchange?: ((role: Role, exchange: Exchange) => void) | undefined;
}

/** A paid request of any kind: a chat turn, a team's own agent's turn, an embedding, speech. */
export interface PaidRequest<T> {
  /** One model at one address, which is what a rate limit applies to. */
  endpointKey: string;
  /** Whose overhead a failed attempt is, and whose requests are adapted. A search has no role. */
  role?: Role;
  /** Makes one attempt. It throws a `ModelError`, with the cost if the attempt had one. */
  attempt(onExhausted: (waitMs: number) => void): Promise<T>;
  /** Absent if the answer is priced later, by whoever then records it in the ledger. */
  costOf?(answer: T): Cost;
  /** Replaces parts of the caller's policy. */
  retry?: Partial<RetryPolicy>;
  /** Ends this request's waits, in place of `halt`. */
  signal?: AbortSignal | undefined;
  /** How many 429s are waited out before one uses up a retry. */
  freeWaits?: number;
  /** Called with each wait that the account causes: for a permit, or after a 429. */
  onThrottle?: ((wait: Promise<unknown>) => void) | undefined;
}

export const endpointKeyOf = ({ baseUrl, model }: Endpoint): string => `${baseUrl} ${model}`;

/** The one way to send a paid request: with a permit, retries and adaptations, and counted in the ledger. */
export class ModelCaller {
  readonly ledger: CostLedger;
  readonly signals: Signals;
  readonly retry: RetryPolicy;
  readonly adaptations: Adaptations;
  readonly #options: CallerOptions;
  /** The failures of a request that a restart interrupted. The next request is that one again. */
  #earlierFailures: number;

  constructor(options: CallerOptions) {
    const { signal: never } = new AbortController();
    this.ledger = options.ledger;
    this.signals = options.signals ?? { halt: never, abandon: never };
    this.retry = { max_retries: options.retry.max_retries, retry_delay: options.retry.retry_delay };
    this.adaptations = options.adaptations ?? {};
    this.#options = options;
    this.#earlierFailures = options.ledger.record.failures;
  }

  /** A chat model in a role. `endpoint` is resolved at the first prompt, so a role that is never asked needs no key. */
  participant(role: Role, endpoint: () => Endpoint): Participant {
    let resolved: Endpoint | undefined;
    return async (prompt) => {
      resolved ??= endpoint();
      return this.call(role, resolved, prompt);
    };
  }

  async call(role: Role, endpoint: Endpoint, prompt: Prompt, signal?: AbortSignal): Promise<Reply> {
    const { likeReference, onExchange } = this.#options;
    const reply = await this.send<Reply>({
      role,
      signal,
      endpointKey: endpointKeyOf(endpoint),
      retry: { max_retries: this.retry.max_retries ?? endpoint.retries ?? null },
      costOf: ({ cost }) => cost,
      attempt: (onExhausted) =>
        callModel(endpoint, prompt, {
          signal: this.signals.abandon,
          adaptations: this.adaptations[role],
          likeReference,
          onExhausted,
          onExchange: onExchange && ((exchange) => onExchange(role, exchange)),
          onDeparture: (departure) => this.ledger.addDeparture(role, departure),
        }),
    });
    if (role === "judge") this.ledger.addJudgeReply(reply);
    return reply;
  }

  /** Waits for permission to spend. `send` does this itself; a session that is billed as it goes asks before it opens. */
  async permit(endpointKey: string, signal: AbortSignal = this.signals.halt): Promise<RequestPermit | undefined> {
    signal.throwIfAborted();
    return this.#options.gate?.permit(endpointKey, signal);
  }

  /** Makes attempts until one is answered. A transient failure is retried with backoff, and any other is thrown. */
  async send<T>(request: PaidRequest<T>): Promise<T> {
    const { endpointKey, role, freeWaits = 0, onThrottle, signal = this.signals.halt } = request;
    const { max_retries, retry_delay } = { ...this.retry, ...request.retry };
    let failures = this.#earlierFailures;
    this.#earlierFailures = 0;
    for (let waits = 0; ; ) {
      const permitted = this.permit(endpointKey, signal);
      onThrottle?.(permitted);
      const permit = await permitted;
      const outcome = await this.#attempt(request, permit);
      if ("answer" in outcome) return outcome.answer;
      const { error } = outcome;
      if (error.adaptation && role) {
        await this.#adapt(role, error.adaptation);
        continue;
      }
      if (error.kind !== "transient") throw error;
      const { rateLimited, retryAfterMs: waitMs = 0 } = error;
      const count = rateLimited && waits < freeWaits ? ++waits : ++failures;
      // One failure on its own says nothing about the provider.
      if (count > 1 || rateLimited || waitMs > 0)
        await permit?.throttle({ cause: rateLimited ? "limited" : "failing", waitMs });
      if (failures > (max_retries ?? DEFAULT_RETRIES))
        throw failures > 1 ? new ModelError("transient", `Attempt ${failures} failed too. ${error.message}`) : error;
      this.ledger.setFailures(failures);
      const backoff = sleep(backoffMs(count, retry_delay * 1000, waitMs), signal);
      if (rateLimited) onThrottle?.(backoff);
      await backoff;
    }
  }

  async #attempt<T>(
    { attempt, costOf, role }: PaidRequest<T>,
    permit: RequestPermit | undefined,
  ): Promise<{ answer: T } | { error: ModelError }> {
    try {
      const answer = await attempt((waitMs) => void permit?.throttle({ cause: "spent", waitMs }));
      if (costOf) this.ledger.recordCost(costOf(answer));
      this.ledger.setFailures(0);
      return { answer };
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (error.cost) this.ledger.recordCost(error.cost);
      if (error.cost && role) this.ledger.addOverhead(role, error.cost);
      this.ledger.setFailures(0);
      return { error };
    }
  }

  async #adapt(role: Role, adaptation: string): Promise<void> {
    const known = this.adaptations[role] ?? [];
    // Concurrent requests meet the same refusal.
    if (known.includes(adaptation)) return;
    this.adaptations[role] = [...known, adaptation];
    await this.#options.gate?.adapt?.(role, adaptation);
  }
}

export interface Question<T> {
  prompt: Prompt;
  /** Undefined if the reply cannot be used. */
  read(reply: Reply): T | undefined;
  /** How often to ask in all. */
  asks?: number;
  /** Told of each unusable reply but the last. It may return another prompt to ask with. */
  beforeRetry?(reply: Reply, prompt: Prompt): Prompt | undefined;
}

/** Asks until a reply can be read. `value` is undefined if none could, and `reply` is the last one either way. */
export async function askUntil<T>(
  model: Participant,
  { prompt, read, asks = ASKS, beforeRetry }: Question<T>,
): Promise<{ value: T | undefined; reply: Reply }> {
  for (let ask = 1; ; ask++) {
    const reply = await model(prompt);
    const value = read(reply);
    if (value !== undefined || ask >= asks) return { value, reply };
    prompt = beforeRetry?.(reply, prompt) ?? prompt;
  }
}
