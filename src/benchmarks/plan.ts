import type { Benchmark, BenchmarkCell, FrameCell } from "../api/benchmarks.ts";
import { RunRequest } from "../api/runs.ts";
import { flagOf } from "../api/settings/table.ts";
import type { SuiteDocument } from "../api/suites.ts";
import { ENGLISH } from "../core/language/pack.ts";
import { suggestion } from "../core/suggest.ts";
import { dumps } from "../core/values/python.ts";
import { sha256 } from "../packs/format.ts";
import { scoredFields } from "../suites/comparability.ts";

/** A request that a named benchmark cannot be run with. The message names the flag. */
export class BenchmarkError extends Error {}

/** Which of a benchmark's cells to run. By default all. */
export interface Slice {
  domains?: string[];
  languages?: string[];
}

export type Settings = Partial<RunRequest> & Record<string, unknown>;

/** Canonical task ids, by the name of the cell. */
export type TaskChoice = Record<string, string[]>;

export interface BenchmarkPlan {
  /** The whole benchmark, whatever is selected. */
  frame: Pick<Benchmark, "benchmark_version" | "revision" | "mode"> & { trials: number[]; cells: FrameCell[] };
  selection: BenchmarkCell[];
  partial: boolean;
  /** Covers the settings that bear on a score, and no key. */
  condition_fingerprint: string;
  /** Conversations and calls at once over all cells, as they were asked for. */
  limits: { provider_limits: Record<string, number> | null; global_limit: number };
  /** Its name covers the conditions and the selection, so the same command finds its job again. */
  suite: SuiteDocument & { name: string; cells: Settings[] };
}

const CONVERSATIONS_AT_ONCE = 32;
const CUSTOM_ONLY = ["task_set_name", "task_split_name", "retrieval_config_kwargs", "language_pack"];
const digest = (value: unknown): Promise<string> =>
  sha256(new TextEncoder().encode(dumps(value, { sortKeys: true })) as Uint8Array<ArrayBuffer>);

export const cellName = ({ language, domain }: FrameCell): string => `${language}-${domain}`;

export function frameCell({ language, domain, canonical_task_ids, binding_revision }: FrameCell): FrameCell {
  return { language, domain, canonical_task_ids, binding_revision };
}

export function choiceOf({ selection }: { selection: FrameCell[] }): TaskChoice {
  return Object.fromEntries(selection.map((cell) => [cellName(cell), cell.canonical_task_ids]));
}

function checkSettings({ name, mode, fixed }: Benchmark, settings: Settings): void {
  const required = { localize_db: true, original_tasks: false, audio_native: mode === "voice", ...fixed };
  const changed = Object.entries(required).find(([field, value]) => (settings[field] ?? value) !== value)?.[0];
  const field = changed ?? CUSTOM_ONLY.find((custom) => settings[custom] !== undefined);
  if (!field) return;
  const flag = flagOf(settings[field] === false ? `no_${field}` : field);
  throw new BenchmarkError(`The ${mode} benchmark "${name}" fixes ${field}. Leave out ${flag}, or --benchmark.`);
}

function sliceOf({ name, cells }: Benchmark, { domains, languages }: Slice): BenchmarkCell[] {
  for (const [axis, wanted] of [
    ["domain", domains],
    ["language", languages],
  ] as const) {
    const known = [...new Set(cells.map((cell) => cell[axis]))];
    const stray = wanted?.find((value) => !known.includes(value));
    if (stray) throw new BenchmarkError(`The benchmark ${name} has no ${axis} "${stray}". ${suggestion(stray, known)}`);
  }
  return cells.filter(
    (cell) => (domains?.includes(cell.domain) ?? true) && (languages?.includes(cell.language) ?? true),
  );
}

function sampleOf(cell: BenchmarkCell, ids: string[] | undefined, most: number | undefined): BenchmarkCell {
  const { canonical_task_ids: all, domain } = cell;
  if (cell.missing) throw new BenchmarkError(cell.missing);
  const stray = ids?.find((id) => !all.includes(id));
  if (stray)
    throw new BenchmarkError(`--task-ids: "${stray}" is not among its tasks of ${domain}. ${suggestion(stray, all)}`);
  if (most && most > all.length) throw new BenchmarkError(`--num-tasks can be at most ${all.length} for ${domain}.`);
  const kept = new Set(ids ?? all.slice(0, most));
  const isKept = (_: string, at: number): boolean => kept.has(all[at] ?? "");
  return { ...cell, canonical_task_ids: all.filter(isKept), task_ids: cell.task_ids.filter(isKept) };
}

