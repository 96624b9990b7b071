import type { BenchmarkPlan, BenchmarkRequest, BenchmarkResult, TaskChoice } from "../../api/benchmarks.ts";
import type { Job } from "../../api/jobs.ts";
import { RunRequest } from "../../api/runs.ts";
import type { Client } from "../../client/index.ts";
import { sum } from "../../core/statistics/sample.ts";
import { choiceOf } from "../../suites/benchmark-plan.ts";
import { AgentProcess } from "../agent/process.ts";
import { CliError, EXIT } from "../errors.ts";
import { asPulled, programOf, requestOf } from "../flags/request.ts";
import type { RunFlags } from "../flags/run.ts";
import { withService } from "../host/connect.ts";
import { costRange } from "../output/estimate.ts";
import { benchmarkText } from "../output/job-scores.ts";
import { setLogLevel, warn } from "../output/log.ts";
import { table } from "../output/table.ts";
import { count, dollars, print, printJson } from "../output/text.ts";
import { prepareFolder } from "../results/save.ts";
import { otherJob, saveCells, savedJobs } from "./folder.ts";
import { findSavedJob, hasWorkLeft, playJob } from "./runner.ts";

/** The tasks that one job plays, with that job if it exists. A folder has one part for each time it was widened. */
interface Part {
  tasks: TaskChoice;
  job: Job | undefined;
}

async function dryRun(client: Client, request: BenchmarkRequest, plan: BenchmarkPlan, json?: boolean): Promise<void> {
  const { frame, partial, selection } = plan;
  const { cells, cost } = await client.jobs.estimate({ benchmark: { ...request, tasks: choiceOf(selection) } });
  if (json) return printJson({ frame, partial, cells, cost });
  const rows = cells.map(({ name, trials, cost }) => [name, trials, costRange(cost)]);
  const trials = count(sum(cells.map((cell) => cell.trials)), "trial");
  const total = `${frame.benchmark_version}: ${trials}, estimated cost ${costRange(cost)}. Nothing was started.`;
  print(`${table(["Cell", "Trials", "Cost"], rows)}\n\n${total}`);
}

/** Plans the request together with all that its folder was asked for before. */
async function planInFolder(client: Client, request: BenchmarkRequest, folder?: string): Promise<BenchmarkPlan> {
  const saved = folder ? savedJobs(folder) : [];
  const plan = await client.benchmarks.plan({ ...request, other_parts: saved.map(({ tasks = {} }) => ({ tasks })) });
  if (folder && saved.some(({ suite }, at) => suite !== plan.parts[at]?.suite)) throw otherJob(folder);
  return plan;
}

/** A part's job is the folder's or, without a folder, the newest with the same plan if that is unfinished. */
function findParts(client: Client, { parts }: BenchmarkPlan, folder?: string): Promise<Part[]> {
  const saved = folder ? savedJobs(folder) : [];
  return Array.fromAsync(parts, async ({ suite, tasks }, at) => {
    if (folder) return { tasks, job: saved[at] && (await findSavedJob(client, folder, saved[at].job)) };
    return { tasks, job: (await client.jobs.list({ suite, limit: 1 })).jobs.find(hasWorkLeft) };
  });
}

/** Plays the parts in turn, so that they share one budget and one concurrency. Returns the score of them all. */
async function playParts(
  client: Client,
  request: BenchmarkRequest,
  parts: Part[],
  options: { plan: BenchmarkPlan; folder?: string; agent?: AgentProcess },
): Promise<BenchmarkResult> {
  const cap = Number(request.settings?.max_cost ?? 0);
  let score: BenchmarkResult | undefined;
  for (const part of parts) {
    const isDone = part.job && !hasWorkLeft(part.job);
    // Resuming the last part has the service score it with the others as they are now.
    if (isDone && part !== parts.at(-1)) continue;
    const others = parts.filter((other) => other !== part);
    const spent = sum(others.map(({ job }) => job?.known_cost ?? job?.cost ?? 0));
    if (cap && !isDone && spent >= cap) {
      warn(`${dollars(spent)} is spent already, which leaves nothing of --max-cost.`);
      break;
    }
    const benchmark = {
      ...request,
      settings: { ...request.settings, max_cost: cap && !isDone ? cap - spent : null },
      tasks: part.tasks,
      other_parts: others.map(({ tasks, job }) => ({ tasks, job: job?.id })),
    };
    part.job = await playJob(client, { benchmark }, { ...options, resume: part.job?.id });
    score = part.job.benchmark;
    if (part.job.status !== "completed") break;
  }
  if (score) return score;
  throw new CliError("Nothing was played. Raise --max-cost to go on.", EXIT.incomplete);
}

/** Runs a named benchmark as a job, or goes on with the jobs of its folder, and prints its score. */
export async function runBenchmark(name: string, flags: RunFlags): Promise<void> {
  if (flags.autoReview)
    throw new CliError("--auto-review is for one run. Review a cell's run once it has ended.", EXIT.usage);
  const { saveTo: folder, json, domains, languages } = flags;
  const given = requestOf(RunRequest.partial(), asPulled(flags));
  // The explicit null is part of the suite names that saved folders hold.
  const settings = { ...given, ...(programOf(flags) && { agent: given.agent ?? null }) };
  const request = { name, settings, domains, languages };
  setLogLevel(flags.logLevel);
  using agent = flags.dryRun ? undefined : await AgentProcess.open(flags);
  await withService({ readOnly: Boolean(flags.dryRun) }, async ({ client }) => {
    const plan = await planInFolder(client, request, folder);
    if (flags.dryRun) return dryRun(client, request, plan, json);
    if (folder) await prepareFolder(folder);

    const parts = await findParts(client, plan, folder);
    const score = await playParts(client, request, parts, { plan, folder, agent });
    const jobs = parts.flatMap(({ job }) => job ?? []);
    if (folder) await saveCells(client, folder, jobs, score);
    if (!score.requested.complete) process.exitCode = EXIT.incomplete;
    if (json) printJson({ job: jobs.at(-1)?.id, jobs: jobs.map(({ id }) => id), ...score });
    else print(benchmarkText(score));
    for (const { status, message } of jobs) if (status !== "completed" && message) warn(message);
  });
}
