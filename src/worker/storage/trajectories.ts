import { Buffer } from "node:buffer";
import type { SimulationRecord } from "../../core/results.ts";
import type { Env } from "../platform/env.ts";
import { contentsOf, lineAt, type RunRef } from "./bundles.ts";

/** Stored as the entry that `results.json` holds, so an export only joins them. `v1` is the format's version. */
const keyOf = (runId: string, index: number): string => `runs/${runId}/v1/${index}.json`;

export async function saveTrajectory(env: Env, runId: string, index: number, record: SimulationRecord): Promise<void> {
  await env.BUCKET.put(keyOf(runId, index), JSON.stringify(record));
}

/** Of a trial that was played here, as UTF-8. */
export async function playedTrajectory(env: Env, runId: string, index: number): Promise<Buffer | undefined> {
  const stored = await env.BUCKET.get(keyOf(runId, index));
  return stored ? Buffer.from(await stored.arrayBuffer()) : undefined;
}

/** A `SimulationRecord` as JSON text. */
export async function trajectoryText(env: Env, run: RunRef, index: number): Promise<string | undefined> {
  if (run.kind === "played") return (await playedTrajectory(env, run.id, index))?.toString();
  const location = (await contentsOf(env, run))?.simulations[index];
  return location && lineAt(env, run.id, location);
}
