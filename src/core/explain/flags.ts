import { STOP } from "../conversation.ts";
import type { Outcome } from "../grading/grade.ts";
import { callsOf, type Message } from "../messages.ts";
import type { Evidence, Flag } from "./explanation.ts";
import { providerFlags } from "./provider-faults.ts";
import { unwrap, type Write } from "./trace.ts";

const AGREEMENT = /\b(yes|i confirm|confirmed|go ahead|proceed|please do)\b/i;
const QUESTION = /\b(confirm|proceed|go ahead|shall i|should i|would you like)\b/i;

const isTransfer = ({ name }: { name: string }): boolean => name.startsWith("transfer_to_");

export function handedOver(messages: readonly Message[]): boolean {
  return messages.flatMap(callsOf).some(isTransfer);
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

/** Signs that a failure is not the agent's doing. They never change the reward. */
export function flagsFor(outcome: Outcome, evidence: Omit<Evidence, "flags">, reference: Write[]): Flag[] {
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
