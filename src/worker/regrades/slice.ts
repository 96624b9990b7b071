import { unionByRole } from "../../api/differences.ts";
import type { RegradedTrial } from "../../api/files.ts";
import type { NamesByRole, Run, TrialResult } from "../../api/runs.ts";
import { rulesOf } from "../../core/rules.ts";
import { Task } from "../../core/tasks.ts";
import { parseJson } from "../../core/values/parse.ts";
import { type Fields, isFields } from "../../core/values/value.ts";
import type { Pack } from "../../packs/pack.ts";
import { fitted } from "../../results/errors.ts";
import { withMember } from "../../results/pieces.ts";
import { readRecord } from "../../results/record.ts";
import { PartWriter, summaryOf } from "../imports/parts.ts";
import type { Env } from "../platform/env.ts";
import { readAhead } from "../platform/streams.ts";
import { headOf } from "../runs/results-file.ts";
import { listResults } from "../storage/results.ts";
import { taskIdsOf } from "../storage/runs.ts";
import { runFolder } from "../storage/trajectories.ts";
import { packTaskTexts, taskTexts, trajectoryTexts } from "../trials/stored.ts";
import { storedSpeech } from "../voice/results-file.ts";
import { type FactJudge, type Grader, type Judge, regradeTrial } from "./trial.ts";

/** One slice stays far below an invocation's 30 s of CPU, its subrequests and an alarm's 15 minutes. */
const SLICE = { trials: 1000, judgedTrials: 12, characters: 64 * 1024 * 1024 };

export interface Regrading {
  run: Run;
  source: Run;
  pack: Pack;
  judge: Judge | undefined;
  factJudge: FactJudge | undefined;
}

/** How far a regrade has come. Part 0 holds the tasks, and each later part a slice of the trials. */
export interface Reached {
  parts: number;
  trials: number;
  /** Where the next slice begins among the source's results. Null once there is none. */
  cursor: string | undefined | null;
  /** Whether a judged check had no verdict. */
  unjudged: boolean;
}

export const notesFolder = (runId: string): string => `${runFolder(runId)}regrade/`;

/** The differences of an earlier judge's requests have no bearing on a new judge's rulings. */
export const withoutJudge = (byRole?: NamesByRole | null): NamesByRole | undefined =>
  unionByRole({ ...byRole, judge: [] });

function taskReader(texts: Map<string, string>): (id: string) => Task | undefined {
  const read = new Map<string, Task>();
  return (id) => {
    const text = texts.get(id);
    if (text !== undefined && !read.has(id)) read.set(id, fitted(Task, parseJson(text), "task"));
    return read.get(id);
  };
}

export async function storeTasks(env: Env, { run, source, pack }: Regrading): Promise<void> {
  const ids = await taskIdsOf(env, source.id);
  const own = await taskTexts(env, source, ids);
  const fresh = run.pins.regraded?.fresh_tasks ? await packTaskTexts(pack, ids) : undefined;
  const writer = new PartWriter(env, run.id, 0);
  for (const id of ids) {
    const text = fresh?.get(id) ?? own.get(id);
    if (text !== undefined) await writer.addTask(id, text);
  }
  await writer.close();
}

/** The head of the new run's file: the source's, less its index of rewards, with the new pins. */
export async function regradedHead(env: Env, source: Run, { id, settings, pins }: Run): Promise<string> {
  const { simulation_index: _stale, ...head } = parseJson(await headOf(env, source)) as Fields;
  return JSON.stringify({ ...head, info: { ...(head.info as Fields), tau_edge: { id, settings, pins } } });
}

async function regradeText(grader: Grader, row: TrialResult, text: string) {
  const entry = parseJson(text) as Fields;
  const record = readRecord(entry, `simulations.${row.index}`);
  const { rewardInfo, findings, judgeCost } = await regradeTrial(
    grader,
    record,
    grader.judge && storedSpeech(entry.ticks, rulesOf(grader.world.files).calls),
  );
  const judged = judgeCost !== undefined && {
    info: {
      ...(isFields(entry.info) && entry.info),
      judge_cost: judgeCost,
      ...(grader.judge && row.departures && { departures: withoutJudge(row.departures) ?? null }),
    },
  };
  const changes = { reward_info: rewardInfo, ...judged };
  const summary = summaryOf({ ...record, ...changes, trial: row.trial }, entry);
  const patched = isFields(entry.reward_info) && !judged && withMember(text, "reward_info", rewardInfo);
  const written = patched || JSON.stringify({ ...entry, ...changes });
  return { row, summary, findings, trial: record.trial ?? null, text: written };
}

/** Regrades the next slice. Doing one twice stores the same thing twice. */
export async function regradeSlice(
  env: Env,
  { run, source, pack, judge, factJudge }: Regrading,
  from: Reached,
): Promise<Reached> {
  const limit = judge || factJudge ? SLICE.judgedTrials : SLICE.trials;
  const { simulations: rows, next } = await listResults(env, source.id, { limit, cursor: from.cursor ?? undefined });
  const ids = [...new Set(rows.map((row) => row.task_id))];
  const grader: Grader = {
    world: await pack.world(),
    settings: run.settings,
    judge,
    factJudge,
    ownTask: taskReader(await taskTexts(env, source, ids)),
    freshTask: run.pins.regraded?.fresh_tasks ? taskReader(await packTaskTexts(pack, ids)) : undefined,
  };
  async function* withinBudget(): AsyncGenerator<[TrialResult, string]> {
    let characters = 0;
    for await (const stored of trajectoryTexts(env, source, rows)) {
      yield stored;
      characters += stored[1].length;
      if (characters > SLICE.characters) return;
    }
  }
  // Only a judge makes trials worth holding in memory together.
  async function* inTurn(): AsyncGenerator<Awaited<ReturnType<typeof regradeText>>> {
    for await (const stored of withinBudget()) yield regradeText(grader, ...stored);
  }

  const writer = new PartWriter(env, run.id, from.parts);
  const notes: RegradedTrial[] = [];
  let done = 0;
  const regraded =
    judge || factJudge ? readAhead(withinBudget(), (stored) => regradeText(grader, ...stored)) : inTurn();
  for await (const { row, summary, findings, trial, text } of regraded) {
    await writer.addSimulation(summary, text);
    const [index, before, after] = [from.trials + done++, row.reward, summary.row.reward];
    if (before !== after || findings.length > 0)
      notes.push({ index, task_id: row.task_id, trial, before, after, findings });
  }
  await writer.close();
  await env.BUCKET.put(`${notesFolder(run.id)}${from.parts}.json`, JSON.stringify(notes));
  return {
    parts: from.parts + 1,
    trials: from.trials + done,
    cursor: done < rows.length ? String(rows[done - 1]?.index) : next,
    unjudged: from.unjudged || notes.some(({ findings }) => findings.some(({ kind }) => kind === "not_judged")),
  };
}
