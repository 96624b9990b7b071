import packageJson from "../../../package.json" with { type: "json" };
import type { Run } from "../../api/runs.ts";
import { playBuiltin } from "../../core/builtin.ts";
import { type Variant, variantOf } from "../../core/domain.ts";
import { isSuccess } from "../../core/grading/reward.ts";
import { type AgentKind, judgedAssertions, type Task } from "../../core/tasks.ts";
import { stagedCase } from "../../elicitation/elicitation.ts";
import { sha256 } from "../../packs/format.ts";
import type { Pack } from "../../packs/pack.ts";
import type { Env } from "../platform/env.ts";
import { runPack, runTasks } from "../trials/stored.ts";

/** What is true of a task whatever the agent does. */
export interface TaskFacts {
  /** How doing nothing is graded. `if_judged`: it passes every check but the judge's. */
  idle: "passes" | "fails" | "if_judged" | "unknown";
  facets: Record<string, string>;
}

const NOTHING_KNOWN: TaskFacts = { idle: "unknown", facets: {} };

async function factsOf(pack: Pack, task: Task | undefined, agent: AgentKind, variant: Variant): Promise<TaskFacts> {
  if (!task) return NOTHING_KNOWN;
  const world = await pack.world();
  try {
    const { simulation, rewardInfo } = await playBuiltin(world, task, "builtin/idle", { agent, variant });
    const { complication } = stagedCase(simulation.environment.setting) ?? {};
    const facets = {
      ...pack.domain.facets?.(task),
      ...(complication !== undefined && { complication: complication?.kind ?? "none" }),
    };
    if (!isSuccess(rewardInfo.reward)) return { idle: "fails", facets };
    return { idle: judgedAssertions(task).length > 0 ? "if_judged" : "passes", facets };
  } catch {
    // A task from another release may not fit this pack. The rest of the report still holds.
    return NOTHING_KNOWN;
  }
}

/** The facts of each of `taskIds`. They are worked out once and kept, for every run of those tasks on that pack. */
export async function taskFacts(env: Env, run: Run, taskIds: string[]): Promise<TaskFacts[]> {
  const pack = await runPack(env, run);
  if (!pack) return taskIds.map(() => NOTHING_KNOWN);
  const agent = run.settings.agent === "llm_agent_solo" ? "llm_agent_solo" : "llm_agent";
  const variant = pack.domain.elicitation ? variantOf(pack.domain, run.settings) : {};
  const subject = [packageJson.version, pack.hash, agent, variant, run.kind === "played" ? null : run.id, taskIds];
  const key = `task-facts/v1/${await sha256(new TextEncoder().encode(JSON.stringify(subject)))}.json`;
  const kept = await env.BUCKET.get(key);
  if (kept) return kept.json();

  const facts: TaskFacts[] = [];
  for await (const task of runTasks(env, run, taskIds)) facts.push(await factsOf(pack, task, agent, variant));
  // R2 takes one write a second to a key. Whoever loses that race had the same facts to write.
  await env.BUCKET.put(key, JSON.stringify(facts)).catch(() => undefined);
  return facts;
}
