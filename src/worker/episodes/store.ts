import type { Adaptations } from "../../models/caller.ts";
import { CostLedger, type LedgerRecord } from "../../models/ledger.ts";

import type { Env } from "../platform/env.ts";
import { logFailure } from "../platform/log.ts";
import { countEpisode } from "../tenants/storage.ts";
import type { EpisodeSpec } from "./plan.ts";

/** A place in the log, after a turn of the caller's. */
export interface Mark {
  /** Of that turn, so that a repeat of it is known. */
  digest: string;
  entries: number;
  bytes: number;
}

/** A turn of the caller's with all that followed, up to its next turn or the end. */
export interface Move extends Mark {
  messages: number;
}

/** How far an episode has come. */
export interface Standing {
  /** The first is the opening, in which the caller has no turn. */
  moves: Move[];
  /** A move that a failure cut short. If the caller sends that turn again, it goes on from here. */
  unfinished?: Mark;
  /** JSON text, which keeps its floats. Set once the episode is over. */
  rewardInfo?: string;
  meter: LedgerRecord;
  adaptations: Adaptations;
  startedAt: number;
  movedAt: number;
}

/** All that an Episode object stores. */
export interface Snapshot {
  spec: EpisodeSpec;
  standing: Standing;
  log: Uint8Array[];
}

export function newStanding(): Standing {
  return { moves: [], meter: new CostLedger().record, adaptations: {}, startedAt: Date.now(), movedAt: Date.now() };
}

export function expiryOf(spec: EpisodeSpec, standing: Standing): number {
  return standing.movedAt + spec.expiresInSeconds * 1000;
}

/** Tells the tenant's quota what an episode takes. A step is not failed for it. */
export function countStored(env: Env, spec: EpisodeSpec, standing: Standing): Promise<void> {
  const bytes = JSON.stringify(spec).length + (standing.moves.at(-1)?.bytes ?? 0);
  return countEpisode(env, spec.id, bytes, expiryOf(spec, standing)).catch(logFailure("episode.not_counted"));
}

const ENTRY = "entry:";

/** An episode's rows. Writes with no I/O between them are one commit. */
export class EpisodeStore {
  readonly #kv: SyncKvStorage;

  constructor(kv: SyncKvStorage) {
    this.#kv = kv;
  }

  read(): Omit<Snapshot, "log"> | undefined {
    const [spec, standing] = [this.#kv.get<EpisodeSpec>("spec"), this.#kv.get<Standing>("standing")];
    return spec && standing && { spec, standing };
  }

  /** The first `entries` of the log. Rows past the last mark are left over from a move that was given up. */
  log(entries: number): Uint8Array[] {
    if (entries === 0) return [];
    return Array.from(this.#kv.list<Uint8Array>({ prefix: ENTRY, limit: entries }), ([, entry]) => entry);
  }

  saveSpec(spec: EpisodeSpec): void {
    this.#kv.put("spec", spec);
  }

  /** Stores the standing, and these entries from position `first` on. */
  save(standing: Standing, first: number, entries: readonly Uint8Array[]): void {
    for (const [at, entry] of entries.entries()) this.#kv.put(ENTRY + String(first + at).padStart(6, "0"), entry);
    this.#kv.put("standing", standing);
  }
}
