import type { Benchmark, BenchmarkCell, FrameCell } from "../api/benchmarks.ts";
import { differenceNotes, withDifferences } from "../api/differences.ts";
import type { Run, TrialResult } from "../api/runs.ts";
import { ENGLISH } from "../core/language/pack.ts";
import { gapBetween, type TaskScores } from "../core/statistics/gap.ts";
import { sum } from "../core/statistics/sample.ts";
import { type LanguageEntry, type LanguageTable, tableOf } from "../suites/languages.ts";
import { type BenchmarkPlan, cellName } from "./plan.ts";

/** The score of a cell or a group of cells, with all that its denominator is made of. */
export interface Coverage {
  expected_trials: number;
  scored_trials: number;
  error_trials: number;
  unscored_trials: number;
  missing_trials: number;
  complete: boolean;
  /** Null unless complete. */
  score: number | null;
  observed_score: number | null;
}

type CellSummary = Coverage & Pick<FrameCell, "language" | "domain">;

export interface Summary extends Coverage {
  benchmark_version: string;
  frame_revision: string;
  /** Null until a trial has ended. */
  condition_fingerprint: string | null;
  by_language: Record<string, Coverage>;
  by_domain: Record<string, Coverage>;
  cells: CellSummary[];
}

export interface BenchmarkResult {
  official_score: number | null;
  /** Why there is none. */
  unofficial: string[];
  /** Our wording that stood in for text that the release lacks. Scores may differ for it. */
  unresolved_phrases: string[];
  /** The differences from the reference's requests that a model could notice, in any cell. */
  notes: string[];
  /** Over the whole benchmark. Its `score` is `official_score`. */
  summary: Summary;
  /** Over what was asked for. */
  requested: Summary;
  /** The cells of `requested`, with their gaps to English. */
  languages?: LanguageTable | undefined;
}

/** A cell's run and its finished trials. */
export interface Played {
  run: Pick<Run, "pins" | "settings">;
  trials: Pick<TrialResult, "task_id" | "reward" | "termination_reason">[];
}

function mean(values: (number | null)[]): number | null {
  const known = values.filter((value) => value !== null);
  return known.length > 0 ? sum(known) / known.length : null;
}

type Trial = Played["trials"][number];

/** The harness's fault, whatever reward it was given. */
const isError = ({ termination_reason: reason }: Trial): boolean =>
  reason === "infrastructure_error" || reason === "unexpected_error";
const isScored = (trial: Trial): boolean => trial.reward !== null && !isError(trial);

/** The mean reward of each task that has a scored trial. */
function taskScores(trials: Trial[], idOf = (taskId: string) => taskId): TaskScores {
  const tasks = Map.groupBy(trials.filter(isScored), (trial) => idOf(trial.task_id));
  return new Map([...tasks].map(([id, own]) => [id, mean(own.map((trial) => trial.reward)) ?? 0]));
}

function scoreCell({ language, domain }: FrameCell, expected: number, trials: Played["trials"]): CellSummary {
  const [scored, errors] = [trials.filter(isScored), trials.filter(isError)];
  const observed_score = mean([...taskScores(trials).values()]);
  const complete = scored.length > 0 && scored.length + errors.length === expected;
  return {
    language,
    domain,
    expected_trials: expected,
    scored_trials: scored.length,
    error_trials: errors.length,
    unscored_trials: trials.length - scored.length - errors.length,
    missing_trials: expected - trials.length,
    complete,
    score: complete ? observed_score : null,
    observed_score,
  };
}

/** Every cell weighs the same, however many tasks it has. */
function scoreGroup(cells: Coverage[]): Coverage {
  const total = (kind: "expected" | "scored" | "error" | "unscored" | "missing"): number =>
    sum(cells.map((cell) => cell[`${kind}_trials`]));
  const complete = cells.every((cell) => cell.complete);
  const observed_score = mean(cells.map((cell) => cell.observed_score));
  return {
    expected_trials: total("expected"),
    scored_trials: total("scored"),
    error_trials: total("error"),
    unscored_trials: total("unscored"),
    missing_trials: total("missing"),
    complete,
    score: complete ? observed_score : null,
    observed_score,
  };
}

