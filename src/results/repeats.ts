import { createHash } from "node:crypto";
import type { SimulationRecord } from "../core/results.ts";
import { FileError } from "./errors.ts";

/** Digests of what names a simulation, and of how it came out. */
export type Fingerprint = [identity: string, outcome: string];

const digest = (...values: unknown[]): string =>
  createHash("sha256").update(JSON.stringify(values)).digest("base64").slice(0, 16);

/** Undefined for a simulation with no id, trial number or time: two such trials may well be alike. */
export function fingerprintOf(record: SimulationRecord, text: string): Fingerprint | undefined {
  const { id, task_id, trial = null, start_time, termination_reason, reward_info, messages } = record;
  if (!id && trial === null && !start_time) return undefined;
  const identity = id ? digest(id, task_id, trial, start_time) : digest(text);
  return [identity, digest(termination_reason, reward_info?.reward, messages.length)];
}

/** Finds the simulations that a file repeats, as one does that was joined from overlapping files. */
export class Repeats {
  readonly #outcomes = new Map<string, string>();

  /** Throws if the same simulation came before with another outcome, since either might be the right one. */
  isRepeat(fingerprint: Fingerprint | undefined, place: string): boolean {
    if (!fingerprint) return false;
    const [identity, outcome] = fingerprint;
    const earlier = this.#outcomes.get(identity);
    if (earlier !== undefined && earlier !== outcome)
      throw new FileError(
        `${place} repeats the id of an earlier simulation, with another outcome. Remove one of them.`,
      );
    this.#outcomes.set(identity, outcome);
    return earlier !== undefined;
  }
}
