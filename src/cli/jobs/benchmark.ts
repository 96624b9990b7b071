import { withDifferences } from "../../api/differences.ts";
import { RunRequest } from "../../api/runs.ts";
import { BenchmarkError, type BenchmarkPlan, planBenchmark, type Settings } from "../../benchmarks/plan.ts";
import { type BenchmarkResult, type Coverage, type Played, scoreBenchmark } from "../../benchmarks/score.ts";
import { type Widened, widen } from "../../benchmarks/widen.ts";
import { allPages, type Benchmark, type Client, type Estimate, type Job } from "../../client/index.ts";
import { totalCost } from "../../core/results.ts";
import { sum } from "../../core/statistics/sample.ts";
import { expandSuite } from "../../suites/expand.ts";
import { AgentProcess } from "../agent/process.ts";
import { CliError, EXIT } from "../errors.ts";
import { asPulled, requestOf } from "../flags/request.ts";
import type { RunFlags } from "../flags/run.ts";
import { withService } from "../host/connect.ts";
import { costRange } from "../output/estimate.ts";
import { gapSections, gapText } from "../output/languages.ts";
import { note, setLogLevel, warn } from "../output/log.ts";
import { figure } from "../output/score.ts";
import { table } from "../output/table.ts";
import { count, print, printable, printJson } from "../output/text.ts";
import { prepareFolder } from "../results/save.ts";
import { saveOutcome, tasksOfFolder } from "./benchmark-folder.ts";
import { findParts, hasWorkLeft, isOpen, playParts } from "./benchmark-jobs.ts";

const shown = (coverage?: Coverage): string =>
  figure(coverage?.observed_score) + (coverage?.complete === false ? "*" : "");

/** Language × domain, and then the official score or why there is none. */
export function benchmarkText(result: BenchmarkResult): string {
  const { official_score, unofficial, unresolved_phrases, notes, requested, languages } = result;
  const { cells, by_domain, by_language, error_trials, unscored_trials, missing_trials } = requested;
  const domains = Object.keys(by_domain);
  const rows = Object.entries(by_language).map(([language, mean]) => {
    const gaps = languages?.rows.find((row) => row.language === language);
    const own = domains.map((domain) => cells.find((cell) => cell.language === language && cell.domain === domain));
    return [
      language,
      ...own.map((cell, at) => shown(cell) + gapText(gaps?.scores[at])),
      shown(mean) + gapText(gaps?.mean),
    ];
  });
  const hasGap = languages?.rows.some(({ scores }) => scores.some(({ gap }) => gap !== null));
  const lines = [
    `${requested.scored_trials} of ${count(requested.expected_trials, "trial")} scored.`,
    error_trials > 0 ? `${count(error_trials, "infrastructure error")} left out of the score.` : [],
    requested.complete ? [] : `* Incomplete: ${missing_trials} missing, ${unscored_trials} unscored.`,
    unresolved_phrases.length > 0
      ? `Our wording stood in for ${count(unresolved_phrases.length, "phrase")} of the release, so scores may differ.`
      : [],
    notes,
    official_score === null
      ? `No official score. ${unofficial.join(" ")}`
      : `Official score on ${requested.benchmark_version}: ${figure(official_score)}`,
  ];
  const means = ["Mean", ...Object.values(by_domain).map(shown), shown(requested)];
  const title = hasGap ? "Score, and in brackets the gap to English\n" : "";
  const scores = title + table(["Language", ...domains, "Mean"], [...rows, means]);
  return [scores, ...(languages ? gapSections(languages) : []), printable(lines.flat().join("\n"))].join("\n\n");
}

async function planned(benchmark: Benchmark, flags: RunFlags, settings: Settings): Promise<Widened> {
  try {
    const asked = await planBenchmark(benchmark, flags, settings);
    return await widen(benchmark, asked, flags.saveTo ? tasksOfFolder(flags.saveTo) : [], settings);
  } catch (error) {
    throw error instanceof BenchmarkError ? new CliError(error.message, EXIT.usage) : error;
  }
}

/** By the name of the cell, whose tasks may be spread over the jobs. */
async function playedIn(client: Client, jobs: Job[]): Promise<Map<string, Played>> {
  const played = new Map<string, Played>();
  for (const { name, run_id } of jobs.flatMap(({ cells }) => cells.filter((cell) => cell.progress))) {
    const pages = await Array.fromAsync(allPages((cursor) => client.simulations.list(run_id, { cursor, limit: 1000 })));
    const before = played.get(name);
    const own = await client.runs.get(run_id);
    // Of a cell's runs, one that left out judged checks speaks for all.
    const { settings, pins } = before?.run.pins.judged_checks === "not_run" ? before.run : own;
    const run = { settings, pins: withDifferences(pins, own.pins, before?.run.pins ?? {}) };
    played.set(name, { run, trials: [...(before?.trials ?? []), ...pages.flatMap((page) => page.simulations)] });
  }
  return played;
}

async function dryRun(client: Client, { suite, frame, partial }: BenchmarkPlan, json?: boolean): Promise<void> {
  const cells: (Estimate & { name: string })[] = [];
  for (const { name, request } of expandSuite(suite).cells)
    cells.push({ name, ...(await client.runs.estimate(request)) });
  const [low, high] = [totalCost(cells.map(({ cost }) => cost?.low)), totalCost(cells.map(({ cost }) => cost?.high))];
  const cost = low === null || high === null ? null : { low, high };
  if (json) return printJson({ frame, partial, cells, cost });
  const rows = cells.map(({ name, trials, cost }) => [name, trials, costRange(cost)]);
  const trials = count(sum(cells.map((cell) => cell.trials)), "trial");
  const total = `${frame.benchmark_version}: ${trials}, estimated cost ${costRange(cost)}. Nothing was started.`;
  print(`${table(["Cell", "Trials", "Cost"], rows)}\n\n${total}`);
}

/** Runs a named benchmark as a job, or goes on with the jobs of its folder, and prints its score. */
export async function runBenchmark(name: string, flags: RunFlags): Promise<void> {
  if (flags.autoReview)
    throw new CliError("--auto-review is for one run. Review a cell's run once it has ended.", EXIT.usage);
  const settings = requestOf(RunRequest.partial(), asPulled(flags));
  const { saveTo: folder, json, release } = flags;
  setLogLevel(flags.logLevel);
  using agent = flags.dryRun ? undefined : await AgentProcess.open(flags);
  await withService({ readOnly: Boolean(flags.dryRun) }, async ({ client }) => {
    const benchmark = await client.benchmarks.get(name, { release });
    const widened = await planned(benchmark, flags, settings);
    const { whole } = widened;
    const parts = await findParts(client, widened, folder);
    if (flags.dryRun) return dryRun(client, whole, json);
    if (folder) await prepareFolder(folder);
    const jobs = await playParts(client, whole, parts, { folder, maxCost: settings.max_cost, agent });
    const result = scoreBenchmark(benchmark, whole, await playedIn(client, jobs));
    if (folder) await saveOutcome(client, folder, jobs, result);
    if (!result.requested.complete) process.exitCode = EXIT.incomplete;
    if (json) printJson({ job: jobs.at(-1)?.id, jobs: jobs.map(({ id }) => id), ...result });
    else print(benchmarkText(result));
    for (const { status, message } of jobs) if (status !== "completed" && message) warn(message);
    if (jobs.filter(isOpen).some(hasWorkLeft))
      note("To go on with the trials that have no score, repeat this command.");
  });
}
