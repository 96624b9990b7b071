/** How long the local runtime keeps an idle object open, with its files and memory, and a margin. */
const LINGER_MS = 12_000;

/** Shares out the trials that one machine can hold among its runs. It has no clock of its own. */
export class LocalCapacity {
  readonly #capacity: number;
  readonly #held = new Map<string, number>();
  #leaving: { count: number; until: number }[] = [];

  constructor(capacity: number) {
    this.#capacity = capacity;
  }

  /** How many trials a run may have going now. Asking makes it one of those that share. */
  places(runId: string, now: number): number {
    const own = this.#held.get(runId) ?? 0;
    this.#held.set(runId, own);
    this.#leaving = this.#leaving.filter(({ until }) => until > now);
    const lingering = this.#leaving.reduce((sum, { count }) => sum + count, 0);
    const others = this.#held.values().reduce((sum, count) => sum + count, -own);
    return Math.max(0, Math.min(Math.ceil(this.#capacity / this.#held.size), this.#capacity - others - lingering));
  }

  /** Notes how many trials a run has going. Those that it no longer has take up room a while longer. */
  hold(runId: string, count: number, now: number): void {
    const ended = (this.#held.get(runId) ?? 0) - count;
    if (ended > 0) this.#leaving.push({ count: ended, until: now + LINGER_MS });
    this.#held.set(runId, count);
  }

  leave(runId: string, now: number): void {
    this.hold(runId, 0, now);
    this.#held.delete(runId);
  }
}
