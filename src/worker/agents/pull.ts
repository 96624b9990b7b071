import { type Link, timedOut } from "../../agents/link.ts";
import { readAnswer } from "../../agents/turn.ts";
import { Halted } from "../../models/caller.ts";
import { ModelError } from "../../models/errors.ts";
import { AgentUnavailable } from "../conversations/run-port.ts";
import type { Env } from "../platform/env.ts";
import { stubOf } from "../platform/env.ts";
import type { RelayObject } from "./relay-object.ts";

const AWAY = 'Its agent is not pulling turns. The run goes on when it is back, as with "tau-edge resume --agent".';

export function relayObject(env: Env, runId: string): DurableObjectStub<RelayObject> {
  return stubOf(env.RELAYS, runId);
}

/** An agent that pulls its turns. At a `halt`, a turn that nobody has pulled is taken back. */
export function pullLink(env: Env, runId: string, seconds: number, halt: AbortSignal): Link {
  return async (turn, _history, signal) => {
    halt.throwIfAborted();
    const relay = relayObject(env, runId);
    // Calls on one stub arrive in order. If this one is lost, so is the ask.
    const withdraw = (): void => void relay.withdraw(turn.id, signal.aborted).catch(() => {});
    for (const stop of [halt, signal]) stop.addEventListener("abort", withdraw);
    try {
      const outcome = await relay.ask(turn.id, JSON.stringify(turn), seconds * 1000);
      if (outcome.kind === "answer")
        return { ...readAnswer(JSON.parse(outcome.answer)), generation_time_seconds: outcome.seconds };
      if (outcome.kind === "error") throw new ModelError("transient", `The agent failed: ${outcome.message}`);
      if (outcome.kind === "timeout") throw timedOut(seconds);
      throw outcome.kind === "away" ? new AgentUnavailable("agent_away", AWAY) : new Halted();
    } finally {
      for (const stop of [halt, signal]) stop.removeEventListener("abort", withdraw);
    }
  };
}
