import type { Ending } from "../../core/conversation.ts";
import { diagnose } from "../../core/explain/explain.ts";
import { grade } from "../../core/grading/grade.ts";
import { judgePrompt, noVerdictMessage, readVerdicts } from "../../core/grading/judge.ts";
import type { CommunicateCheck, RewardInfo, Verdict } from "../../core/grading/reward.ts";
import type { Side } from "../../core/messages.ts";
import type { Participant, Prompt, Reply } from "../../core/participant.ts";
import type { Simulation, Step } from "../../core/simulation.ts";
import { addUsage } from "../../core/usage.ts";
import { ASKS, CONSEQUENCES, isEmpty } from "../../models/decisions.ts";
import { ModelError } from "../../models/errors.ts";
import { addOverhead, type CostLedger, noteDeparture } from "./ledger.ts";
import type { Participants } from "./participants.ts";
import type { Role } from "./roles.ts";

/** The trial cannot be scored, for a cause that is not the agent's. */
export class Unscorable extends Error {}

/** A team's own agent has failed in a way that counts against it. */
export class AgentFault extends Error {}

/** Asks until the reply is not empty. The last reply is returned whatever it holds. */
async function askedUntilSaid(
  model: Participant,
  prompt: Prompt,
  role: Role,
  meter: CostLedger,
  asks: number,
): Promise<Reply> {
  for (let ask = 1; ; ask++) {
    const reply = await model(prompt);
    if (!isEmpty(reply)) return reply;
    if (role === "agent" && asks > 1) meter.emptyReplies = (meter.emptyReplies ?? 0) + 1;
    if (ask >= asks) return reply;
    addOverhead(meter, role, reply.cost);
  }
}

/** A blank id has no meaning to the model, but one that it chose and then repeated may. */
function replacesIds({ tool_calls }: Reply, step: Step): boolean {
  const kept = "turn" in step ? step.turn.tool_calls : null;
  return kept?.some(({ id }, at) => tool_calls[at]?.id.trim() && tool_calls[at].id !== id) ?? false;
}

/**
 * Has the speaker take a turn. Returns the step to store. With `keep`, the agent's reply outlasts an outage of its
 * search. `agentAsks` is how often an agent that says nothing is asked.
 */
export async function takeTurn(
  simulation: Simulation,
  side: Side,
  cast: Participants,
  meter: CostLedger,
  { keep = false, agentAsks = ASKS } = {},
): Promise<Step> {
  const role = side === "user" ? "user" : "agent";
  let reply: Reply | undefined;
  try {
    if (role === "agent") [reply, meter.pending] = [meter.pending, undefined];
    reply ??= await askedUntilSaid(
      cast(role),
      simulation.prompt(side),
      role,
      meter,
      role === "agent" ? agentAsks : ASKS,
    );
    if (role === "user" && isEmpty(reply))
      throw new Unscorable(`The user simulator sent an empty reply ${ASKS} times.`);
    const step = await simulation.submit({ ...reply, timestamp: new Date().toISOString() });
    if (replacesIds(reply, step) && reply.raw_data?.finish_reason) noteDeparture(meter, role, "call_ids_replaced");
    return step;
  } catch (error) {
    const consequence = role === "agent" && error instanceof ModelError ? CONSEQUENCES[error.kind].agent : undefined;
    const isOutage = consequence === "pause" || consequence === "unscored";
    if (reply && keep && isOutage) meter.pending = reply;
    else if (reply) addOverhead(meter, role, reply.cost);
    if (error instanceof AgentFault) return simulation.end({ reason: "agent_error", detail: error.message });
    if (!consequence || isOutage) throw error;
    return simulation.end({ reason: consequence, detail: (error as ModelError).message });
  }
}

/** The seconds that a conversation's models have taken to reply. Pauses, restarts and waits are not the agent's doing. */
export function secondsTaken({ messages, openingLength }: Simulation): number {
  const turns = messages.slice(openingLength).filter((message) => message.role !== "tool");
  return turns.reduce((sum, turn) => sum + (turn.generation_time_seconds ?? 0), 0);
}

/** A finished conversation or call. `messages` are what a judge reads. */
export type Gradable = Pick<Simulation, "environment" | "messages" | "ending" | "outcome">;

export async function judge(
  simulation: Gradable,
  assertions: string[],
  cast: Participants,
  meter: CostLedger,
): Promise<Verdict[]> {
  const prompt = judgePrompt(simulation.environment.world.wording.say, assertions, simulation.messages);
  return rulingOf(cast("judge"), prompt, (text) => readVerdicts(text, assertions), meter, "every assertion");
}

/** Asks a judge until `read` can use its answer. */
export async function rulingOf<Ruling>(
  model: Participant,
  prompt: Prompt,
  read: (text: string | null) => Ruling | undefined,
  meter: CostLedger,
  subject: string,
): Promise<Ruling> {
  for (let ask = 1; ; ask++) {
    const reply = await model(prompt);
    addOverhead(meter, "judge", reply.cost);
    meter.judged = addUsage(meter.judged, reply);
    const ruling = read(reply.content);
    if (ruling) return ruling;
    if (ask >= ASKS) throw new Unscorable(noVerdictMessage(reply.content, subject, ASKS));
  }
}

/** How a trial came out. It has no reward if it could not be scored. */
export interface Conclusion {
  ending: Ending;
  rewardInfo: RewardInfo | null;
}

export function unscored(error: unknown): Conclusion {
  const detail = (error instanceof Error ? error.message : String(error)).slice(0, 1000);
  return { ending: { reason: "infrastructure_error", detail }, rewardInfo: null };
}

export async function conclude(
  simulation: Gradable,
  verdicts: Verdict[] | null,
  facts?: CommunicateCheck[],
): Promise<Conclusion> {
  try {
    const { outcome, ending } = simulation;
    const graded = await grade(outcome, verdicts, facts);
    // A fault in explaining a failure must not cost the trial its reward. The cause is then sought when asked for.
    const cause = await diagnose(outcome, graded).catch(() => null);
    const rewardInfo = cause ? { ...graded, info: { ...graded.info, cause } } : graded;
    return { ending: ending ?? { reason: outcome.reason }, rewardInfo };
  } catch (error) {
    return unscored(error);
  }
}