function select(benchmark: Benchmark, slice: Slice, { task_ids, num_tasks }: Settings): BenchmarkCell[] {
  const cells = sliceOf(benchmark, slice);
  if ((task_ids || num_tasks) && !benchmark.allows_samples)
    throw new BenchmarkError(`${benchmark.name} runs whole domains only. For a sample, leave out --benchmark.`);
  if (task_ids && num_tasks) throw new BenchmarkError("Give --task-ids or --num-tasks, not both.");
  if (task_ids && new Set(cells.map((cell) => cell.domain)).size > 1)
    throw new BenchmarkError("--task-ids needs exactly one --domain.");
  return cells.map((cell) => sampleOf(cell, task_ids?.map(String), num_tasks ?? undefined));
}

/** The benchmark's simulated user is for an agent with a model, and its arguments are for that user alone. */
function usualSettings({ defaults }: Benchmark, settings: Settings): Settings {
  const { user_llm, user_llm_args, ...rest } = defaults;
  const hasIt = settings.user_llm ? settings.user_llm === user_llm : !settings.agent_llm?.startsWith("builtin/");
  return hasIt ? defaults : rest;
}

/** Makes the suite that runs a benchmark, or a slice of it, with these settings. */
export async function planBenchmark(benchmark: Benchmark, slice: Slice, settings: Settings): Promise<BenchmarkPlan> {
  checkSettings(benchmark, settings);
  return planOf(benchmark, select(benchmark, slice, settings), settings);
}

/** The same for chosen tasks. One that the benchmark does not have is passed over. */
export function planChoice(benchmark: Benchmark, choice: TaskChoice, settings: Settings): Promise<BenchmarkPlan> {
  const selection = benchmark.cells.flatMap((cell) => {
    const ids = choice[cellName(cell)]?.filter((id) => cell.canonical_task_ids.includes(id));
    return ids?.length ? sampleOf(cell, ids, undefined) : [];
  });
  return planOf(benchmark, selection, settings);
}

async function planOf(benchmark: Benchmark, selection: BenchmarkCell[], settings: Settings): Promise<BenchmarkPlan> {
  const { domain, language, release, name, task_ids, num_tasks, max_cost, max_concurrency, ...own } = settings;
  const defaults = { ...usualSettings(benchmark, own), ...own, ...benchmark.fixed };
  const condition_fingerprint = await digest(scoredFields(defaults));
  const provider_limits = RunRequest.shape.provider_limit.parse(own.provider_limit) ?? null;
  const global_limit = max_concurrency ?? CONVERSATIONS_AT_ONCE;
  const share = (limit: number): number => Math.ceil(limit / selection.length);
  const shares = Object.entries(provider_limits ?? {}).map(([provider, limit]) => [provider, share(limit)]);
  const cells = selection.map((cell) => ({
    name: cellName(cell),
    domain: cell.domain,
    release: cell.release,
    ...((cell.language !== ENGLISH || benchmark.names_english) && { language: cell.language }),
    task_ids: cell.task_ids,
    max_concurrency: share(global_limit),
    ...(provider_limits && { provider_limit: Object.fromEntries(shares) }),
  }));
  const { benchmark_version, revision, mode } = benchmark;
  const trials = Array.from({ length: own.num_trials ?? 1 }, (_, trial) => trial);
  const size = (all: FrameCell[]): number => all.flatMap((cell) => cell.canonical_task_ids).length;
  const identity = await digest([benchmark_version, revision, condition_fingerprint, selection]);
  return {
    frame: { benchmark_version, revision, mode, trials, cells: benchmark.cells.map(frameCell) },
    selection,
    partial: selection.length < benchmark.cells.length || size(selection) < size(benchmark.cells),
    condition_fingerprint,
    limits: { provider_limits, global_limit },
    suite: { name: `${benchmark.name}-${identity.slice(0, 12)}`, defaults, cells, gate: { max_cost } },
  };
}
