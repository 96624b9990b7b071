import { withDifferences } from "../../api/differences.ts";
import { RunRequest } from "../../api/runs.ts";
import { BenchmarkError, type BenchmarkPlan, planBenchmark, type Settings } from "../../benchmarks/plan.ts";
import { type Played, scoreBenchmark } from "../../benchmarks/score.ts";
import { type Widened, widen } from "../../benchmarks/widen.ts";
import { allPages, type Benchmark, type Client, type Estimate, type Job } from "../../client/index.ts";
import { totalCost } from "../../core/results.ts";
import { sum } from "../../core/statistics/sample.ts";
import { expandSuite } from "../../suites/expand.ts";
import { asPulled } from "../agent/flags.ts";
import { AgentProcess } from "../agent/process.ts";
import { saveOutcome, tasksOfFolder } from "../benchmark-folder.ts";
import { findParts, hasWorkLeft, isOpen, playParts } from "../benchmark-jobs.ts";
import type { RunFlags } from "../commands/run.ts";
import { withService } from "../connect.ts";
import { CliError, EXIT } from "../errors.ts";
import { benchmarkText } from "../output/benchmark.ts";
import { costRange } from "../output/estimate.ts";
import { note, setLogLevel, warn } from "../output/log.ts";
import { table } from "../output/table.ts";
import { count, print, printJson } from "../output/text.ts";
import { prepareFolder } from "../results-file.ts";
import { requestOf } from "../run-request.ts";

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
