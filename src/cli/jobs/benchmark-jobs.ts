import type { PlayedInfo } from "../../benchmarks/configs.ts";
import type { BenchmarkPlan } from "../../benchmarks/plan.ts";
import type { Widened } from "../../benchmarks/widen.ts";
import { ApiError, type Client, type Job } from "../../client/index.ts";
import { ENGLISH } from "../../core/language/pack.ts";
import { sum } from "../../core/statistics/sample.ts";
import { piecesOf } from "../../results/pieces.ts";
import type { AgentProcess } from "../agent/process.ts";
import { followJob, launched } from "../follow/follow.ts";
import { note, warn } from "../output/log.ts";
import { count, dollars } from "../output/text.ts";
import { jobOfFolder, savePlan } from "./benchmark-folder.ts";

/** A plan, with its job if it has one. */
export interface Part {
  plan: BenchmarkPlan;
  job?: Job | undefined;
}

interface Options {
  folder?: string | undefined;
  maxCost?: number | null | undefined;
  agent?: AgentProcess | undefined;
}

export const isOpen = ({ status }: Job): boolean => status !== "cancelled" && status !== "failed";
export const hasWorkLeft = (job: Job): boolean =>
  job.status !== "completed" || job.cells.some((cell) => cell.progress?.unscored);

async function savedJob(client: Client, plan: BenchmarkPlan, folder: string): Promise<Job | undefined> {
  const id = jobOfFolder(folder, plan);
  if (!id) return undefined;
  const job = await client.jobs.get(id).catch((error) => {
    if (!(error instanceof ApiError && error.problem.code === "unknown_job")) throw error;
  });
  if (job && isOpen(job)) return job;
  const fate = job ? `is ${job.status}` : "this service does not have";
  warn(`${folder} belongs to ${id}, which ${fate}. Its tasks need a new job.`);
  return undefined;
}

/** The folder's jobs and the one to add. Without a folder, the newest job with this plan if it is unfinished. */
export async function findParts(client: Client, { whole, earlier, added }: Widened, folder?: string): Promise<Part[]> {
  if (!folder) {
    const { jobs } = await client.jobs.list({ suite: whole.suite.name, limit: 1 });
    return [{ plan: whole, job: jobs.filter(isOpen).find(hasWorkLeft) }];
  }
  const saved = await Promise.all(earlier.map(async (plan) => ({ plan, job: await savedJob(client, plan, folder) })));
  return added ? [...saved, { plan: added }] : saved;
}

async function infoOf(client: Client, { cells: [cell] }: Job): Promise<PlayedInfo | undefined> {
  if (!cell?.progress) return undefined;
  for await (const { key, text } of piecesOf(await client.runs.results(cell.run_id)))
    if (key === "info") return JSON.parse(text);
  return undefined;
}

/** Practice runs once played English with no language pack. A benchmark that was begun so is finished so. */
async function asBegun(client: Client, parts: Part[]): Promise<Part[]> {
  const english = parts
    .flatMap(({ job }) => job?.cells ?? [])
    .find(({ name, progress }) => progress && name.startsWith(`${ENGLISH}-`));
  if (!english || (await client.runs.get(english.run_id)).settings.language) return parts;
  return parts.map(({ plan, job }) => {
    const cells = plan.suite.cells.map(({ language, ...cell }) =>
      language === ENGLISH ? cell : { ...cell, language },
    );
    return { job, plan: { ...plan, suite: { ...plan.suite, cells } } };
  });
}

async function start(client: Client, { plan, job: earlier }: Part, max_cost: number | undefined): Promise<Job> {
  const suite = { ...plan.suite, gate: { max_cost } };
  const job = await (earlier ? client.jobs.resume(earlier.id, { suite }) : client.jobs.create({ suite }));
  const what = `${plan.frame.benchmark_version}, ${count(job.cells.length, "cell")}`;
  note(`${earlier ? "Going on with" : "Started"} ${job.id}: ${what}.`);
  return job;
}

/** Plays the parts in turn, so that they share one budget and one concurrency. Stops at one that does not complete. */
export async function playParts(client: Client, whole: BenchmarkPlan, parts: Part[], options: Options): Promise<Job[]> {
  const { folder, maxCost, agent } = options;
  const jobs = parts.map(({ job }) => job);
  for (const [at, part] of (await asBegun(client, parts)).entries()) {
    const spent = sum(jobs.map((job, other) => (other === at ? 0 : (job?.known_cost ?? job?.cost ?? 0))));
    if (maxCost && spent >= maxCost) {
      warn(`${dollars(spent)} is spent already, which leaves nothing of --max-cost.`);
      break;
    }
    const started = await start(client, part, maxCost ? maxCost - spent : undefined);
    if (folder) {
      savePlan(folder, part.plan, started, whole);
      // The settings in effect are known only once a run exists.
      savePlan(folder, part.plan, started, whole, await infoOf(client, await launched(client, started)));
    }
    const ended = await followJob(client, started, agent);
    jobs[at] = ended;
    if (ended.status !== "completed") break;
  }
  return jobs.filter((job) => job !== undefined);
}
