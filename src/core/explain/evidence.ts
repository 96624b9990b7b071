import { STOP } from "../conversation.ts";
import { actionCall, stateDifferences } from "../grading/checks.ts";
import type { Outcome } from "../grading/grade.ts";
import type { RewardInfo } from "../grading/reward.ts";
import { type Message, toolCallsOf } from "../messages.ts";
import { Findings } from "../retrieval.ts";
import type { RewardType } from "../tasks.ts";
import { type Difference, differences } from "../values/diff.ts";
import { dumps } from "../values/python.ts";
import { isFields } from "../values/value.ts";
import { characterEdits } from "./characters.ts";
import type { Evidence, Flag } from "./explanation.ts";
import { argumentDifferences, blameCalls, sameItems } from "./pairing.ts";
import { providerFlags } from "./provider-faults.ts";
import { readableJson, refOf, touches, traceConversation, traceReference, unwrap, type Write } from "./trace.ts";

const AGREEMENT = /\b(yes|i confirm|confirmed|go ahead|proceed|please do)\b/i;
const QUESTION = /\b(confirm|proceed|go ahead|shall i|should i|would you like)\b/i;

const isTransfer = ({ name }: { name: string }): boolean => name.startsWith("transfer_to_");

export function handedOver(messages: readonly Message[]): boolean {
  return messages.flatMap(toolCallsOf).some(isTransfer);
}

/** Agreeing to a transfer excuses only a transfer that was not made. */
function confirmedAndStopped(messages: readonly Message[], missing: Evidence["missing_calls"]): boolean {
  const [asked = "", answer = ""] = messages.slice(-2).map((message) => message.content ?? "");
  const untried = missing.filter(({ attempt }) => !attempt).map(({ expected }) => expected);
  const cutOff = answer.includes("###TRANSFER###")
    ? untried.some(isTransfer)
    : answer.includes(STOP) && untried.length > 0;
  return cutOff && AGREEMENT.test(answer) && QUESTION.test(asked);
}

/** Signs that a failure was not caused by the agent. They never change the reward. */
function flagsFor(outcome: Outcome, evidence: Omit<Evidence, "flags">, reference: Write[]): Flag[] {
  const { messages, reason } = outcome;
  const flags = providerFlags(outcome, evidence);
  if (reason === "user_stop" && confirmedAndStopped(messages, evidence.missing_calls)) {
    const detail =
      "The user agreed and ended the conversation in one message, so the agent had no turn in which to act.";
    flags.push({ kind: "confirmed_and_stopped", suspect: "simulator", detail });
  }
  if (reason === "user_stop" && messages.at(-1)?.content?.includes("###OUT-OF-SCOPE###")) {
    flags.push({
      kind: "out_of_scope",
      suspect: "simulator",
      detail: "The user gave up, finding no answer in its scenario.",
    });
  }
  if (reason === "user_error") {
    flags.push({ kind: "user_protocol", suspect: "simulator", detail: "The user broke the communication protocol." });
  }
  if (evidence.fields.length > 0 && evidence.fields.every((field) => field.only_order)) {
    const detail = "The end state has the expected values, and only the order of a list differs.";
    flags.push({ kind: "list_order", suspect: "task", detail });
  }
  const blamed = [...evidence.extra_calls, ...evidence.wrong_calls.map(({ call }) => call)].map(
    (call) => unwrap(call).tool,
  );
  for (const { tool, reply } of reference.filter((write) => write.error && blamed.includes(write.tool))) {
    const detail = `The task's own ${tool} fails (${reply}), so the expected state lacks its effect.`;
    flags.push({ kind: "reference_action_fails", suspect: "task", detail });
  }
  return flags;
}

