import type { AgentKind } from "../tasks.ts";
import { pairedDifference } from "./paired.ts";
import { allPass, complement, estimatePassHatK, type ScoreEstimate, type Tally } from "./pass-k.ts";

/** Where an agent loses, from its pass^1 on the same tasks in each mode. */
export interface Ablation {
  /** The tasks that have a scored trial in all three modes. No other task counts. */
  tasks: number;
  scores: Record<AgentKind, ScoreEstimate>;
  /** `reasoning` and `guiding` add up to `total`. */
  loss: {
    /** What is lost in an ordinary conversation. */
    total: ScoreEstimate;
    /** What is lost even with no person to guide. */
    reasoning: ScoreEstimate;
    /** What is lost on top of that with a person. Negative if the agent does better with one. */
    guiding: ScoreEstimate;
  };
  /** How much of the total is won back by being told the plan. */
  plan_gain: ScoreEstimate;
}

/** Takes each mode's tallies by task id. Null if the modes share no scored task. */
export function ablation(modes: Record<AgentKind, ReadonlyMap<string, Tally>>): Ablation | null {
  const rows = [...modes.llm_agent].flatMap(([id, usual]) => {
    const [alone, planned] = [modes.llm_agent_solo.get(id), modes.llm_agent_gt.get(id)];
    return usual.trials && alone?.trials && planned?.trials ? { usual, alone, planned } : [];
  });
  type Mode = keyof (typeof rows)[number];
  const score = (mode: Mode): ScoreEstimate | undefined =>
    estimatePassHatK(
      rows.map((row) => row[mode]),
      1,
    )[0];
  const [usual, alone, planned] = [score("usual"), score("alone"), score("planned")];
  if (!usual || !alone || !planned) return null;

  function gain(mode: Mode): ScoreEstimate {
    const { value, interval } = pairedDifference(rows.map((row) => allPass(row[mode], 1) - allPass(row.usual, 1)));
    return { value, interval };
  }
  return {
    tasks: rows.length,
    scores: { llm_agent: usual, llm_agent_solo: alone, llm_agent_gt: planned },
    loss: { total: complement(usual), reasoning: complement(alone), guiding: gain("alone") },
    plan_gain: gain("planned"),
  };
}
