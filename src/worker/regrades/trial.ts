import type { RegradeFinding } from "../../api/files.ts";
import type { RunSettings } from "../../api/runs.ts";
import type { World } from "../../core/domain.ts";
import { BY_JUDGE, factsToJudge, storedFacts } from "../../core/grading/facts.ts";
import { assertionsToJudge, grade, type Outcome } from "../../core/grading/grade.ts";
import type { CommunicateCheck, RewardInfo, Verdict } from "../../core/grading/reward.ts";
import type { Message } from "../../core/messages.ts";
import { type SimulationRecord, totalCost } from "../../core/results.ts";
import type { Task } from "../../core/tasks.ts";
import { ModelError } from "../../models/errors.ts";
import { replayed, signOfOtherTask, storedVerdicts } from "../../results/regrade.ts";

const QUOTED_CHARACTERS = 300;

/** What asking a judge cost, and how its requests differed from the reference's. */
export interface Asked {
  cost: number | null;
  adaptations?: string[];
  departures?: string[];
}

export type Judge = (outcome: Outcome) => Promise<Asked & { verdicts: Verdict[] }>;

export type FactJudge = (outcome: Outcome) => Promise<Asked & { checks: CommunicateCheck[] }>;

/** How a run is regraded. A task is read when it is asked for, and throws if it is malformed. */
export interface Grader {
  world: World;
  settings: RunSettings;
  judge: Judge | undefined;
  factJudge?: FactJudge | undefined;
  ownTask(id: string): Task | undefined;
  /** Undefined unless fresh tasks were asked for. */
  freshTask: ((id: string) => Task | undefined) | undefined;
}

export interface Regraded {
  rewardInfo: RewardInfo | null;
  findings: RegradeFinding[];
  /** Undefined if no judge was asked. */
  judgeCost?: number | null;
}

/** Two long texts, cut to the stretch where they part. */
function excerpts(recorded: string, replayed: string): { recorded: string; replayed: string } {
  let same = 0;
  while (same < recorded.length && recorded[same] === replayed[same]) same++;
  const from = same > QUOTED_CHARACTERS / 2 ? same - 60 : 0;
  const cut = (text: string): string => {
    const to = from + QUOTED_CHARACTERS;
    return `${from > 0 ? "…" : ""}${text.slice(from, to).toWellFormed()}${text.length > to ? "…" : ""}`;
  };
  return { recorded: cut(recorded), replayed: cut(replayed) };
}

/** A semantic judge's earlier rulings. Undefined if the trial is scored by substring. A file need not say which it was. */
function standingFacts(
  { communicate_scorer }: RunSettings,
  outcome: Outcome,
  record: SimulationRecord,
): CommunicateCheck[] | undefined {
  const stored = record.reward_info?.communicate_checks ?? [];
  const wasJudged = stored.some(({ justification }) => justification.startsWith(BY_JUDGE));
  if (communicate_scorer ? communicate_scorer === "substring" : !wasJudged) return undefined;
  const checks = storedFacts(factsToJudge(outcome), stored);
  if (checks) return checks;
  throw new Error("No ruling is stored on a fact that it had to communicate. Name a --communicate-scorer.");
}

/** Grades a stored conversation again. One that cannot be graded is left without a reward, and says why. */
export async function regradeTrial(grader: Grader, record: SimulationRecord, speech?: Message[]): Promise<Regraded> {
  const findings: RegradeFinding[] = [];
  if (record.termination_reason === "infrastructure_error") return { rewardInfo: null, findings };
  try {
    const own = grader.ownTask(record.task_id);
    const fresh = grader.freshTask?.(record.task_id);
    const task = fresh ?? own;
    if (!task) throw new Error("Neither the run nor the domain has this task.");
    if (grader.freshTask && !fresh) {
      findings.push({ kind: "task_gone", detail: "The domain no longer has this task, so the run's own is used." });
    }
    const sign = signOfOtherTask(own ?? task, record);
    if (sign) findings.push({ kind: "other_task", detail: `The conversation seems to be of another task. ${sign}` });

    const { outcome, differences } = await replayed(grader.world, task, grader.settings, record);
    for (const { turn, tool, ...replies } of differences) {
      findings.push({ kind: "reply_differs", turn, tool, ...excerpts(replies.recorded, replies.replayed) });
    }
    // Of a call, a judge reads only what was said.
    const heard = speech ? { ...outcome, messages: speech } : outcome;
    const judgement = assertionsToJudge(outcome).length > 0 ? await grader.judge?.(heard) : undefined;
    const verdicts = judgement?.verdicts ?? storedVerdicts(outcome, own, record);
    if (!verdicts) {
      findings.push({
        kind: "not_judged",
        detail: "No verdicts are stored for its judged checks, so they are left out.",
      });
    }
    const ruled = await grader.factJudge?.(outcome);
    const facts = ruled?.checks ?? standingFacts(grader.settings, outcome, record);
    const costs = [judgement, ruled].flatMap((asked) => (asked ? [asked.cost] : []));
    const judgeCost = costs.length > 0 ? totalCost(costs) : undefined;
    return { rewardInfo: await grade(outcome, verdicts, facts), findings, judgeCost };
  } catch (error) {
    // A bad key or a spent quota would fail every other trial too.
    if (error instanceof ModelError && error.kind === "fatal") throw error;
    return { rewardInfo: null, findings: [...findings, { kind: "not_graded", detail: (error as Error).message }] };
  }
}
