import { z } from "zod";
import { FileNumber, fromFileMessage } from "../../core/messages.ts";
import type { Reply } from "../../core/participant.ts";
import { type SimulationRecord, totalCost } from "../../core/results.ts";
import { type Step, stepsOf } from "../../core/simulation.ts";
import { RequestNotes } from "../../grading/record.ts";
import type { LedgerRecord } from "../../models/ledger.ts";
import type { Origin } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { findRun } from "../storage/runs.ts";
import { trialRecord } from "./stored.ts";

const Cost = FileNumber.nullable().optional();
const Aside = z.object({ judge_cost: Cost, abandoned_cost: z.object({ agent: Cost, user: Cost }).optional() });

/** Notes in an unscored trial's record the reply that it will go on from, and what that cost. */
export function savePendingReply(record: SimulationRecord, pending: Reply): void {
  record.agent_cost = totalCost([record.agent_cost, pending.cost]);
  // As text, since reading a record gives its numbers another form.
  record.info = { ...record.info, pending_reply: JSON.stringify(pending) };
}

/** The steps that a trial takes over from a stored one, and the costs that come with them. */
export async function loadPrefix(
  env: Env,
  origin: Origin,
  openingLength: number,
): Promise<{ steps: Step[] } & Pick<LedgerRecord, "aside" | "pending" | "departures" | "emptyReplies">> {
  const source = await findRun(env, origin.runId);
  const record = source && (await trialRecord(env, source, origin.index));
  if (!record) throw new Error(`The conversation of trial ${origin.index} of ${origin.runId} is not stored`);
  const isCall = record.mode === "full_duplex";
  const steps = isCall ? [] : stepsOf(record.messages.slice(openingLength).map(fromFileMessage)).slice(0, origin.steps);
  const { departures, empty_replies } = RequestNotes.parse(record.info);
  // A fork's first turns were paid for by the run that they come from.
  if (origin.steps !== undefined)
    return {
      steps: steps.map((step) => ("turn" in step ? { ...step, turn: { ...step.turn, cost: 0 } } : step)),
      aside: {},
    };
  const { judge_cost = 0, abandoned_cost } = Aside.parse(record.info ?? {});
  // A voice call has no messages to carry its costs, so all of them are overhead.
  const overhead = isCall ? { agent: record.agent_cost, user: record.user_cost } : abandoned_cost;
  const kept = record.info?.pending_reply;
  const pending = typeof kept === "string" ? JSON.parse(kept) : undefined;
  return {
    steps,
    aside: { ...overhead, judge: judge_cost },
    pending,
    departures: departures ?? undefined,
    emptyReplies: empty_replies ?? undefined,
  };
}
