import type { TerminationReason } from "../conversation.ts";
import type { Environment } from "../environment.ts";
import type { ProviderFault } from "../explain/provider-faults.ts";
import type { Message } from "../messages.ts";
import { rulesOf } from "../rules.ts";
import { type Criteria, judgedAssertions, type RewardType, type Task } from "../tasks.ts";
import { checkActions, checkCommunication, expectedOutcome, gradedState, stateDifferences } from "./checks.ts";
import type { CommunicateCheck, RewardInfo, Verdict } from "./reward.ts";

/** A finished conversation, with its environment in the end state. */
export interface Outcome {
  task: Task;
  environment: Environment;
  messages: readonly Message[];
  reason: TerminationReason;
  /** The provider faults of a voice call. They affect how a failure is explained, and never the reward. */
  providerFaults?: readonly ProviderFault[] | undefined;
}

export const endedWell = (reason: TerminationReason): boolean => reason === "agent_stop" || reason === "user_stop";
const note = (text: string): { note: string } => ({ note: text });

const NO_CHECKS = {
  db_check: null,
  env_assertions: null,
  action_checks: null,
  nl_assertions: null,
  communicate_checks: null,
  reward_basis: null,
  reward_breakdown: null,
};

/** The assertions that a judge must decide before `grade`. Empty if the reward does not depend on them. */
export function assertionsToJudge({ task, reason }: Pick<Outcome, "task" | "reason">): string[] {
  return endedWell(reason) ? judgedAssertions(task) : [];
}

async function checkEnvironment(criteria: Criteria, { environment, messages }: Outcome): Promise<Partial<RewardInfo>> {
  if (!criteria.actions && !criteria.env_assertions) return { db_check: { db_match: true, db_reward: 1 } };
  const expected = await expectedOutcome(environment);
  const db_match = stateDifferences(expected.state, await gradedState(environment, messages)).length === 0;
  // Assertions can change state, and grading must leave the outcome as it found it.
  const scratch = environment.fork();
  const env_assertions: RewardInfo["env_assertions"] = [];
  for (const env_assertion of criteria.env_assertions ?? []) {
    const met = await scratch.holds(env_assertion);
    env_assertions.push({ env_assertion, met, reward: Number(met) });
  }
  return { db_check: { db_match, db_reward: Number(db_match) }, env_assertions };
}

/**
 * The product of the checks in the task's `reward_basis`. `verdicts` are the judge's on `assertionsToJudge`;
 * with null there was no judge, and those checks are left out and marked as not run. `ruled` are the
 * semantic judge's checks, without which the agent's words are searched for each fact.
 */
export async function grade(
  outcome: Outcome,
  verdicts: Verdict[] | null,
  ruled?: CommunicateCheck[],
): Promise<RewardInfo> {
  const { world, setting } = outcome.environment;
  const rewardInfo = await reward(outcome, verdicts, ruled);
  return { ...rewardInfo, info: { ...rewardInfo.info, ...world.domain.findings?.(setting, outcome.messages) } };
}

async function reward(outcome: Outcome, verdicts: Verdict[] | null, ruled?: CommunicateCheck[]): Promise<RewardInfo> {
  const { task, environment, messages, reason } = outcome;
  const criteria = task.evaluation_criteria;
  if (!endedWell(reason)) return { reward: 0, ...NO_CHECKS, info: note(`Not graded: it ended with ${reason}`) };
  if (!criteria) return { reward: 1, ...NO_CHECKS, info: note("The task has no criteria") };

  const basis = criteria.reward_basis;
  const { db_check, env_assertions = null } = await checkEnvironment(criteria, outcome);
  const actions = checkActions(criteria.actions ?? [], messages, environment);
  const isChecked = basis.includes("COMMUNICATE") || rulesOf(environment.world.files).checksUngradedCommunication;
  const facts = ruled ?? checkCommunication((isChecked && criteria.communicate_info) || [], messages);
  const judged = judgedAssertions(task);
  const unjudged = judged.length > 0 && !verdicts;
  const nl_assertions = basis.includes("NL_ASSERTION") && !unjudged ? (verdicts ?? []) : null;

  const passed: Record<RewardType, boolean | undefined> = {
    DB: env_assertions ? db_check?.db_match : undefined,
    ENV_ASSERTION: env_assertions?.every((check) => check.met),
    ACTION: actions.every((check) => check.action_match),
    NL_ASSERTION: nl_assertions?.every((check) => check.met),
    COMMUNICATE: facts.every((check) => check.met),
  };
  const counted = basis.filter((type) => passed[type] !== undefined);
  return {
    reward: Number(counted.every((type) => passed[type])),
    db_check,
    env_assertions,
    action_checks: actions.length ? actions : null,
    nl_assertions,
    communicate_checks: facts.length ? facts : null,
    reward_basis: basis,
    reward_breakdown: Object.fromEntries(counted.map((type) => [type, Number(passed[type])])),
    info: {
      env: env_assertions ? null : note("The task has no actions or assertions"),
      nl: unjudged ? { ...note("Not run: there was no judge"), not_run: judged } : null,
      communicate: facts.length ? null : note("The task has nothing to communicate"),
      action: actions.length ? null : note("The task has no actions"),
    },
  };
}
