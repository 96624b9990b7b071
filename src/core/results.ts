import { z } from "zod";
import { TerminationReason } from "./conversation.ts";
import { RewardInfo } from "./grading/reward.ts";
import { FileMessage, FileNumber } from "./messages.ts";

/** A scripted behaviour of the user in one task. It changes how the facts come out, and never what is graded. */
export const Complication = z.object({
  kind: z.string(),
  line: z.string().describe("What the user is told to do."),
  params: z.record(z.string(), z.unknown()),
  catalog_version: z.string(),
  injected: z.boolean().describe("Whether `line` is in the user's prompt."),
  mispronunciation: z.string().nullable().describe("What is spoken in place of `params.term`."),
});
export type Complication = z.infer<typeof Complication>;

/** One trial, as an entry of `simulations` in the reference's `results.json`. */
export const SimulationRecord = z.object({
  id: z.string(),
  task_id: z.string(),
  trial: z.int().nullish(),
  seed: z.int().nullish(),
  timestamp: z.string(),
  start_time: z.string(),
  end_time: z.string(),
  duration: FileNumber,
  termination_reason: TerminationReason,
  agent_cost: FileNumber.nullish(),
  user_cost: FileNumber.nullish(),
  reward_info: RewardInfo.nullish(),
  messages: z.array(FileMessage),
  mode: z.string(),
  language_context: z.record(z.string(), z.unknown()).nullish(),
  complication: Complication.nullish(),
  /** Ours has `detail`, on why the conversation ended, and `judge_cost`. */
  info: z.record(z.string(), z.unknown()).nullish(),
});
export type SimulationRecord = z.infer<typeof SimulationRecord>;

/** The sum, or null if any part is unknown: an unknown cost must never read as free. */
export function totalCost(costs: readonly (number | null | undefined)[]): number | null {
  return costs.reduce<number | null>((sum, cost) => (sum === null || typeof cost !== "number" ? null : sum + cost), 0);
}
