import type { LiveSimulation, SimulationRecord, TrialResult } from "../../client/index.ts";
import { describeFault, providerFaultsIn } from "../../core/explain/provider-faults.ts";
import { isSuccess } from "../../core/grading/reward.ts";
import { renderChecks, renderMessages } from "./conversation.ts";
import { table } from "./table.ts";
import { printable, style } from "./text.ts";

/** How a trial came out, with the checks or the ending that failed it. */
export function outcomeOf({ reward, reward_breakdown, termination_reason }: TrialResult): string {
  if (reward === null) return "unscored";
  const unmet = Object.entries(reward_breakdown ?? {}).flatMap(([check, score]) => (score < 1 ? check : []));
  return isSuccess(reward) ? "passed" : `failed (${unmet.join(", ") || termination_reason})`;
}

/** One row for each trial. */
export function trialTable(trials: TrialResult[]): string {
  const rows = trials.map((trial) => [
    trial.task_id,
    trial.trial,
    outcomeOf(trial),
    trial.turns,
    trial.termination_reason,
  ]);
  return table(["Task", "Trial", "Outcome", "Turns", "Ending"], rows);
}

/** A trial's conversation, followed by its grading. */
export function renderTrial(
  trial: TrialResult,
  record: SimulationRecord | LiveSimulation,
  resultLimit: number,
): string {
  const title = style.bold(printable(`Task ${trial.task_id}, trial ${trial.trial}: ${outcomeOf(trial)}`));
  const ending = printable(`Ending: ${trial.termination_reason}${trial.detail ? `. ${trial.detail}` : ""}`);
  const faults = providerFaultsIn("info" in record && record.info).map((fault) => printable(describeFault(fault)));
  const checks = "reward_info" in record && record.reward_info ? renderChecks(record.reward_info) : "";
  return `${title}\n${renderMessages(record.messages, resultLimit)}\n\n${[ending, ...faults].join("\n")}\n${checks}`.trimEnd();
}
