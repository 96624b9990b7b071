import { z } from "zod";
import { Side } from "../messages.ts";
import { CharacterEdit } from "./characters.ts";
import { ProviderFault } from "./provider-faults.ts";

const Turn = z.int().describe("A position in the trial's `messages`.");

export const CallRef = z.object({
  turn: Turn.nullable().describe("Null for a reference action."),
  requestor: Side,
  name: z.string(),
  arguments: z.string().describe("JSON text."),
});
export type CallRef = z.infer<typeof CallRef>;

export const CauseKind = z.enum([
  "unscored",
  "provider_fault",
  "ended_early",
  "wrong_arguments",
  "wrong_tool",
  "extra_write",
  "failed_write",
  "handed_over",
  "missing_write",
  "list_order",
  "call_order",
  "failed_assertion",
  "missing_action",
  "unsaid",
  "judge",
  "not_reproduced",
]);
export type CauseKind = z.infer<typeof CauseKind>;

const Suspect = z.enum(["simulator", "task", "provider"]);

/** Why a trial failed, in a form that failures can be grouped by. */
export const Cause = z.object({
  kind: CauseKind,
  subject: z.string().nullable().describe("The tool, assertion, ending or fault that it concerns."),
  suspect: Suspect.nullable().describe("Set when it looks like another's doing than the agent's."),
});
export type Cause = z.infer<typeof Cause>;

/** What is kept with a failed trial's result, so that listing and grouping failures read no conversation. */
export const Diagnosis = Cause.extend({ headline: z.string() });
export type Diagnosis = z.infer<typeof Diagnosis>;

export const Flag = z.object({
  kind: z.enum([
    "confirmed_and_stopped",
    "out_of_scope",
    "user_protocol",
    "list_order",
    "reference_action_fails",
    ...ProviderFault.shape.kind.options,
  ]),
  suspect: Suspect,
  detail: z.string(),
});
export type Flag = z.infer<typeof Flag>;

const FieldDifference = z.object({
  path: z.array(z.string()).describe("Begins with `agent` or `user`."),
  expected: z.unknown().optional().describe("Absent if there should be no such field."),
  actual: z.unknown().optional(),
  wrong_characters: z.array(CharacterEdit).optional().describe("Where the actual text is a near miss."),
  only_order: z.boolean().describe("The two are lists of the same items."),
  written_by: CallRef.nullable(),
  expected_from: CallRef.nullable(),
});

export const WrongCall = z.object({
  call: CallRef,
  expected: CallRef,
  arguments: z.array(z.object({ name: z.string(), expected: z.unknown().optional(), actual: z.unknown().optional() })),
});
export type WrongCall = z.infer<typeof WrongCall>;

const MissingCall = z.object({
  expected: CallRef,
  attempt: z.object({ call: CallRef, reply: z.string() }).nullable().describe("A try at it that changed nothing."),
});

export const Divergence = z.object({
  index: z.int().describe("The passing trial."),
  turn: Turn,
  passing_turn: Turn,
  call: CallRef.nullable().describe("What this trial did there, if it wrote anything."),
  passing_call: CallRef.nullable(),
});
export type Divergence = z.infer<typeof Divergence>;

export const Explanation = z
  .object({
    headline: z.string(),
    cause: Cause.nullable().describe("Null if the trial passed."),
    flags: z.array(Flag),
    fields: z.array(FieldDifference),
    wrong_calls: z.array(WrongCall),
    missing_calls: z.array(MissingCall),
    extra_calls: z.array(CallRef),
    failed_assertions: z.array(z.object({ name: z.string(), arguments: z.string(), message: z.string().nullable() })),
    unsaid: z.array(z.string()),
    judge: z.array(z.object({ assertion: z.string(), justification: z.string() })).describe("Model-labelled."),
    documents_not_seen: z.array(z.string()),
    parting: Divergence.nullable(),
  })
  .meta({ id: "Explanation" });
export type Explanation = z.infer<typeof Explanation>;

/** The facts of an explanation, before a cause and a headline are chosen. */
export type Evidence = Omit<Explanation, "headline" | "cause" | "parting">;

const TITLES: Record<CauseKind, string> = {
  unscored: "Not scored",
  provider_fault: "Response ended by the provider",
  ended_early: "Cut short",
  wrong_arguments: "Wrong arguments",
  wrong_tool: "Wrong tool",
  extra_write: "Unexpected change",
  failed_write: "Tried and failed",
  handed_over: "Handed over with work left",
  missing_write: "Change not made",
  list_order: "Only a list's order differs",
  call_order: "Calls in another order",
  failed_assertion: "Check failed",
  missing_action: "Required call not made",
  unsaid: "Left something unsaid",
  judge: "The judge was not satisfied",
  not_reproduced: "Could not be reproduced",
};

/** The name of a group of failures. */
export function causeTitle({ kind, subject }: Cause): string {
  return subject ? `${TITLES[kind]}: ${subject}` : TITLES[kind];
}
