import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { hasCode } from "../../client/errors.ts";
import type { Client, Run, RunRequest } from "../../client/index.ts";
import { decodeText } from "../../core/bytes.ts";
import { CliError, EXIT } from "../errors.ts";
import { writePrivately } from "../files.ts";
import { note, warn } from "../output/log.ts";

const RUNS_SEARCHED = 100;

const markerPath = (folder: string): string => join(folder, "run.json");

export function isResumable({ status, progress }: Run): boolean {
  return status === "running" || status === "paused" || (status === "completed" && progress.unscored > 0);
}

/** Notes in the folder of `--save-to` which run it belongs to, so that the same command goes on with that run. */
export function markFolder(folder: string, { id }: Run): void {
  writePrivately(markerPath(folder), `${JSON.stringify({ format: 1, id })}\n`);
}

async function markedRun(client: Client, folder: string): Promise<Run | undefined> {
  const bytes = await readFile(markerPath(folder)).catch(() => undefined);
  if (!bytes) return undefined;
  const [id] = decodeText(bytes, markerPath(folder)).match(/run_[0-9a-z]+/) ?? [];
  if (!id) throw new CliError(`${markerPath(folder)} names no run. Delete it to start a new one.`, EXIT.usage);
  try {
    const run = await client.runs.get(id);
    if (run.status !== "cancelled" && run.status !== "failed") return run;
    warn(`${folder} belongs to ${id}, which is ${run.status}. A new run starts.`);
  } catch (error) {
    if (!hasCode(error, "unknown_run")) throw error;
    warn(`${folder} belongs to ${id}, which this service does not have. A new run starts.`);
  }
  return undefined;
}

async function resumeMarked(client: Client, request: RunRequest, folder: string): Promise<Run | undefined> {
  const run = await markedRun(client, folder);
  try {
    return run && (await client.runs.resume(run.id, request));
  } catch (error) {
    if (!hasCode(error, "settings_frozen")) throw error;
    throw new CliError(
      `${folder} belongs to another run. ${error.message} A new run needs its own --save-to.`,
      EXIT.usage,
    );
  }
}

async function resumeSame(client: Client, request: RunRequest): Promise<Run | undefined> {
  const { runs } = await client.runs.list({ limit: RUNS_SEARCHED });
  for (const run of runs) {
    if (!isResumable(run) || run.settings.domain !== request.domain) continue;
    try {
      return await client.runs.resume(run.id, request);
    } catch (error) {
      if (!hasCode(error, "settings_frozen") && !hasCode(error, "not_resumable")) throw error;
    }
  }
  return undefined;
}

/** Resumes the run that `--save-to` belongs to or, with `--auto-resume` alone, the newest unfinished one like this. */
export async function resumeEarlier(
  client: Client,
  request: RunRequest,
  { saveTo, autoResume }: { saveTo?: string; autoResume?: boolean },
): Promise<Run | undefined> {
  const run = saveTo
    ? await resumeMarked(client, request, saveTo)
    : autoResume
      ? await resumeSame(client, request)
      : undefined;
  if (run) note(`Going on with ${run.id}: ${run.progress.finished} of ${run.progress.total} trials are done.`);
  return run;
}
