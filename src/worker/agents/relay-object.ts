import { DurableObject } from "cloudflare:workers";
import { PULL_MS, Relay, type Relayed } from "../../agents/relay.ts";
import type { Env } from "../platform/env.ts";

/** The relay of one run. It has no storage and no alarm, so it costs nothing while no turn waits. */
export class RelayObject extends DurableObject<Env> {
  readonly #relay = new Relay();
  #offered = Promise.withResolvers<void>();
  #sweep: ReturnType<typeof setTimeout> | undefined;

  ask(id: string, turn: string, timeoutMs: number): Promise<Relayed> {
    const outcome = this.#relay.ask(id, turn, timeoutMs, Date.now());
    this.#offer();
    return outcome;
  }

  withdraw(id: string, forGood: boolean): void {
    this.#relay.withdraw(id, forGood);
  }

  /** Waits a little for turns, which are JSON text. */
  async pull(puller: string, holding: string[]): Promise<{ turns: string[]; expired: string[] }> {
    const expired = this.#relay.checkIn(puller, holding, Date.now());
    const turns = this.#relay.take(puller, Date.now());
    if (turns.length > 0 || expired.length > 0) return { turns, expired };
    const patience = Promise.withResolvers<void>();
    const timer = setTimeout(patience.resolve, PULL_MS);
    await Promise.race([this.#offered.promise, patience.promise]);
    clearTimeout(timer);
    return { turns: this.#relay.take(puller, Date.now()), expired };
  }

  answer(id: string, given: { answer: string } | { error: string }): boolean {
    return this.#relay.answer(id, given, Date.now());
  }

  #offer(): void {
    this.#offered.resolve();
    this.#offered = Promise.withResolvers();
    this.#sweep ??= setTimeout(() => {
      this.#sweep = undefined;
      this.#relay.sweep(Date.now());
      if (!this.#relay.isIdle) this.#offer();
    }, PULL_MS);
  }
}
