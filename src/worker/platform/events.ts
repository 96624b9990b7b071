import type { Env } from "./env.ts";

type Listener<Payload> = (env: Env, payload: Payload) => Promise<unknown>;

/** Lets a feature notify the features above it without importing them. `index.ts` subscribes every listener. */
export class Topic<Payload> {
  readonly #listeners: Listener<Payload>[] = [];

  subscribe(...listeners: Listener<Payload>[]): void {
    this.#listeners.push(...listeners);
  }

  /** Rejects if a listener does, so that the publisher can retry. Listeners must therefore be idempotent. */
  async publish(env: Env, payload: Payload): Promise<void> {
    for (const listener of this.#listeners) await listener(env, payload);
  }
}
