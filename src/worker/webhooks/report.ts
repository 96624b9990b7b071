import { summaryOf, VERDICT_WORDS } from "../../suites/summary.ts";
import { type CodeHost, type OpenHook, PAGE_SIZE } from "../hooks/sender.ts";
import { hostOf } from "../hooks/store.ts";
import { type JobRow, latestIn, showJob } from "../jobs/store.ts";
import type { Env } from "../platform/env.ts";

const MOST_PAGES = 30;

/** The earliest, since a later one that begins alike is someone's copy. */
async function commentWith(host: CodeHost, hook: OpenHook, pull: number, marker: string): Promise<number | undefined> {
  for (let page = 1; page <= MOST_PAGES; page++) {
    const comments = await host.comments(hook, pull, page);
    const ours = comments.find(({ body }) => body?.startsWith(marker));
    if (ours || comments.length < PAGE_SIZE) return ours?.id;
  }
  return undefined;
}

/** Tells the code host how a job stands now: in its commit's status, and in the pull request's one comment. */
export async function report(env: Env, hookId: string, job: JobRow): Promise<void> {
  const { hook, host } = await hostOf(env, hookId);
  const { id, suite, status, verdict, message, link, source, lane } = job;
  const latest = (lane && (await latestIn(env, lane))) || job;
  if (latest.id !== id && latest.source.commit === source.commit) return;

  const state = status === "cancelled" ? status : (verdict ?? "running");
  const description = verdict ? `${VERDICT_WORDS[verdict]}. ${message}` : "Running.";
  await host.setStatus(hook, { name: `tau-edge/${suite}`, state, description, link, source });

  const pull = source.pull_request;
  if (!pull || latest.id !== id || state === "running" || state === "cancelled") return;
  const marker = `<!-- tau-edge ${hook.id} -->`;
  const body = `${marker}\n${summaryOf(await showJob(env, job), link ?? undefined)}`;
  await host.writeComment(hook, pull, await commentWith(host, hook, pull, marker), body);
}
