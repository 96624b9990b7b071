import type { TrialResult } from "../../api/runs.ts";
import type { SimulationRecord } from "../../core/results.ts";
import { tallySpelling } from "../../core/spelling.ts";
import { tallyStoredCall } from "../../voice/interaction.ts";
import { resultOf } from "../conversations/record.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { BundleWriter, type Contents, type Location, runFolder } from "../storage/bundles.ts";

/** What a run needs to know of one simulation without reading it again. */
export interface Summary {
  /** Its `index` and `trial` are settled when the run is made. */
  row: TrialResult;
  trial: number | null;
}

/** What one request or one alarm stored of a run that is being imported or regraded. */
export interface Part {
  format: 1;
  /** The file's other members, as JSON text. */
  head: [key: string, text: string][];
  tasks: Contents["tasks"];
  simulations: (Summary & { location: Location })[];
}

/** The one place where a simulation is summarised as it is stored. `entry` is the file's own, with any ticks. */
export function summaryOf(record: SimulationRecord, entry: unknown): Summary {
  const interaction = record.termination_reason === "infrastructure_error" ? undefined : tallyStoredCall(entry);
  const spelling = interaction && tallySpelling(Object(entry).effect_timeline);
  const row = {
    ...resultOf(0, record),
    ...(interaction && { interaction }),
    ...(spelling?.spell_outs && { spelling }),
  };
  return { row: { ...row, detail: row.detail?.slice(0, 1000) ?? null }, trial: record.trial ?? null };
}

const partKey = (runId: string, number: number): string => `${runFolder(runId)}parts/${number}.json`;

/** Stores one part. Storing it again replaces it, so a request or an alarm can be repeated. */
export class PartWriter {
  readonly part: Part = { format: 1, head: [], tasks: [], simulations: [] };
  readonly #bundles: BundleWriter;
  readonly #save: () => Promise<unknown>;

  constructor(env: Env, runId: string, number: number) {
    // A repeat that fails half-way must not spoil the bundles of the attempt before it.
    this.#bundles = new BundleWriter(env, runId, `${number}-${crypto.randomUUID().slice(0, 6)}`);
    this.#save = () => env.BUCKET.put(partKey(runId, number), JSON.stringify(this.part));
  }

  async addTask(id: string, text: string): Promise<void> {
    this.part.tasks.push([id, await this.#bundles.add(text)]);
  }

  async addSimulation(summary: Summary, text: string): Promise<void> {
    this.part.simulations.push({ ...summary, location: await this.#bundles.add(text) });
  }

  async close(): Promise<Part> {
    await this.#bundles.flush();
    await this.#save();
    return this.part;
  }
}

export async function readPart(env: Env, runId: string, number: number): Promise<Part> {
  const stored = await env.BUCKET.get(partKey(runId, number));
  if (stored) return stored.json();
  throw new Problem(409, "missing_part", `Part ${number} has not been stored. Put it, then finish again.`, "parts");
}
