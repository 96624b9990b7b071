import type { TerminationReason } from "../conversation.ts";
import type { Outcome } from "../grading/grade.ts";
import { toolCallsOf } from "../messages.ts";
import { dumps } from "../values/python.ts";
import { handedOver } from "./evidence.ts";
import type { CallRef, CauseKind, Evidence } from "./explanation.ts";
import { readableJson, unwrap } from "./trace.ts";

/** The primary cause of a failure, by which failures are grouped. */
export interface MainReason {
  kind: CauseKind;
  subject: string | null;
  headline: string;
}

const MAX_VALUE_LENGTH = 120;
const ENDINGS: Partial<Record<TerminationReason, string>> = {
  max_steps: "The conversation reached the step limit",
  too_many_errors: "Too many tool calls failed",
  timeout: "The conversation ran out of time",
  agent_error: "The agent sent a message that the protocol does not allow",
  user_error: "The user sent a message that the protocol does not allow",
  context_window_exceeded: "The conversation outgrew the agent's context window",
};

const shortened = (text: string): string =>
  text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text;
const shown = (value: unknown): string => (value === undefined ? "nothing" : shortened(readableJson(dumps(value))));
const toolOf = (call: CallRef): string => unwrap(call).tool;
const actor = (call: CallRef): string => (call.requestor === "user" ? "The user" : "The agent");

/** The tool with the id of the record that it works on. */
function described(call: CallRef): string {
  const { tool, args } = unwrap(call);
  const id = Object.entries(args).find(([name]) => /(^|_)id$/.test(name) && !name.startsWith("payment"));
  return id ? `${tool} for ${id[0]} ${shown(id[1])}` : tool;
}

function endedEarly({ reason, messages }: Outcome): MainReason | undefined {
  if (reason === "agent_stop" || reason === "user_stop") return undefined;
  const ending = ENDINGS[reason];
  if (!ending)
    return {
      kind: "unscored",
      subject: reason,
      headline: "The trial was not scored: it ended on a fault outside the agent.",
    };
  const lastError = messages.findLast((message) => message.role === "tool" && message.error);
  const names = messages
    .slice(-12)
    .flatMap(toolCallsOf)
    .map((call) => call.name);
  const looping = names.length >= 4 && new Set(names).size === 1 ? `, with ${names[0]} called over and over` : "";
  const detail = reason === "too_many_errors" ? `, the last with "${shortened(lastError?.content ?? "")}"` : looping;
  return { kind: "ended_early", subject: reason, headline: `${ending}${detail}.` };
}

function badWrite({ wrong_calls, extra_calls, missing_calls, fields }: Evidence): MainReason | undefined {
  const [wrong] = wrong_calls;
  const [extra] = extra_calls;
  if (wrong && (wrong.call.turn ?? 0) <= (extra?.turn ?? Number.POSITIVE_INFINITY)) {
    const mistakes = wrong.arguments
      .slice(0, 2)
      .map(({ name, actual, expected }) => `${name} ${shown(actual)} instead of ${shown(expected)}`);
    const onlyOrder = fields.length > 0 && fields.every((field) => field.only_order);
    const headline = `${actor(wrong.call)} called ${toolOf(wrong.call)} with ${mistakes.join(", and ")}${onlyOrder ? ": only the order differs" : ""}.`;
    return { kind: onlyOrder ? "list_order" : "wrong_arguments", subject: toolOf(wrong.call), headline };
  }
  if (!extra) return undefined;
  const same = (a: CallRef | null, b: CallRef) => a?.name === b.name && a.arguments === b.arguments;
  const replaced = missing_calls.find(({ expected }) =>
    fields.some((field) => same(field.written_by, extra) && same(field.expected_from, expected)),
  );
  const called = `${actor(extra)} called ${described(extra)}`;
  if (replaced)
    return {
      kind: "wrong_tool",
      subject: toolOf(extra),
      headline: `${called}, where ${toolOf(replaced.expected)} was expected.`,
    };
  return {
    kind: "extra_write",
    subject: toolOf(extra),
    headline: `${called}, a change that the task does not expect.`,
  };
}

function omission(
  { messages, environment }: Outcome,
  { missing_calls, fields, failed_assertions }: Evidence,
): MainReason | undefined {
  const [first] = missing_calls;
  if (!first) return undefined;
  const tried = missing_calls.find(({ attempt }) => attempt)?.attempt;
  if (tried) {
    const headline = `${actor(tried.call)} tried ${described(tried.call)}, and it changed nothing: "${shortened(tried.reply)}"`;
    return { kind: "failed_write", subject: toolOf(tried.call), headline };
  }
  const { expected } = first;
  const others = missing_calls.length > 1 ? ` (and ${missing_calls.length - 1} more)` : "";
  const madeOthers = messages
    .flatMap(toolCallsOf)
    .some((call) => described({ ...call, turn: null }) === described(expected));
  const what = madeOthers ? `${toolOf(expected)} with ${shown(unwrap(expected).args)}` : described(expected);
  const undone =
    expected.requestor === "user" && !environment.setting.solo ? `had the user call ${what}` : `called ${what}`;
  if (handedOver(messages)) {
    return {
      kind: "handed_over",
      subject: toolOf(expected),
      headline: `The agent handed over to a human, and never ${undone}${others}.`,
    };
  }
  const kind = fields.length + failed_assertions.length > 0 ? "missing_write" : "missing_action";
  return { kind, subject: toolOf(expected), headline: `The agent never ${undone}${others}.` };
}

function failedCheck({ fields, failed_assertions, unsaid, judge }: Evidence): MainReason | undefined {
  const [field] = fields;
  if (field) {
    const kind = fields.every(({ only_order }) => only_order) ? "list_order" : "call_order";
    const headline = `The expected calls were made in another order, which leaves ${field.path.slice(1).join(".")} different.`;
    return { kind, subject: field.written_by && toolOf(field.written_by), headline };
  }
  const [assertion] = failed_assertions;
  if (assertion) {
    const headline = `The check ${assertion.name} fails${assertion.message ? `: ${assertion.message}` : "."}`;
    return { kind: "failed_assertion", subject: assertion.name, headline };
  }
  if (unsaid.length > 0)
    return { kind: "unsaid", subject: null, headline: `The agent never said ${unsaid.map(shown).join(", ")}.` };
  return judge[0] && { kind: "judge", subject: null, headline: `The judge found this unmet: ${judge[0].assertion}` };
}

function providerFault({ flags }: Evidence, ended: MainReason | undefined): MainReason | undefined {
  const flag = flags.find(({ suspect }) => suspect === "provider");
  if (!flag || ended?.kind === "unscored") return undefined;
  return {
    kind: "provider_fault",
    subject: flag.kind,
    headline: ended ? `${flag.detail} ${ended.headline}` : flag.detail,
  };
}

/** The earliest bad write takes precedence, since later mistakes often follow from it. */
export function mainReason(outcome: Outcome, evidence: Evidence): MainReason {
  const byState = evidence.fields.length > 0 || evidence.failed_assertions.length === 0;
  // Assertions pass many end states, so there an unexpected write counts only if nothing is missing.
  const writes = byState
    ? (badWrite(evidence) ?? omission(outcome, evidence))
    : (omission(outcome, evidence) ?? badWrite(evidence));
  const unexplained = "The stored reward is not the one that this conversation earns now. Regrade the run.";
  const ended = endedEarly(outcome);
  return (
    providerFault(evidence, ended) ??
    ended ??
    writes ??
    failedCheck(evidence) ?? { kind: "not_reproduced", subject: null, headline: unexplained }
  );
}
