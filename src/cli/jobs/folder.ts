import { join } from "node:path";
import { z } from "zod";
import { type BenchmarkPlan, type BenchmarkResult, FrameCell, TaskChoice } from "../../api/benchmarks.ts";
import type { Job } from "../../api/jobs.ts";
import type { RunSettings } from "../../api/runs.ts";
import type { Client } from "../../client/index.ts";
import { piecesOf } from "../../results/pieces.ts";
import { cellName, choiceOf, frameCell } from "../../suites/benchmark-plan.ts";
import { CliError, EXIT } from "../errors.ts";
import { readIfPresent, writeText } from "../files.ts";
import { prepareFolder, saveJoinedResults, saveLogs } from "../results/save.ts";

const EXECUTION = "execution.json";
const PLAN = "benchmark-plan.json";
const OWN_FOLDER = "give this command its own --save-to.";
const JUDGE_PROMPT = "communicate-semantic-v1";

/** A job that saves to the folder. Only a benchmark's has `tasks`. */
const SavedJob = z.object({
  job: z.string(),
  suite: z.string(),
  runs: z.record(z.string(), z.string()),
  tasks: TaskChoice.optional(),
});
type SavedJob = z.infer<typeof SavedJob>;

/** The first job's fields are at the top, and the jobs that widened a benchmark follow. */
const Execution = SavedJob.extend({ widened: z.array(SavedJob).default([]) });
const SavedPlan = z.object({ selection: z.object({ cells: z.array(FrameCell) }) });

/** The `info` of a results file that was played here. */
interface PlayedInfo {
  elicitation?: object;
  audio_native_config?: object;
  tau_edge: { settings: RunSettings };
}

function write(folder: string, name: string, value: unknown): void {
  writeText(join(folder, name), `${JSON.stringify(value, null, 2)}\n`);
}

function read<T>(folder: string, name: string, schema: z.ZodType<T>): T | undefined {
  const text = readIfPresent(join(folder, name));
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    const cause = "is damaged or the reference's own, so it names no job to go on with";
    throw new CliError(`${join(folder, name)} ${cause}. Restore it, or ${OWN_FOLDER}`, EXIT.usage);
  }
}

/** The jobs of a folder, oldest first. */
export function savedJobs(folder: string): SavedJob[] {
  const execution = read(folder, EXECUTION, Execution);
  if (!execution) return [];
  const { widened, ...first } = execution;
  // The first format kept a benchmark's tasks in the plan alone.
  const plan = first.tasks ? undefined : read(folder, PLAN, SavedPlan);
  return [plan ? { ...first, tasks: choiceOf(plan.selection.cells) } : first, ...widened];
}

/** The error for a folder whose job is not the one that this command describes. */
export function otherJob(folder: string, detail = ""): CliError {
  const cause = `${folder} holds a job with other cells, settings or data.`;
  const remedy = `Repeat its command to go on with it, or ${OWN_FOLDER}`;
  return new CliError([cause, detail, remedy].filter(Boolean).join(" "), EXIT.usage);
}

/** Notes the job in the folder, so that the same command goes on with it. `plan` is that of its benchmark. */
export function recordJob(folder: string, { id, suite, cells }: Job, plan?: BenchmarkPlan): void {
  const runs = Object.fromEntries(cells.map((cell) => [cell.name, cell.run_id]));
  const tasks = plan?.parts.find((part) => part.suite === suite)?.tasks;
  const bySuite = new Map(savedJobs(folder).map((saved) => [saved.suite, saved]));
  const [first, ...widened] = bySuite.set(suite, { job: id, suite, runs, tasks }).values();
  write(folder, EXECUTION, { ...(plan && { workers: 1, ...plan.limits }), format: 1, ...first, widened });
  if (plan) writePlan(folder, plan);
}

/** The settings that all cells share, under 2.0's names. Those that have no counterpart here are left out. */
function sharedConfig({ elicitation, audio_native_config, tau_edge: { settings } }: PlayedInfo): object {
  const { communicate_judge: judge, num_trials, max_errors, timeout, seed } = settings;
  const { speech_complexity, hallucination_retries, agent, user, max_steps, enforce_communication_protocol } = settings;
  const inText = { agent, llm_agent: settings.agent_llm, llm_args_agent: settings.agent_llm_args, user, max_steps };
  return {
    elicitation: elicitation ?? null,
    communicate_scoring: judge
      ? { scorer: "semantic", judge: { ...judge, prompt_version: JUDGE_PROMPT } }
      : { scorer: "substring", judge: null },
    llm_user: settings.user_llm,
    llm_args_user: settings.user_llm_args,
    num_trials,
    max_errors,
    timeout,
    seed,
    retrieval_config: settings.retrieval_config ?? null,
    retrieval_config_kwargs: settings.retrieval_config_kwargs ?? null,
    ...(audio_native_config
      ? { audio_native_config, speech_complexity, hallucination_retries }
      : { ...inText, enforce_communication_protocol }),
  };
}

/** The `configs` of 2.0's plan, one for each cell asked for. `info` is any cell's, and gives the settings in effect. */
function configsOf({ frame, selection, condition_fingerprint }: BenchmarkPlan, info?: PlayedInfo): object[] {
  const conditions = info && sharedConfig(info);
  return selection.map((cell) => ({
    ...conditions,
    language: cell.language,
    domain: cell.domain,
    task_set_name: null,
    task_split_name: null,
    task_ids: cell.task_ids,
    num_tasks: null,
    auto_resume: true,
    save_to: cellName(cell),
    benchmark: {
      benchmark_version: frame.benchmark_version,
      frame_revision: frame.revision,
      language: cell.language,
      domain: cell.domain,
      binding_revision: cell.binding_revision,
      canonical_task_ids: frame.cells.find((whole) => cellName(whole) === cellName(cell))?.canonical_task_ids,
      selected_task_ids: cell.canonical_task_ids,
      trials: frame.trials,
      condition_fingerprint,
      conditions,
    },
  }));
}

function writePlan(folder: string, plan: BenchmarkPlan, info?: PlayedInfo): void {
  const { frame, selection, partial, condition_fingerprint } = plan;
  const configs = configsOf(plan, info);
  write(folder, "benchmark-frame.json", frame);
  write(folder, PLAN, {
    frame,
    selection: { cells: selection.map(frameCell) },
    partial,
    configs,
    condition_fingerprint,
  });
}

/** Adds to the saved plan the settings in effect, which are known only once a run exists. */
export async function recordSettings(client: Client, folder: string, job: Job, plan: BenchmarkPlan): Promise<void> {
  const [cell] = job.cells;
  if (!cell?.progress) return;
  for await (const { key, text } of piecesOf(await client.runs.results(cell.run_id)))
    if (key === "info") return writePlan(folder, plan, JSON.parse(text));
}

/** Gives each cell a folder with its results and logs. A cell that several of the jobs have gets one results file. */
export async function saveCells(client: Client, folder: string, jobs: Job[], score?: BenchmarkResult): Promise<void> {
  const started = jobs.flatMap(({ cells }) => cells.filter((cell) => cell.progress));
  for (const [name, cells] of Map.groupBy(started, (cell) => cell.name)) {
    const runs = await Promise.all(cells.map((cell) => client.runs.get(cell.run_id)));
    const path = join(folder, name.replace(/[/\\]/g, "-"));
    await prepareFolder(path);
    await saveJoinedResults(client, runs, path);
    for (const [at, run] of runs.entries()) await saveLogs(client, run, path, at > 0 ? `${run.id}-` : "");
  }
  if (score) write(folder, "benchmark-summary.json", score);
}
