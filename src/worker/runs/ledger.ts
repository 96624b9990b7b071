import type { Spend } from "../conversations/spec.ts";

/** A ledger as it is stored, inside the run's record. */
export interface LedgerState {
  /** The US dollars known to have been spent on the whole run. It never decreases. */
  spent: number;
  /** Whether an answered request had no known price, and so is missing from `spent`. */
  hasUnpriced: boolean;
  /** For each trial with an open account, the highest total that it has reported. */
  reported: Map<number, number>;
}

/** The authoritative cost of a run. Trials report cumulative totals, so a duplicate or late report is harmless. */
export class RunLedger {
  readonly #state: LedgerState;

  constructor(state: LedgerState) {
    this.#state = state;
  }

  get spent(): number {
    return this.#state.spent;
  }

  /** Opens a trial's account, unless it is open. Returns whether it was new. */
  open(index: number, alreadyCounted = 0): boolean {
    if (this.#state.reported.has(index)) return false;
    this.#state.reported.set(index, alreadyCounted);
    return true;
  }

  /** Adds whatever part of a trial's total is new. Returns whether any was. */
  record(index: number, { spent, unpriced = 0 }: Spend): boolean {
    const state = this.#state;
    const before = state.reported.get(index);
    if (before === undefined) return false;
    const isNew = spent > before || (unpriced > 0 && !state.hasUnpriced);
    state.hasUnpriced ||= unpriced > 0;
    if (spent > before) {
      state.spent += spent - before;
      state.reported.set(index, spent);
    }
    return isNew;
  }

  /** For a trial that is about to clear its storage. If it is retried, it counts from zero. */
  close(index: number): void {
    this.#state.reported.delete(index);
  }
}
