import type { Cause, CauseKind } from "./explanation.ts";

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
