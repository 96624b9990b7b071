import { playBuiltin } from "./builtin.ts";
import type { World } from "./domain.ts";
import { isSuccess } from "./grading/reward.ts";
import { toolCallsOf } from "./messages.ts";
import { judgedAssertions, type Task } from "./tasks.ts";

export interface Finding {
  kind: "broken_task" | "failing_action" | "reference_fails" | "idle_passes";
  task_id: string;
  detail: string;
}

/** Plays a task with its own reference actions and with none, to find what would make its score misleading. */
export async function checkTask(world: World, task: Task, retrieval_config?: string): Promise<Finding[]> {
  const findings: Finding[] = [];
  const report = (kind: Finding["kind"], detail: string) => findings.push({ kind, task_id: task.id, detail });
  try {
    const { simulation, rewardInfo } = await playBuiltin(world, task, "builtin/reference", { retrieval_config });
    const calls = simulation.messages.flatMap(toolCallsOf);
    for (const message of simulation.messages.slice(task.initial_state?.message_history?.length)) {
      if (message.role !== "tool" || !message.error) continue;
      const call = calls.findLast(({ id }) => id === message.id);
      report("failing_action", `${call?.name} ${call?.arguments} gives ${message.content}`);
    }
    if (!isSuccess(rewardInfo.reward)) {
      const failed = Object.entries(rewardInfo.reward_breakdown ?? {}).flatMap(([check, reward]) =>
        reward ? [] : check,
      );
      report("reference_fails", `The reference actions do not pass: ${failed.join(", ") || simulation.ending?.reason}`);
    }
    const idle = await playBuiltin(world, task, "builtin/idle", { retrieval_config });
    if (isSuccess(idle.rewardInfo.reward) && judgedAssertions(task).length === 0)
      report("idle_passes", "Doing nothing passes.");
  } catch (error) {
    report("broken_task", error instanceof Error ? error.message : String(error));
  }
  return findings;
}
