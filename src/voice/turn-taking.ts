import type { Timing } from "./tick.ts";

/** The caller's counters of who has been speaking or silent, in ticks. */
export interface Floor {
  ticks: number;
  agentSilence: number;
  ownSilence: number;
  /** Each side's unbroken speech. */
  agentStretch: number;
  ownStretch: number;
  /** The agent's unbroken speech since the caller last began a turn. */
  agentRun: number;
}

/** After tick 0, in which both sides are silent. */
export const OPEN_FLOOR: Floor = {
  ticks: 1,
  agentSilence: 1,
  ownSilence: 1,
  agentStretch: 0,
  ownStretch: 0,
  agentRun: 0,
};

/** What the caller has still to say: nothing, a turn, a backchannel, or its report of a tool's result. */
export type Saying = null | "turn" | "backchannel" | "report";

export function afterHearing(floor: Floor, agentSpoke: boolean): Floor {
  const ticks = floor.ticks + 1;
  if (!agentSpoke) return { ...floor, ticks, agentSilence: floor.agentSilence + 1, agentStretch: 0, agentRun: 0 };
  return { ...floor, ticks, agentSilence: 0, agentStretch: floor.agentStretch + 1, agentRun: floor.agentRun + 1 };
}

/** A tool call holds the floor as speech does, but leaves the caller's silence where it was. */
export function afterDoing(floor: Floor, did: "speech" | "call" | "nothing"): Floor {
  if (did === "nothing") return { ...floor, ownSilence: floor.ownSilence + 1, ownStretch: 0 };
  return { ...floor, ownSilence: did === "speech" ? 0 : floor.ownSilence, ownStretch: floor.ownStretch + 1 };
}

/** `consider` means that the listening caller asks its model whether to interrupt or to backchannel. */
export function nextMove(
  floor: Floor,
  saying: Saying,
  timing: Timing,
): "keep_talking" | "stop_talking" | "consider" | "generate_message" | "wait" {
  if (saying === "backchannel") return "keep_talking";
  if (saying) {
    const cutIn = saying === "report" || (floor.ownStretch > 0 && floor.agentStretch > floor.ownStretch);
    return floor.agentRun >= (cutIn ? timing.yieldInterrupting : timing.yieldInterrupted)
      ? "stop_talking"
      : "keep_talking";
  }
  if (floor.agentRun > 0 && floor.ticks % timing.checkInterval === 0) return "consider";
  return floor.agentSilence > timing.waitForOther && floor.ownSilence > timing.waitForSelf
    ? "generate_message"
    : "wait";
}
