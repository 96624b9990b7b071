import { createReadStream, createWriteStream, statSync } from "node:fs";
import { access, constants, mkdir, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import { pipeline } from "node:stream/promises";
import type { Client, Run } from "../../client/index.ts";
import { chunksOf } from "../../core/bytes.ts";
import { type Piece, piecesOf } from "../../results/pieces.ts";
import { CliError, EXIT, errorCode } from "../errors.ts";
import { trialsOf } from "../follow/find.ts";
import { note } from "../output/log.ts";
import { writeFolder, writeSingle, writeWhole } from "./write.ts";

/** Creates the folder of `--save-to`. Done before a run, so that a bad path costs nothing. */
export async function prepareFolder(folder: string): Promise<void> {
  try {
    await mkdir(folder, { recursive: true });
    await access(folder, constants.W_OK);
  } catch (error) {
    throw new CliError(`--save-to ${folder} is not a folder that you can write to (${errorCode(error)}).`, EXIT.usage);
  }
}

/** Streams a run's results to the folder's `results.json`, which is never left half written. Calls get a file each. */
export async function saveResults(client: Client, runId: string, folder: string): Promise<string> {
  const path = resolve(folder, "results.json");
  const draft = `${path}.partial`;
  await pipeline(await client.runs.results(runId), createWriteStream(draft));
  await setAside(path);
  if ((await client.runs.get(runId)).settings.audio_native) {
    await setAside(resolve(folder, "simulations"));
    await writeFolder(folder, piecesOf(createReadStream(draft)));
    await rm(draft);
  } else await rename(draft, path);
  return path;
}

/** The pieces of one file for several runs: the first one's head, and the tasks and simulations of all. */
async function* joinedPieces(files: string[]): AsyncGenerator<Piece> {
  for (const key of ["timestamp", "info", "tasks", "simulations"]) {
    const isList = key === "tasks" || key === "simulations";
    for (const file of isList ? files : files.slice(0, 1)) {
      for await (const piece of piecesOf(createReadStream(file))) {
        if (piece.key === key && piece.item === isList) yield piece;
        else if (piece.key === "simulations") break;
      }
    }
  }
}

/** Whether a results file has no trial but those of these runs, so that writing them again loses nothing. */
async function holdsOnly(path: string, runs: Run[]): Promise<boolean> {
  const isTheirs = ({ id }: { id: string }): boolean => runs.some((run) => id.startsWith(`${run.id}-`));
  try {
    for await (const { key, text } of piecesOf(createReadStream(path)))
      if (key.startsWith("simulation") && ![JSON.parse(text)].flat().every(isTheirs)) return false;
    return true;
  } catch {
    return false;
  }
}

/** `saveResults` for runs that differ only in their tasks. An earlier file of the same runs is replaced. */
export async function saveJoinedResults(client: Client, runs: Run[], folder: string): Promise<void> {
  const [path, calls] = [resolve(folder, "results.json"), resolve(folder, "simulations")];
  const draftOf = ({ id }: Run): string => `${path}.${id}.partial`;
  try {
    for (const run of runs) await pipeline(await client.runs.results(run.id), createWriteStream(draftOf(run)));
    if (await holdsOnly(path, runs)) await rm(calls, { recursive: true, force: true });
    else for (const earlier of [path, calls]) await setAside(earlier);
    const pieces = joinedPieces(runs.map(draftOf));
    await (runs[0]?.settings.audio_native ? writeFolder(folder, pieces) : writeSingle(path, pieces));
  } finally {
    for (const run of runs) await rm(draftOf(run), { force: true });
  }
}

// Earlier results were paid for too.
async function setAside(path: string): Promise<void> {
  const earlier = statSync(path, { throwIfNoEntry: false });
  if (!earlier) return;
  const kept = `${path}.${earlier.mtime.toISOString().replaceAll(":", "-")}.old`;
  await rename(path, kept);
  note(`The results that were there are now in ${kept}`);
}

/** Writes each finished trial's logged model calls to `calls/INDEX.jsonl` in the folder. */
async function saveCallLogs(client: Client, runId: string, folder: string, prefix: string): Promise<void> {
  await mkdir(join(folder, "calls"), { recursive: true });
  for (const { index } of await trialsOf(client, runId)) {
    const calls = await client.simulations.calls(runId, index);
    await pipeline(calls, createWriteStream(join(folder, "calls", `${prefix}${index}.jsonl`)));
  }
}

const NAME_BYTES = 200;

/** A task's id in any script, as far as a file's name can hold it. */
function nameOf(taskId: string): string {
  const safe = taskId.replace(/[^\p{L}\p{M}\p{N}_.[\]-]/gu, "_");
  return safe.slice(0, new TextEncoder().encodeInto(safe, new Uint8Array(NAME_BYTES)).read);
}

/** Writes each scored call's sound where the reference puts it: `artifacts/task_ID/sim_ID/audio/both.wav`. */
export async function saveRecordings(client: Client, runId: string, folder: string): Promise<void> {
  for (const { index, task_id } of (await trialsOf(client, runId)).filter(({ interaction }) => interaction)) {
    const path = join(folder, "artifacts", `task_${nameOf(task_id)}`, `sim_${runId}-${index}`, "audio", "both.wav");
    await writeWhole(path, chunksOf(await client.simulations.audio(runId, index)));
  }
}

/** Writes what `--verbose-logs` kept. `prefix` sets a run's call logs apart from another's in the same folder. */
export async function saveLogs(
  client: Client,
  { id, controls, settings }: Run,
  folder: string,
  prefix = "",
): Promise<void> {
  if (!controls?.verbose_logs) return;
  await saveCallLogs(client, id, folder, prefix);
  if (settings.audio_native) await saveRecordings(client, id, folder);
}
