import { renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { FrameCell } from "../../api/benchmarks.ts";
import { configsOf, type PlayedInfo } from "../../benchmarks/configs.ts";
import { type BenchmarkPlan, choiceOf, frameCell, type TaskChoice } from "../../benchmarks/plan.ts";
import type { BenchmarkResult } from "../../benchmarks/score.ts";
import type { Client, Job } from "../../client/index.ts";
import { CliError, EXIT } from "../errors.ts";
import { readIfPresent } from "../files.ts";
import { prepareFolder, saveJoinedResults, saveRecordings } from "../results/save.ts";

const EXECUTION = "execution.json";
const PLAN = "benchmark-plan.json";
const OWN_FOLDER = "give this command its own --save-to.";

const Tasks = z.record(z.string(), z.array(z.string()));
const Part = z.object({ job: z.string(), suite: z.string(), runs: z.record(z.string(), z.string()), tasks: Tasks });
type Part = z.infer<typeof Part>;

/** The first job's fields are at the top. Before slices could be widened, its tasks were in the plan alone. */
const Execution = Part.extend({ tasks: Tasks.optional(), widened: z.array(Part).default([]) });
const SavedPlan = z.object({ selection: z.object({ cells: z.array(FrameCell) }) });

function write(folder: string, name: string, value: unknown): void {
  const path = join(folder, name);
  writeFileSync(`${path}.partial`, `${JSON.stringify(value, null, 2)}\n`);
  renameSync(`${path}.partial`, path);
}

function read<T>(folder: string, name: string, schema: z.ZodType<T>): T {
  try {
    return schema.parse(JSON.parse(readIfPresent(join(folder, name)) ?? ""));
  } catch {
    const cause = "is missing, damaged or the reference's own, so it names no job to go on with";
    throw new CliError(`${join(folder, name)} ${cause}. Restore it, or ${OWN_FOLDER}`, EXIT.usage);
  }
}

function partsOf(folder: string): Part[] {
  if (readIfPresent(join(folder, EXECUTION)) === undefined) return [];
  const { widened, tasks, ...first } = read(folder, EXECUTION, Execution);
  return [
    { ...first, tasks: tasks ?? choiceOf({ selection: read(folder, PLAN, SavedPlan).selection.cells }) },
    ...widened,
  ];
}

/** The tasks of each job of a folder, oldest first. */
export function tasksOfFolder(folder: string): TaskChoice[] {
  return partsOf(folder).map(({ tasks }) => tasks);
}

/** The id of the folder's job with this plan. Refuses a folder that has only jobs of other benchmarks or agents. */
export function jobOfFolder(folder: string, { suite }: BenchmarkPlan): string | undefined {
  const parts = partsOf(folder);
  const job = parts.find((part) => part.suite === suite.name)?.job;
  if (job || parts.length === 0) return job;
  const remedy = `Repeat its command to go on with it, or ${OWN_FOLDER}`;
  throw new CliError(
    `${folder} holds a run of another benchmark, or with other settings or data. ${remedy}`,
    EXIT.usage,
  );
}

/** Written before any trial is played, so that the same command goes on with this job. `whole` is all of the folder. */
export function savePlan(folder: string, plan: BenchmarkPlan, job: Job, whole = plan, info?: PlayedInfo): void {
  const runs = Object.fromEntries(job.cells.map((cell) => [cell.name, cell.run_id]));
  const parts = new Map(partsOf(folder).map((part) => [part.suite, part]));
  const [first, ...widened] = parts
    .set(job.suite, { job: job.id, suite: job.suite, runs, tasks: choiceOf(plan) })
    .values();
  const { frame, selection, partial, condition_fingerprint } = whole;
  write(folder, EXECUTION, { workers: 1, ...plan.limits, format: 1, ...first, widened });
  write(folder, "benchmark-frame.json", frame);
  write(folder, PLAN, {
    frame,
    selection: { cells: selection.map(frameCell) },
    partial,
    configs: configsOf(whole, info),
    condition_fingerprint,
  });
}

/** A cell that several of the jobs have gets one results file. */
export async function saveOutcome(
  client: Client,
  folder: string,
  jobs: Job | Job[],
  result: BenchmarkResult,
): Promise<void> {
  const started = [jobs].flat().flatMap(({ cells }) => cells.filter((cell) => cell.progress));
  for (const [name, cells] of Map.groupBy(started, (cell) => cell.name)) {
    const runs = await Promise.all(cells.map((cell) => client.runs.get(cell.run_id)));
    await prepareFolder(join(folder, name));
    await saveJoinedResults(client, runs, join(folder, name));
    for (const { id, settings, controls } of runs)
      if (settings.audio_native && controls?.verbose_logs) await saveRecordings(client, id, join(folder, name));
  }
  write(folder, "benchmark-summary.json", result);
}