function summarise(
  { frame, condition_fingerprint }: BenchmarkPlan,
  scope: FrameCell[],
  played: Map<string, Played>,
): Summary {
  const cells = scope.map((cell) =>
    scoreCell(cell, cell.canonical_task_ids.length * frame.trials.length, played.get(cellName(cell))?.trials ?? []),
  );
  const by = (axis: "language" | "domain"): Record<string, Coverage> =>
    Object.fromEntries([...Map.groupBy(cells, (cell) => cell[axis])].map(([key, group]) => [key, scoreGroup(group)]));
  return {
    benchmark_version: frame.benchmark_version,
    frame_revision: frame.revision,
    condition_fingerprint: cells.some((cell) => cell.missing_trials < cell.expected_trials)
      ? condition_fingerprint
      : null,
    ...scoreGroup(cells),
    by_language: by("language"),
    by_domain: by("domain"),
    cells,
  };
}

/** A widened slice need not have each of its languages in each of its domains. Such a cell has no figures. */
function languagesOf(selection: BenchmarkCell[], requested: Summary, played: Map<string, Played>): LanguageEntry[] {
  const sideOf = (language: string, domain: string): { value: number; tasks: TaskScores } | undefined => {
    const at = selection.findIndex((cell) => cell.language === language && cell.domain === domain);
    const [cell, value] = [selection[at], requested.cells[at]?.score];
    if (!cell || typeof value !== "number") return undefined;
    const canonical = (id: string): string => cell.canonical_task_ids[cell.task_ids.indexOf(id)] ?? id;
    return { value, tasks: taskScores(played.get(cellName(cell))?.trials ?? [], canonical) };
  };
  return Object.keys(requested.by_language).flatMap((language) =>
    Object.keys(requested.by_domain).map((domain) => {
      const [own, english] = [sideOf(language, domain), sideOf(ENGLISH, domain)];
      const paired = language !== ENGLISH && own && english ? gapBetween(own.tasks, english.tasks) : null;
      return { language, domain, value: own?.value ?? null, gap: paired?.value ?? null, paired, run_id: null };
    }),
  );
}

function departures({ pins, settings }: Played["run"]): string[] {
  return [
    settings.user_llm.startsWith("builtin/") ? "The user was a built-in, and no model." : [],
    pins.judged_checks === "not_run" ? "The judged checks were left out." : [],
    settings.communicate_scorer === "substring" ? "Communicated information was not put to the semantic judge." : [],
  ].flat();
}

/** Scores a benchmark as 2.0 does. `played` is by the name of the cell. */
export function scoreBenchmark(
  benchmark: Pick<Benchmark, "unofficial">,
  plan: BenchmarkPlan,
  played: Map<string, Played>,
): BenchmarkResult {
  const whole = summarise(plan, plan.frame.cells, played);
  const requested = summarise(plan, plan.selection, played);
  const reasons = [
    benchmark.unofficial,
    plan.partial ? "Only a slice of the benchmark was asked for." : [],
    requested.complete ? [] : "Not every cell is complete.",
    [...played.values()].flatMap(({ run }) => departures(run)),
  ];
  const unofficial = [...new Set(reasons.flat())];
  const official_score = unofficial.length > 0 ? null : whole.score;
  const unresolved_phrases = [...new Set([...played.values()].flatMap(({ run }) => run.pins.unresolved_phrases))];
  const notes = differenceNotes(withDifferences({}, ...[...played.values()].map(({ run }) => run.pins)));
  const languages = tableOf(languagesOf(plan.selection, requested, played), 1);
  const summary = { ...whole, score: official_score };
  return { official_score, unofficial, unresolved_phrases, notes, summary, requested, languages };
}