/** The reference actions that the `ACTION` check requires and the conversation lacks, whether or not they write. */
function unmatchedActions(
  { messages }: Outcome,
  rewardInfo: RewardInfo,
): Pick<Evidence, "wrong_calls" | "missing_calls"> {
  const made = messages.flatMap((message, turn) => toolCallsOf(message).map((call) => refOf(call, turn)));
  const found: ReturnType<typeof unmatchedActions> = { wrong_calls: [], missing_calls: [] };
  for (const { action } of rewardInfo.action_checks?.filter((check) => !check.action_match) ?? []) {
    const expected = refOf(actionCall(action), null);
    const [nearest] = made
      .filter((call) => unwrap(call).tool === unwrap(expected).tool)
      .map((call) => ({ call, expected, arguments: argumentDifferences(unwrap(expected).args, unwrap(call).args) }))
      .map((wrong) => ({
        ...wrong,
        arguments: wrong.arguments.filter(
          ({ name }) => !(name in action.arguments) || (action.compare_args?.includes(name) ?? true),
        ),
      }))
      .sort((a, b) => a.arguments.length - b.arguments.length);
    if (nearest?.arguments.length) found.wrong_calls.push(nearest);
    else found.missing_calls.push({ expected, attempt: null });
  }
  return found;
}

function leavesOf(difference: Difference): Difference[] {
  const { path, left, right } = difference;
  if (!Array.isArray(left) || !Array.isArray(right) || left.length !== right.length) return [difference];
  if (!left.every(isFields)) return [difference];
  return left.flatMap((item, at) => differences(item, right[at], [...path, String(at)]).flatMap(leavesOf));
}

/** Grading compares a list of records whole. Where a single value in it is wrong, that value is what a reader needs. */
function narrowed(difference: Difference): Difference {
  const [only, ...others] = leavesOf(difference);
  return only && others.length === 0 ? only : difference;
}

/** Collects the evidence of a failure, from only those checks that count toward the reward. It calls no model. */
export async function gatherEvidence(outcome: Outcome, rewardInfo: RewardInfo): Promise<Evidence> {
  const { task, environment, messages } = outcome;
  const graded = Boolean(rewardInfo.reward_basis);
  const failed = (check: RewardType) =>
    graded
      ? rewardInfo.reward_breakdown?.[check] === 0
      : Boolean(task.evaluation_criteria?.reward_basis.includes(check));

  const reference = await traceReference(environment, task);
  const conversation = await traceConversation(environment, task, messages);
  const differing =
    failed("DB") || failed("ENV_ASSERTION") ? stateDifferences(reference.state, conversation.state) : [];
  const calls = blameCalls(
    reference.writes,
    conversation.writes,
    differing.map(({ path }) => path),
  );
  const blamed = calls.wrong_calls.length + calls.missing_calls.length > 0;
  const evidence = {
    // Where assertions decide, the two states also differ in ways that do not count.
    fields: (failed("DB") ? differing : []).map(narrowed).map(({ path, left, right }) => ({
      path,
      expected: left,
      actual: right,
      wrong_characters: characterEdits(left, right),
      only_order: sameItems(left, right),
      written_by: conversation.writes.findLast((write) => touches(write, path))?.ref ?? null,
      expected_from: reference.writes.findLast((write) => touches(write, path))?.ref ?? null,
    })),
    ...calls,
    ...(failed("ACTION") && !blamed && unmatchedActions(outcome, rewardInfo)),
    failed_assertions: (failed("ENV_ASSERTION") ? (rewardInfo.env_assertions ?? []) : []).flatMap(
      ({ met, env_assertion: check }) =>
        met ? [] : { name: check.func_name, arguments: readableJson(dumps(check.arguments)), message: check.message },
    ),
    unsaid: (failed("COMMUNICATE") ? (rewardInfo.communicate_checks ?? []) : []).flatMap(({ met, info }) =>
      met ? [] : info,
    ),
    judge: (failed("NL_ASSERTION") ? (rewardInfo.nl_assertions ?? []) : []).flatMap(
      ({ met, nl_assertion, justification }) => (met ? [] : { assertion: nl_assertion, justification }),
    ),
    documents_not_seen: Findings.safeParse(rewardInfo.info).data?.required_documents?.not_seen ?? [],
  };
  return { ...evidence, flags: flagsFor(outcome, evidence, reference.writes) };
}
