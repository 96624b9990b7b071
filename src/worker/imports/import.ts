import { z } from "zod";
import { LIMITS } from "../../api/limits.ts";
import { type Run, TaskId } from "../../api/runs.ts";
import { maskSecrets, withoutSecrets } from "../../core/secrets.ts";
import { parseJson } from "../../core/values/parse.ts";
import type { Bytes } from "../../results/decode.ts";
import { FileError, fitted } from "../../results/errors.ts";
import { FileInfo } from "../../results/info.ts";
import { parsed, piecesOf } from "../../results/pieces.ts";
import { readRecord } from "../../results/record.ts";
import type { Env } from "../platform/env.ts";
import { findRun, insertRun } from "../storage/runs.ts";
import { checkCount, commit, survey } from "./commit.ts";
import { describe } from "./describe.ts";
import { PartWriter, summaryOf } from "./parts.ts";
import { closeUpload, discardUpload, openUpload, requireUpload } from "./uploads.ts";

const TaskHead = z.object({ id: TaskId });
/** Shorter values, such as `EMPTY`, are placeholders, and could be a word of a conversation. */
const SHORTEST_KEY = 12;
const INFO_BYTES = 1024 * 1024;

/** Checks and stores some of a results file. `first` is how many simulations came before it. */
export async function storePart(env: Env, id: string, number: number, bytes: Bytes, first = 0): Promise<void> {
  const writer = new PartWriter(env, id, number);
  const { head, tasks, simulations } = writer.part;
  const keys = new Set<string>();
  for await (const { key, item, text: given } of piecesOf(bytes)) {
    const text = maskSecrets(given, keys, SHORTEST_KEY);
    const place = item ? `${key}.${key === "tasks" ? tasks.length : first + simulations.length}` : key;
    const value = parsed(text, place);
    if (item && key === "tasks") await writer.addTask(fitted(TaskHead, value, place).id, text);
    else if (item) await writer.addSimulation(summaryOf(readRecord(value, place), value), text);
    else if (key === "tasks" || key === "simulations") fitted(z.null({ error: "expected a list" }), value, key);
    else if (key === "info") {
      if (text.length > INFO_BYTES) throw new FileError(`info may have ${INFO_BYTES} bytes.`);
      fitted(FileInfo, value, key);
      head.push([key, maskSecrets(JSON.stringify(withoutSecrets(exactly(text, key), keys)), keys, SHORTEST_KEY)]);
    } else head.push([key, JSON.stringify(withoutSecrets(exactly(text, key), keys))]);
    checkCount(Math.max(tasks.length, simulations.length));
    if (head.reduce((sum, member) => sum + member.join().length, 0) > LIMITS.simulationBytes || head.length > 100) {
      throw new FileError("This is not a results file: it holds too much besides tasks and simulations.");
    }
  }
  await writer.close();
}

function exactly(text: string, place: string): ReturnType<typeof parseJson> {
  try {
    return parseJson(text);
  } catch (error) {
    throw new FileError(`${place}: ${(error as Error).message}.`);
  }
}

/** Makes the run from its parts. Nothing of it shows until its row is written, which comes last. */
export async function finishImport(env: Env, id: string, parts: number, name: string | null): Promise<Run> {
  const made = await findRun(env, id);
  if (made?.kind === "imported") return made;
  await requireUpload(env, id);
  const gathered = await survey(env, id, parts);
  const head = parsed(gathered.contents.head, "The file") as { info?: unknown };
  if (!head.info) {
    const hint = "task_id" in head ? " It is one simulation: import the folder that holds results.json." : "";
    throw new FileError(`This is not a results file: it has no "info".${hint}`);
  }
  const { settings, pins } = describe(fitted(FileInfo, head.info, "info"), gathered.mostTrials);
  if (settings.num_trials > LIMITS.trialsPerTask)
    throw new FileError(`A task may have ${LIMITS.trialsPerTask} trials.`);
  const score = await commit(env, { id, settings, pins }, gathered);
  const now = new Date().toISOString();
  const run: Run = {
    id,
    name,
    kind: "imported",
    status: "completed",
    pause_reason: null,
    message: null,
    created_at: now,
    finished_at: now,
    settings,
    ...score,
  };
  await insertRun(env, run, gathered.taskIds);
  await closeUpload(env, id);
  return run;
}

/** Imports a file that comes in one request. A faulty one leaves nothing behind. */
export async function importFile(env: Env, bytes: Bytes, name: string | null): Promise<Run> {
  const id = await openUpload(env);
  try {
    await storePart(env, id, 0, bytes);
    return await finishImport(env, id, 1, name);
  } catch (error) {
    await discardUpload(env, id);
    throw error;
  }
}
