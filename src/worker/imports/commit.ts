import { withDifferences } from "../../api/differences.ts";
import { LIMITS } from "../../api/limits.ts";
import type { Run, TrialResult } from "../../api/runs.ts";
import { FileError } from "../../results/errors.ts";
import type { Env } from "../platform/env.ts";
import { readAhead } from "../platform/streams.ts";
import { addResult, emptyScore, summarise } from "../runs/score.ts";
import { type Contents, saveContents } from "../storage/bundles.ts";
import { saveResults } from "../storage/results.ts";
import { type Part, readPart } from "./parts.ts";

const ROWS_HELD = 1000;

/** A run's parts, put together. */
export interface Gathered<Rows = TrialResult[]> {
  contents: Contents;
  rows: Rows;
  taskIds: string[];
}

/** Its rows are read from the parts as they are used, since 100,000 of them would take 40 MB. */
export interface Survey extends Gathered<AsyncIterable<TrialResult>> {
  /** The most trials that any task has. */
  mostTrials: number;
}

/** A simulation with no trial number, or with one that its task already has, gets the lowest that is free. */
function numbered(given: (number | null)[]): number[] {
  const unused = new Set(given);
  const taken = new Set(given);
  let free = 0;
  return given.map((trial) => {
    if (trial !== null && unused.delete(trial)) return trial;
    while (taken.has(free)) free++;
    return free++;
  });
}

export function checkCount(count: number): void {
  if (count > LIMITS.trialsPerRun) throw new FileError(`A run may have ${LIMITS.trialsPerRun} tasks or simulations.`);
}

async function* rowsOf(parts: AsyncIterable<Part>, given: Map<string, (number | null)[]>): AsyncGenerator<TrialResult> {
  const trials = new Map(given.entries().map(([id, ofTask]) => [id, numbered(ofTask).values()]));
  let index = 0;
  for await (const { simulations } of parts) {
    for (const { row } of simulations) {
      yield { ...row, index: index++, trial: trials.get(row.task_id)?.next().value ?? row.trial };
    }
  }
}

export async function survey(env: Env, runId: string, parts: number): Promise<Survey> {
  const read = () => readAhead(Array(parts).keys(), (number) => readPart(env, runId, number));
  const head = new Map<string, string>();
  const tasks: Contents["tasks"] = [];
  const simulations: Contents["simulations"] = [];
  const trials = new Map<string, (number | null)[]>();
  for await (const part of read()) {
    for (const [key, text] of part.head) head.set(key, text);
    for (const task of part.tasks) tasks.push(task);
    for (const { location, row, trial } of part.simulations) {
      simulations.push(location);
      if (!trials.get(row.task_id)?.push(trial)) trials.set(row.task_id, [trial]);
    }
    checkCount(Math.max(tasks.length, simulations.length));
  }
  const members = [...head].map(([key, text]) => `"${key}":${text}`);
  return {
    contents: { format: 1, head: `{${members.join(",")}}`, tasks, simulations },
    rows: { [Symbol.asyncIterator]: () => rowsOf(read(), trials) },
    taskIds: [...new Set([...tasks.map(([id]) => id), ...trials.keys()])],
    mostTrials: trials.values().reduce((most, { length }) => Math.max(most, length), 1),
  };
}

/** `survey` with all of the rows in memory. */
export async function gather(env: Env, runId: string, parts: number): Promise<Gathered> {
  const { contents, rows, taskIds } = await survey(env, runId, parts);
  return { contents, rows: await Array.fromAsync(rows), taskIds };
}

/** The most trials that any task has. */
export function mostTrials({ rows }: Gathered): number {
  return Map.groupBy(rows, (row) => row.task_id)
    .values()
    .reduce((most, group) => Math.max(most, group.length), 1);
}

/** Stores a run's contents and result rows. Returns its score and pins, for the caller to write last. */
export async function commit(
  env: Env,
  { id: runId, settings, pins }: Pick<Run, "id" | "settings" | "pins">,
  { contents, rows, taskIds }: Gathered | Survey,
): Promise<Pick<Run, "progress" | "metrics" | "pins">> {
  const places = new Map(taskIds.map((id, place) => [id, place]));
  const score = emptyScore(taskIds.length);
  const held: TrialResult[] = [];
  for await (const row of rows) {
    addResult(score, places.get(row.task_id) ?? 0, row);
    if (held.push(row) === ROWS_HELD) await saveResults(env, runId, held.splice(0));
  }
  await saveResults(env, runId, held);
  await saveContents(env, runId, contents);
  return {
    ...summarise(score, taskIds.length * settings.num_trials, 0),
    pins: withDifferences(pins, { departures: score.departures }),
  };
}
