import type { z } from "zod";
import type { RunRequest } from "../../api/runs.ts";
import { suggestion } from "../../core/suggest.ts";
import { find } from "../../core/values/value.ts";
import type { TaskEntry } from "../../packs/format.ts";
import type { Pack } from "../../packs/pack.ts";
import { requireEntry, requireSoloMode, requireSplit } from "../packs/catalog.ts";
import { invalid } from "../platform/problem.ts";

type Choice = Pick<
  z.output<typeof RunRequest>,
  "task_set_name" | "task_split_name" | "task_ids" | "num_tasks" | "agent"
>;

function splitFor({ domain }: Pack, { task_set_name, task_split_name }: Choice): string {
  const split = task_split_name ?? "base";
  if (!task_set_name || task_set_name === domain.name) return split;
  const set = find(domain.taskSets ?? {}, task_set_name);
  if (set) return split === "base" ? set.split : split;
  const hint = suggestion(task_set_name, [domain.name, ...Object.keys(domain.taskSets ?? {})]);
  throw invalid("task_set_name", `The domain ${domain.name} has no task set "${task_set_name}". ${hint}`);
}

/** The tasks that a request asks for, in the order of the task file. `split` is null if they were named by id. */
export async function selectTasks(pack: Pack, choice: Choice): Promise<{ tasks: TaskEntry[]; split: string | null }> {
  if (choice.agent === "llm_agent_solo") requireSoloMode(pack, "agent");
  const split = splitFor(pack, choice);
  const inSplit = await requireSplit(pack, split, "task_split_name");
  const named = await Promise.all([...new Set(choice.task_ids)].map((id) => requireEntry(pack, id, "task_ids")));
  const chosen = (choice.task_ids ? named.sort((a, b) => a.offset - b.offset) : inSplit).slice(
    0,
    choice.num_tasks ?? undefined,
  );
  if (chosen.length === 0) throw invalid("task_split_name", `The split ${split} has no tasks.`);
  const agent = choice.agent ?? "llm_agent";
  const tasks = chosen.filter((task) => agent === "llm_agent" || task.agents.includes(agent));
  if (tasks.length === 0) {
    const needs = agent === "llm_agent_solo" ? "a ticket and reference actions" : "reference actions";
    throw invalid("agent", `${agent} needs tasks with ${needs}, and none of these has them.`);
  }
  return { tasks, split: choice.task_ids ? null : split };
}
