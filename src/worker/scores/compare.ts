import type { Comparison, PinDifference } from "../../api/comparison.ts";
import { differenceNotes } from "../../api/differences.ts";
import type { Run } from "../../api/runs.ts";
import { userGuidelines } from "../../core/prompts.ts";
import { taskContent } from "../../core/task-content.ts";
import { judgedAssertions } from "../../core/tasks.ts";
import { fingerprint } from "../../core/wording.ts";
import type { Pack } from "../../packs/pack.ts";
import type { Env } from "../platform/env.ts";
import { readAhead } from "../platform/streams.ts";
import { runTask } from "../trials/stored.ts";
import { taskTallies } from "./aggregates.ts";
import { differences, type PinValues, pinDifferences } from "./benchmark.ts";
import { pinnedPack } from "./pinned-pack.ts";
import { revisionGaps } from "./revisions.ts";
import { judgeRuns } from "./verdict.ts";

/** The parts of a pack, beside its tasks, that define the benchmark. Its policy is the agent's prompt, so is not one. */
async function packPins(pack: Pack): Promise<PinValues> {
  const { db, user_db } = pack.manifest.parts;
  const files = await pack.files();
  return {
    database: fingerprint(`${db?.sha256} ${user_db?.sha256}`),
    simulator_guidelines: fingerprint(userGuidelines(files, false) + userGuidelines(files, true)),
  };
}

async function packDifferences(env: Env, run: Run, baseline: Run): Promise<PinDifference[]> {
  if (run.pins.pack === baseline.pins.pack) return [];
  const [ours, theirs] = await Promise.all([pinnedPack(env, run), pinnedPack(env, baseline)]);
  return ours && theirs ? differences(await packPins(ours), await packPins(theirs), true) : [];
}

/** Which of the shared tasks differ, and whether a judge may have had a say in any. */
async function examine(env: Env, runs: [Run, Run], ids: string[]): Promise<{ edited: string[]; judged: boolean }> {
  const mayBeJudged = runs.some(({ pins }) => pins.judged_checks !== "none");
  const fromFiles = runs.map((run) => run.kind !== "played");
  const sameTasks = runs[0].pins.pack === runs[1].pins.pack && !fromFiles.includes(true);
  const found = { edited: [] as string[], judged: false };
  if (sameTasks && !mayBeJudged) return found;
  const read = async (id: string) => ({ id, tasks: await Promise.all(runs.map((run) => runTask(env, run, id))) });
  for await (const { id, tasks } of readAhead(ids, read)) {
    const [ours, theirs] = tasks;
    if (ours && theirs && taskContent(ours) !== taskContent(theirs)) found.edited.push(id);
    found.judged ||= mayBeJudged && tasks.some((task) => !task || judgedAssertions(task).length > 0);
    if (sameTasks && found.judged) break;
  }
  return found;
}

/** The tasks in `leftOut` take no part. */
export async function compareRuns(
  env: Env,
  run: Run,
  baseline: Run,
  k: number,
  leftOut: Iterable<string> = [],
): Promise<Comparison> {
  const [ours, theirs] = await Promise.all([taskTallies(env, run.id), taskTallies(env, baseline.id)]);
  for (const id of leftOut) for (const tallies of [ours, theirs]) tallies.delete(id);
  const sameDomain = run.settings.domain === baseline.settings.domain;
  const shared = sameDomain ? [...ours.keys()].filter((id) => theirs.has(id)) : [];
  const { edited, judged } = await examine(env, [run, baseline], shared);
  const gaps = await revisionGaps(env, run, baseline);
  const pins = [
    ...pinDifferences(run, baseline, judged),
    ...(sameDomain ? await packDifferences(env, run, baseline) : []),
    ...gaps.map(({ pin }) => pin),
  ];
  const found = judgeRuns({ run, tallies: ours }, { run: baseline, tallies: theirs }, { pins, editedTasks: edited }, k);
  const notes = [...gaps.map(({ note }) => note), ...differenceNotes(run.pins, baseline.pins)];
  return { ...found, summary: [found.summary, ...notes].join(" "), notes };
}
