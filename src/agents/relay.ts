/** A pull is answered after this long at the latest, so that pulls also show who is alive. */
export const PULL_MS = 4000;
/** A puller that has not pulled for this long is gone, and its turns are offered to others. */
export const ABSENCE_MS = 15_000;
const PULL_CHARACTERS = 4 * 1024 * 1024;

/** What became of a turn. `answer` is JSON text. */
export type Relayed =
  | { kind: "answer"; answer: string; seconds: number }
  | { kind: "error"; message: string }
  | { kind: "timeout" | "away" | "withdrawn" };

interface PendingTurn {
  /** JSON text. */
  turn: string;
  timeoutMs: number;
  lease?: { puller: string; since: number } | undefined;
  settle(outcome: Relayed): void;
}

interface Puller {
  seen: number;
  holding: Set<string>;
}

/**
 * Where a run's turns meet the processes that pull them, with no clock of its own. Nothing is stored: after a restart
 * each trial asks again, and each puller says what it holds.
 */
export class Relay {
  readonly #pending = new Map<string, PendingTurn>();
  readonly #pullers = new Map<string, Puller>();
  /** When there was last a puller, or else since when a turn has waited for one. */
  #lastAttendedAt = 0;

  get isIdle(): boolean {
    return this.#pending.size === 0;
  }

  ask(id: string, turn: string, timeoutMs: number, now: number): Promise<Relayed> {
    this.settle(id, { kind: "withdrawn" });
    if (this.isIdle) this.#lastAttendedAt = now;
    const [holder] = [...this.#pullers].find(([, { holding }]) => holding.has(id)) ?? [];
    const lease = holder === undefined ? undefined : { puller: holder, since: now };
    return new Promise((settle) => this.#pending.set(id, { turn, timeoutMs, lease, settle }));
  }

  /** Returns whether anything waited for the turn. */
  settle(id: string, outcome: Relayed): boolean {
    this.#pending.get(id)?.settle(outcome);
    return this.#pending.delete(id);
  }

  answer(id: string, given: { answer: string } | { error: string }, now: number): boolean {
    for (const { holding } of this.#pullers.values()) holding.delete(id);
    if ("error" in given) return this.settle(id, { kind: "error", message: given.error });
    const seconds = (now - (this.#pending.get(id)?.lease?.since ?? now)) / 1000;
    return this.settle(id, { kind: "answer", answer: given.answer, seconds });
  }

  /** Takes a turn back, unless an agent is at work on it and it is not `force`. */
  withdraw(id: string, force: boolean): void {
    if (force || !this.#pending.get(id)?.lease) this.settle(id, { kind: "withdrawn" });
  }

  /** Returns the turns whose time is up. Only a puller that is alive can be late, so one that died is never blamed. */
  checkIn(puller: string, held: string[], now: number): string[] {
    const holding = new Set(held);
    this.#pullers.set(puller, { seen: now, holding });
    this.#lastAttendedAt = now;
    const expired: string[] = [];
    for (const [id, ask] of this.#pending) {
      if (holding.has(id)) ask.lease ??= { puller, since: now };
      if (ask.lease?.puller !== puller) continue;
      // The answer to its last pull was lost.
      if (!holding.has(id)) ask.lease = undefined;
      else if (now - ask.lease.since > ask.timeoutMs) expired.push(id);
    }
    for (const id of expired) {
      holding.delete(id);
      this.settle(id, { kind: "timeout" });
    }
    return expired;
  }

  /** Leases the turns that nobody holds. */
  take(puller: string, now: number): string[] {
    const turns: string[] = [];
    let characters = 0;
    for (const ask of this.#pending.values()) {
      if (ask.lease || characters > PULL_CHARACTERS) continue;
      ask.lease = { puller, since: now };
      characters += ask.turn.length;
      turns.push(ask.turn);
    }
    return turns;
  }

  /** Frees the turns of pullers that are gone. With no puller left, every turn is given back. */
  sweep(now: number): void {
    for (const [name, { seen }] of this.#pullers) if (now - seen > ABSENCE_MS) this.#pullers.delete(name);
    for (const [id, ask] of this.#pending) {
      if (now - this.#lastAttendedAt > ABSENCE_MS) this.settle(id, { kind: "away" });
      else if (ask.lease && !this.#pullers.has(ask.lease.puller)) ask.lease = undefined;
    }
  }
}
