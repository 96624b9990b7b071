import type {
  Benchmark,
  BenchmarkCell,
  BenchmarkPlan,
  BenchmarkRequest,
  BenchmarkScope,
  FrameCell,
  TaskChoice,
} from "../api/benchmarks.ts";
import { RunRequest } from "../api/runs.ts";
import { flagOf } from "../api/settings/table.ts";
import type { SuiteDocument } from "../api/suites.ts";
import { ENGLISH } from "../core/language/pack.ts";
import { suggestion } from "../core/suggest.ts";
import { dumps } from "../core/values/python.ts";
import { sha256 } from "../packs/format.ts";
import { scoredFields } from "./comparability.ts";
import { errorOf, SuiteError } from "./errors.ts";

type Settings = Partial<RunRequest> & Record<string, unknown>;
type Slice = Omit<BenchmarkRequest, "name" | "settings">;

export interface PlannedBenchmark {
  plan: BenchmarkPlan;
  /** Plays the tasks that no other part has. Its name covers the settings and the tasks. */
  suite: SuiteDocument & { name: string; cells: Settings[] };
  scope: BenchmarkScope;
}

const refusal = (message: string): SuiteError => new SuiteError([], message);

const CONVERSATIONS_AT_ONCE = 32;
const CUSTOM_ONLY = ["task_set_name", "task_split_name", "retrieval_config_kwargs", "language_pack"];
const digest = (value: unknown): Promise<string> =>
  sha256(new TextEncoder().encode(dumps(value, { sortKeys: true })) as Uint8Array<ArrayBuffer>);

export const cellName = ({ language, domain }: Pick<FrameCell, "language" | "domain">): string =>
  `${language}-${domain}`;

export function frameCell({ language, domain, canonical_task_ids, binding_revision }: FrameCell): FrameCell {
  return { language, domain, canonical_task_ids, binding_revision };
}

export function choiceOf(cells: FrameCell[]): TaskChoice {
  return Object.fromEntries(cells.map((cell) => [cellName(cell), cell.canonical_task_ids]));
}

function checkSettings({ name, mode, fixed }: Benchmark, settings: Settings): void {
  const { error } = RunRequest.partial().safeParse(settings, { reportInput: true });
  if (error) throw errorOf(error, () => Object.keys(RunRequest.shape));
  const required = { localize_db: true, original_tasks: false, audio_native: mode === "voice", ...fixed };
  const changed = Object.entries(required).find(([field, value]) => (settings[field] ?? value) !== value)?.[0];
  const field = changed ?? CUSTOM_ONLY.find((custom) => settings[custom] !== undefined);
  if (!field) return;
  const flag = flagOf(settings[field] === false ? `no_${field}` : field);
  throw refusal(`The ${mode} benchmark "${name}" fixes ${field}. Leave out ${flag}, or --benchmark.`);
}

function sliceOf({ name, cells }: Benchmark, { domains, languages }: Slice): BenchmarkCell[] {
  for (const [axis, wanted] of [
    ["domain", domains],
    ["language", languages],
  ] as const) {
    const known = [...new Set(cells.map((cell) => cell[axis]))];
    const stray = wanted?.find((value) => !known.includes(value));
    if (stray) throw refusal(`The benchmark ${name} has no ${axis} "${stray}". ${suggestion(stray, known)}`);
  }
  return cells.filter(
    (cell) => (domains?.includes(cell.domain) ?? true) && (languages?.includes(cell.language) ?? true),
  );
}

function sampleOf(cell: BenchmarkCell, ids: string[] | undefined, most: number | undefined): BenchmarkCell {
  const { canonical_task_ids: all, domain } = cell;
  if (cell.missing) throw refusal(cell.missing);
  const stray = ids?.find((id) => !all.includes(id));
  if (stray) throw refusal(`--task-ids: "${stray}" is not among its tasks of ${domain}. ${suggestion(stray, all)}`);
  if (most && most > all.length) throw refusal(`--num-tasks can be at most ${all.length} for ${domain}.`);
  const kept = new Set(ids ?? all.slice(0, most));
  const isKept = (_: string, at: number): boolean => kept.has(all[at] ?? "");
  return { ...cell, canonical_task_ids: all.filter(isKept), task_ids: cell.task_ids.filter(isKept) };
}

function select(benchmark: Benchmark, slice: Slice, { task_ids, num_tasks }: Settings): BenchmarkCell[] {
  const cells = sliceOf(benchmark, slice);
  if ((task_ids || num_tasks) && !benchmark.allows_samples)
    throw refusal(`${benchmark.name} runs whole domains only. For a sample, leave out --benchmark.`);
  if (task_ids && num_tasks) throw refusal("Give --task-ids or --num-tasks, not both.");
  if (task_ids && new Set(cells.map((cell) => cell.domain)).size > 1)
    throw refusal("--task-ids needs exactly one --domain.");
  return cells.map((cell) => sampleOf(cell, task_ids?.map(String), num_tasks ?? undefined));
}

