import type { Variant, World } from "../domain.ts";
import { grade } from "../grading/grade.ts";
import type { RewardInfo } from "../grading/reward.ts";
import { Simulation } from "../simulation.ts";
import type { AgentKind, Task } from "../tasks.ts";
import { BUILTIN_AGENTS } from "./agents.ts";
import { BUILTIN_USERS } from "./user.ts";

export interface Played {
  simulation: Simulation;
  rewardInfo: RewardInfo;
}

/** Plays and grades a task in memory with a built-in agent and the scripted user, leaving out judged checks. */
export async function playBuiltin(
  world: World,
  task: Task,
  model: string,
  {
    seed = 0,
    agent = "llm_agent",
    retrieval_config,
    variant,
  }: { seed?: number; agent?: AgentKind; retrieval_config?: string; variant?: Variant } = {},
): Promise<Played> {
  const settings = { agent, max_steps: 200, max_errors: 10, enforce_communication_protocol: false, user_persona: null };
  const simulation = await Simulation.open(world, task, { ...settings, ...variant, retrieval_config });
  const assistant = BUILTIN_AGENTS[model]?.(simulation, seed);
  const user = BUILTIN_USERS["builtin/scripted"]?.(simulation);
  if (!assistant || !user) throw new Error(`There is no built-in agent named ${model}`);
  for (let side = simulation.speaker; side; side = simulation.speaker) {
    await simulation.submit(await { assistant, user }[side](simulation.prompt(side)));
  }
  return { simulation, rewardInfo: await grade(simulation.outcome, null) };
}
