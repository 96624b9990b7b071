import type { Pause, Spend } from "../conversations/spec.ts";
import { logFailure } from "../platform/log.ts";
import { type Cap, capMessage } from "../tenants/usage.ts";
import { Batcher } from "./batcher.ts";

/** The share of what is left under a shared cap that a run may spend before it reads the other runs' totals again. */
const UNSYNCED_SHARE = 0.01;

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

/** Checks a run's ledger against its own budget, and against the caps that it shares with other runs. */
export class Budget {
  readonly #ledger: Pick<RunLedger, "spent">;
  readonly #syncs: Batcher<null>;
  readonly #runId: string;
  /** The shared caps as they were last read, and what this run had spent by then. */
  #synced: { caps: Cap[]; spent: number } | undefined;

  /** `exchange` stores the run's total where the other runs read it, and returns the caps that they share. */
  constructor(runId: string, ledger: Pick<RunLedger, "spent">, exchange: () => Promise<Cap[]>) {
    this.#runId = runId;
    this.#ledger = ledger;
    this.#syncs = new Batcher(async () => {
      const { spent } = ledger;
      this.#synced = { caps: await exchange(), spent };
    });
  }

  /** Why the run may pay for no further request, if a cap is reached. Far from every shared cap, this reads nothing. */
  async check(maxCost: number | null, { fresh = false } = {}): Promise<Pause | undefined> {
    // Concurrent callers share one exchange. While D1 is down, the run's own budget and the last totals still hold.
    if (fresh || this.#isStale)
      await this.#syncs.add(null).catch(logFailure("run.caps_not_read", { run_id: this.#runId }));
    const { spent } = this.#ledger;
    const unsynced = spent - (this.#synced?.spent ?? 0);
    const shared = this.#synced?.caps.map((cap) => ({ ...cap, used: cap.used + unsynced })) ?? [];
    const own = { reason: "budget", limit: maxCost ?? Number.POSITIVE_INFINITY, used: spent } as const;
    const reached = [...shared, own].find(({ used, limit }) => used >= limit);
    return reached && { reason: reached.reason, message: capMessage(reached) };
  }

  get #isStale(): boolean {
    if (!this.#synced) return true;
    const unsynced = this.#ledger.spent - this.#synced.spent;
    return this.#synced.caps.some(({ limit, used }) => unsynced >= (limit - used) * UNSYNCED_SHARE);
  }
}
