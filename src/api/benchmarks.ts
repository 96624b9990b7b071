import { z } from "zod";
import { LIMITS } from "./limits.ts";
import { ScoreEstimate } from "./scores.ts";

export const LanguageGap = z
  .object({
    ...ScoreEstimate.shape,
    standard_error: z.number().nullable(),
    tasks: z.int().describe("The canonical tasks that both languages have. The gap is over these."),
    unshared_tasks: z.int().describe("Those that only one of them has."),
  })
  .meta({ id: "LanguageGap" });

export const LanguageScore = z
  .object({
    value: z.number().nullable().describe("Null unless the cell, or each cell of a mean, is complete."),
    gap: z.number().nullable().describe("This language minus English. Null for English, and without both scores."),
    paired: LanguageGap.nullable().describe("The gap with its 95% interval. Null too if the job did not record it."),
    run_id: z.string().nullable().describe("Null for a mean, and for a cell that has no run."),
  })
  .meta({ id: "LanguageScore" });
export type LanguageScore = z.infer<typeof LanguageScore>;

/** Scores by language and domain. */
export const LanguageTable = z
  .object({
    k: z.int(),
    domains: z.array(z.string()),
    rows: z
      .array(z.object({ language: z.string(), scores: z.array(LanguageScore), mean: LanguageScore }))
      .describe("English comes first. `mean` is the unweighted mean of the domains."),
  })
  .meta({ id: "LanguageTable" });
export type LanguageTable = z.infer<typeof LanguageTable>;

export const FrameCell = z.object({
  language: z.string(),
  domain: z.string(),
  canonical_task_ids: z.array(z.string()).describe("The same in every language, in the subset's order."),
  binding_revision: z.string().describe("The manifest's label for the cell's data."),
});
export type FrameCell = z.infer<typeof FrameCell>;

export const BenchmarkCell = FrameCell.extend({
  task_ids: z.array(z.string()).describe("The ids of those tasks in this language's data."),
  release: z.string(),
  missing: z.string().nullable().describe("Why the cell cannot run here, and what to import."),
});
export type BenchmarkCell = z.infer<typeof BenchmarkCell>;

/** A named benchmark, as this deployment can run it. */
export const Benchmark = z
  .object({
    name: z.string(),
    benchmark_version: z.string(),
    revision: z.string(),
    mode: z.enum(["text", "voice"]),
    cells: z.array(BenchmarkCell),
    fixed: z.record(z.string(), z.unknown()).describe("Settings of every cell's run."),
    defaults: z.record(z.string(), z.unknown()).describe("Its settings unless you give others."),
    allows_samples: z.boolean(),
    names_english: z
      .boolean()
      .optional()
      .describe("Whether an English cell's run is given `language` too, so that it has a pack as the others have."),
    unofficial: z.array(z.string()).describe("Why even a whole run of it has no official score."),
  })
  .meta({ id: "Benchmark" });
export type Benchmark = z.infer<typeof Benchmark>;

export const TaskChoice = z
  .record(z.string().max(300), z.array(z.string().max(1000)))
  .describe("Canonical task ids, by the name of the cell, such as `es-airline`.");
export type TaskChoice = z.infer<typeof TaskChoice>;

/** A named benchmark to run, or a slice of it. */
export const BenchmarkRequest = z
  .strictObject({
    name: z.string().max(200),
    settings: z
      .record(z.string(), z.unknown())
      .nullish()
      .describe("Fields of a run. `max_cost`, `max_concurrency` and `provider_limit` are for all cells together."),
    domains: z.array(z.string()).min(1).nullish().describe("Only the cells of these domains."),
    languages: z.array(z.string()).min(1).nullish().describe("Only the cells in these languages."),
    tasks: TaskChoice.nullish().describe("Exactly these tasks, in the place of any other choice of cells or tasks."),
    other_parts: z
      .array(z.strictObject({ tasks: TaskChoice, job: z.string().max(200).nullish() }))
      .max(LIMITS.pageSize)
      .nullish()
      .describe(
        "Tasks that other jobs play with the same settings. This job leaves them out, and is scored with them.",
      ),
  })
  .meta({ id: "BenchmarkRequest" });
export type BenchmarkRequest = z.infer<typeof BenchmarkRequest>;

export const BenchmarkPlan = z
  .object({
    frame: Benchmark.pick({ benchmark_version: true, revision: true, mode: true })
      .extend({ trials: z.array(z.int()), cells: z.array(FrameCell) })
      .describe("The whole benchmark, whatever is selected."),
    selection: z.array(BenchmarkCell).describe("The tasks of all parts."),
    partial: z.boolean(),
    condition_fingerprint: z.string().describe("A hash of the settings that bear on a score. It covers no key."),
    limits: z.object({ provider_limits: z.record(z.string(), z.int()).nullable(), global_limit: z.int() }),
    parts: z
      .array(z.object({ suite: z.string(), tasks: TaskChoice }))
      .describe("The other parts, then the remaining tasks if there are any. `suite` is the name that its job has."),
  })
  .meta({ id: "BenchmarkPlan" });
export type BenchmarkPlan = z.infer<typeof BenchmarkPlan>;

/** The score of a cell or a group of cells, with all that its denominator is made of. */
export const Coverage = z
  .object({
    expected_trials: z.int(),
    scored_trials: z.int(),
    error_trials: z.int(),
    unscored_trials: z.int(),
    missing_trials: z.int(),
    complete: z.boolean(),
    score: z.number().nullable().describe("Null unless complete."),
    observed_score: z.number().nullable(),
  })
  .meta({ id: "Coverage" });
export type Coverage = z.infer<typeof Coverage>;

export const BenchmarkSummary = z
  .object({
    benchmark_version: z.string(),
    frame_revision: z.string(),
    condition_fingerprint: z.string().nullable().describe("Null until a trial has ended."),
    ...Coverage.shape,
    by_language: z.record(z.string(), Coverage),
    by_domain: z.record(z.string(), Coverage),
    cells: z.array(z.object({ language: z.string(), domain: z.string(), ...Coverage.shape })),
  })
  .meta({ id: "BenchmarkSummary" });
export type BenchmarkSummary = z.infer<typeof BenchmarkSummary>;

export const BenchmarkResult = z
  .object({
    official_score: z.number().nullable(),
    unofficial: z.array(z.string()).describe("Why there is no official score."),
    unresolved_phrases: z.array(z.string()).describe("Our wording that stood in for text that the release lacks."),
    notes: z.array(z.string()).describe("The differences from the reference's requests that a model could notice."),
    summary: BenchmarkSummary.describe("Over the whole benchmark. Its `score` is `official_score`."),
    requested: BenchmarkSummary.describe("Over what was asked for."),
    languages: LanguageTable.optional().describe("The cells of `requested`, with their gaps to English."),
  })
  .meta({ id: "BenchmarkResult" });
export type BenchmarkResult = z.infer<typeof BenchmarkResult>;

/** What a job stores in order to be scored as a benchmark, whatever is imported later. */
export interface BenchmarkScope extends Pick<Benchmark, "benchmark_version" | "revision" | "unofficial"> {
  condition_fingerprint: string;
  /** The trials of each cell: in the whole benchmark, and of the tasks that were asked for. */
  cells: { language: string; domain: string; trials: number; requested_trials: number }[];
  /** The jobs of the other parts. */
  jobs: string[];
}
