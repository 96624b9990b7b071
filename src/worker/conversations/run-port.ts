import type { PauseReason, TrialResult } from "../../api/runs.ts";
import { ModelError } from "../../models/errors.ts";
import type { Role } from "../../models/ledger.ts";
import { type Env, stubOf } from "../platform/env.ts";
import type { Assignment, Permit, ThrottleSignal } from "./spec.ts";

/** What a trial asks of its Run object. Every method may be called twice. */
export interface RunPort extends Rpc.DurableObjectBranded {
  assignment(index: number, steps?: number): Promise<Assignment>;
  permit(index: number, endpointKey: string, spent: number): Promise<Permit>;
  pushBack(endpointKey: string, signal: ThrottleSignal): Promise<void>;
  adapt(role: Role, adaptation: string): void;
  pause(reason: PauseReason, message: string): Promise<void>;
  report(result: TrialResult, spent?: number): Promise<void>;
  reportFailure(index: number, steps: number, cause: string): Promise<number | null>;
}

/** A fatal failure of a team's own agent. Any other fatal `ModelError` pauses the run for the reason `provider`. */
export class AgentUnavailable extends ModelError {
  readonly reason: PauseReason;

  constructor(reason: "agent_away" | "agent_unreachable", message: string) {
    super("fatal", message);
    this.reason = reason;
  }
}

export function runPort(env: Env, runId: string): DurableObjectStub<RunPort> {
  return stubOf(env.RUNS, runId);
}