/** The benchmark's simulated user is for an agent with a model, and its arguments are for that user alone. */
function usualSettings({ defaults }: Benchmark, settings: Settings): Settings {
  const { user_llm, user_llm_args, ...rest } = defaults;
  const hasIt = settings.user_llm ? settings.user_llm === user_llm : !settings.agent_llm?.startsWith("builtin/");
  return hasIt ? defaults : rest;
}

/** The cells with only the tasks that `wanted` accepts. */
function cellsWith({ cells }: Benchmark, wanted: (cell: string, taskId: string) => boolean): BenchmarkCell[] {
  return cells.flatMap((cell) => {
    const ids = cell.canonical_task_ids.filter((id) => wanted(cellName(cell), id));
    return ids.length > 0 ? sampleOf(cell, ids, undefined) : [];
  });
}

/** Divides the job's limits among its cells, rounding up. */
function suiteCells({ names_english }: Benchmark, cells: BenchmarkCell[], limits: BenchmarkPlan["limits"]): Settings[] {
  const share = (limit: number): number => Math.ceil(limit / cells.length);
  const shares = Object.entries(limits.provider_limits ?? {}).map(([provider, limit]) => [provider, share(limit)]);
  return cells.map((cell) => ({
    name: cellName(cell),
    domain: cell.domain,
    release: cell.release,
    ...((cell.language !== ENGLISH || names_english) && { language: cell.language }),
    task_ids: cell.task_ids,
    max_concurrency: share(limits.global_limit),
    ...(limits.provider_limits && { provider_limit: Object.fromEntries(shares) }),
  }));
}

/** Plans a benchmark, or a slice of it. A run's tasks are frozen, so a slice is widened by a job for the new tasks. */
export async function planBenchmark(
  benchmark: Benchmark,
  slice: Slice,
  given: Record<string, unknown>,
): Promise<PlannedBenchmark> {
  // Saved folders hold suite names, whose hash has a null `agent` for an agent that is a local program.
  const settings: Settings = Object.fromEntries(
    Object.entries(given).filter(([field, value]) => value !== null || field === "agent"),
  );
  checkSettings(benchmark, settings);
  const { domain, language, release, name, task_ids, num_tasks, max_cost, max_concurrency, ...own } = settings;
  const defaults = { ...usualSettings(benchmark, own), ...own, ...benchmark.fixed };
  const condition_fingerprint = await digest(scoredFields(defaults));
  const limits = {
    provider_limits: RunRequest.shape.provider_limit.parse(own.provider_limit) ?? null,
    global_limit: max_concurrency ?? CONVERSATIONS_AT_ONCE,
  };

  const asked = slice.tasks ?? choiceOf(select(benchmark, slice, settings));
  const others = (slice.other_parts ?? []).map(({ tasks }) => tasks);
  const among = (choices: TaskChoice[]) => (cell: string, id: string) => choices.some((one) => one[cell]?.includes(id));
  const selection = cellsWith(benchmark, among([asked, ...others]));
  const added = cellsWith(benchmark, (cell, id) => among([asked])(cell, id) && !among(others)(cell, id));
  const parts = [...others.map((tasks) => cellsWith(benchmark, among([tasks]))), ...(added.length > 0 ? [added] : [])];
  const size = (cells: FrameCell[]): number => cells.flatMap((cell) => cell.canonical_task_ids).length;
  if (size(parts.flat()) > size(selection)) throw refusal("Two of other_parts have the same task.");

  const { benchmark_version, revision, mode, unofficial } = benchmark;
  const suiteName = async (cells: BenchmarkCell[]): Promise<string> =>
    `${benchmark.name}-${(await digest([benchmark_version, revision, condition_fingerprint, cells])).slice(0, 12)}`;
  const trials = Array.from({ length: own.num_trials ?? 1 }, (_, trial) => trial);
  const cells = benchmark.cells.map((cell) => ({
    language: cell.language,
    domain: cell.domain,
    trials: size([cell]) * trials.length,
    requested_trials: size(selection.filter((chosen) => cellName(chosen) === cellName(cell))) * trials.length,
  }));
  const jobs = (slice.other_parts ?? []).flatMap(({ job }) => job ?? []);
  return {
    plan: {
      frame: { benchmark_version, revision, mode, trials, cells: benchmark.cells.map(frameCell) },
      selection,
      partial: isPartial(cells),
      condition_fingerprint,
      limits,
      parts: await Promise.all(parts.map(async (part) => ({ suite: await suiteName(part), tasks: choiceOf(part) }))),
    },
    suite: {
      name: await suiteName(added),
      defaults,
      cells: suiteCells(benchmark, added, limits),
      gate: { max_cost: max_cost ?? undefined },
    },
    scope: { benchmark_version, revision, unofficial, condition_fingerprint, cells, jobs },
  };
}

/** A cell that was imported without its tasks has no trials, and cannot be among those asked for. */
export function isPartial(cells: BenchmarkScope["cells"]): boolean {
  return cells.some(({ trials, requested_trials }) => requested_trials === 0 || requested_trials < trials);
}
