/**
 * What a run's live trials have spent. Each says its own total before each call, so a repeated word counts once.
 * It is kept in memory only, and asked of the trials again after a restart.
 */
export class LiveSpending {
  readonly #trials = new Map<number, number>();
  #total = 0;
  #recalled: Promise<void> | undefined;

  get total(): number {
    return this.#total;
  }

  note(index: number, dollars: number): void {
    const before = this.#trials.get(index) ?? 0;
    if (dollars <= before) return;
    this.#trials.set(index, dollars);
    this.#total += dollars - before;
  }

  forget(index: number): void {
    this.#total -= this.#trials.get(index) ?? 0;
    this.#trials.delete(index);
  }

  /** Runs `ask` unless it has run since the last `expire`. */
  recall(ask: () => Promise<unknown>): Promise<void> {
    this.#recalled ??= ask().then(() => undefined);
    return this.#recalled;
  }

  expire(): void {
    this.#recalled = undefined;
  }
}

export function budgetMessage(spent: number, budget: number): string {
  return `It has spent $${Number(spent.toPrecision(4))} of its budget of $${budget}. Resume it with a higher --max-cost.`;
}
