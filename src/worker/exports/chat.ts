import type { Run } from "../../api/runs.ts";
import type { World } from "../../core/domain.ts";
import { Simulation } from "../../core/simulation.ts";
import { parseJson } from "../../core/values/parse.ts";
import { chatExample, type Seat } from "../../results/chat.ts";
import { readRecord } from "../../results/record.ts";
import { requireRunPack } from "../explain/trials.ts";
import type { Env } from "../platform/env.ts";
import { simulationTexts } from "../runs/results-file.ts";
import { runTask } from "../trials/stored.ts";

/** Most tasks share a seat. A solo agent's holds its ticket, and thousands of those would fill the isolate. */
const CHARACTERS_KEPT = 4 * 1024 * 1024;

/** A trajectory holds neither prompt nor tools, so its task is set up again, once for all of its trials. */
function seatReader(env: Env, run: Run, world: World): (taskId: string) => Promise<Seat | undefined> {
  const [byTask, byText] = [new Map<string, Seat | undefined>(), new Map<string, Seat>()];
  let characters = 0;
  return async (taskId) => {
    if (byTask.has(taskId)) return byTask.get(taskId);
    const task = await runTask(env, run, taskId);
    if (!task) return void byTask.set(taskId, undefined);
    const simulation = await Simulation.open(world, task, run.settings);
    const [{ system, tools }, { openingLength }] = [simulation.prompt("assistant"), simulation];
    const seat: Seat = { system, tools, domain: run.settings.domain, side: "assistant", openingLength };
    const text = JSON.stringify(seat);
    if (!byText.has(text) && characters < CHARACTERS_KEPT) {
      byText.set(text, seat);
      characters += text.length;
    }
    if (byText.has(text)) byTask.set(taskId, byText.get(text));
    return seat;
  };
}

/** One line for each scored trial. */
export async function* chatLines(env: Env, run: Run): AsyncGenerator<string> {
  const seatOf = seatReader(env, run, await (await requireRunPack(env, run)).world());
  for await (const text of simulationTexts(env, run)) {
    const record = readRecord(parseJson(text), "simulation");
    const seat = await seatOf(record.task_id);
    const example = seat && chatExample(record, seat);
    if (example) yield `${JSON.stringify(example)}\n`;
  }
}
