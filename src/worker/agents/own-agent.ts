import { Desk, turnStart } from "../../agents/desk.ts";
import { type Link, Unreached } from "../../agents/link.ts";
import { chatMessage } from "../../agents/turn.ts";
import { type AgentTurn, CUSTOM } from "../../api/agents.ts";
import type { Reply } from "../../core/participant.ts";
import { safeLine } from "../../core/secrets.ts";
import type { Simulation } from "../../core/simulation.ts";
import { Halted, type ModelCaller } from "../../models/caller.ts";
import { ModelError } from "../../models/errors.ts";
import { withoutReasoning } from "../../models/thinking.ts";
import { AgentUnavailable } from "../conversations/run-port.ts";
import type { TrialSpec } from "../conversations/spec.ts";
import { AgentFault } from "../conversations/turns.ts";
import { serviceOrigin } from "../http/service-origin.ts";
import type { Env } from "../platform/env.ts";
import type { CallLog } from "../storage/calls.ts";
import { mcpToken } from "./credentials.ts";
import { linkFor, secretsOf } from "./links.ts";

/** How often an agent that has never answered in this trial is tried before the run pauses. */
const FIRST_CONTACTS = 3;

interface OwnAgentContext {
  env: Env;
  spec: TrialSpec;
  simulation: Simulation;
  caller: ModelCaller;
  callLog: CallLog | undefined;
}

/** A team's own agent in one trial. A turn of its own may be many replies: its calls over MCP, then its answer. */
export class OwnAgent {
  readonly desk: Desk;
  readonly #context: OwnAgentContext;
  readonly #closed = new AbortController();
  #reach: Promise<[Link, string | undefined]> | undefined;
  #answer: Promise<Reply> | undefined;
  /** Since when the agent has been working towards its next reply. */
  #since = Date.now();

  constructor(context: OwnAgentContext) {
    this.#context = context;
    this.desk = new Desk(context.simulation);
  }

  /** Whether the agent is at work. That is paid for, so a halt waits for it. */
  get isMidTurn(): boolean {
    return this.#answer !== undefined;
  }

  /** JSON text. */
  get tools(): string {
    return JSON.stringify(this.#context.simulation.prompt("assistant").tools);
  }

  async reply(): Promise<Reply> {
    this.#answer ??= this.#ask();
    this.#since = Date.now();
    const { reply, isAnswer } = await this.desk.next(this.#answer);
    if (isAnswer) this.#answer = undefined;
    const seconds = Math.min((Date.now() - this.#since) / 1000, reply.generation_time_seconds ?? Infinity);
    return { ...withoutReasoning(reply, this.#context.spec.settings.like_reference), generation_time_seconds: seconds };
  }

  close(): void {
    this.desk.close();
    this.#answer?.catch(() => {});
    this.#closed.abort(new Halted());
  }

  /** Makes attempts at the turn, and says whose failure it is if none gives an answer. */
  async #ask(): Promise<Reply> {
    const { spec, caller, simulation } = this.#context;
    let isKnown = simulation.messages.slice(simulation.openingLength).some(({ role }) => role === "assistant");
    let unreached: Unreached | undefined;
    let misses = 0;
    // Calls that reach the desk before the first attempt come from one that a restart cut off.
    this.desk.open();
    const attempt = async (): Promise<Reply> => {
      unreached = undefined;
      try {
        return await this.#attempt();
      } catch (error) {
        if (!(error instanceof Unreached)) {
          isKnown = true;
          throw error;
        }
        // One lost connection says nothing about the agent, so it costs no retry and pauses no run.
        if (++misses === 1) return attempt();
        unreached = error;
        throw !isKnown && misses >= FIRST_CONTACTS ? new ModelError("fatal", "") : error;
      }
    };
    const endpointKey = `agent ${spec.settings.agent_origin}`;
    try {
      return await caller.send({ role: "agent", endpointKey, attempt, costOf: ({ cost }) => cost });
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (error instanceof AgentUnavailable) throw error;
      if (unreached)
        throw new AgentUnavailable("agent_unreachable", `${this.#safe(unreached.message)} Resume once it is up.`);
      if (error.kind === "fatal") throw new AgentUnavailable("agent_unreachable", this.#safe(error.message));
      throw new AgentFault(this.#safe(error.message));
    }
  }

  async #attempt(): Promise<Reply> {
    const { env, spec, caller, callLog, simulation } = this.#context;
    const { signals } = caller;
    this.#reach ??= Promise.all([linkFor(env, spec, signals.halt), serviceOrigin(env)]);
    const [link, origin] = await this.#reach;
    const signal = AbortSignal.any([signals.abandon, this.#closed.signal]);
    signal.throwIfAborted();
    this.desk.open();
    const turn = this.#turn(origin);
    const began = Date.now();
    this.#since = began;
    const log = (response: Reply | null, error: ModelError | null): void =>
      callLog?.add("agent", {
        url: spec.settings.agent_origin ?? "pull",
        request: { ...turn, mcp: null },
        status: error?.status ?? null,
        response,
        error: error && this.#safe(error.message),
        seconds: (Date.now() - began) / 1000,
      });
    try {
      const reply = await link(turn, simulation.prompt("assistant").history, signal);
      log(reply, null);
      return reply;
    } catch (error) {
      if (error instanceof ModelError) log(null, error);
      throw error;
    }
  }

  #turn(origin: string | undefined): AgentTurn {
    const { env, spec, simulation } = this.#context;
    const { runId, index, settings, seed } = spec;
    const { system, history, tools, toolChoice } = simulation.prompt("assistant");
    return {
      id: `${runId}-${index}-${turnStart(simulation.messages)}`,
      conversation_id: `${runId}-${index}`,
      domain: settings.domain,
      seed,
      model: settings.agent_llm.startsWith(CUSTOM) ? null : settings.agent_llm,
      model_args: settings.agent_llm_args,
      policy: simulation.policy,
      system,
      messages: history.map(chatMessage),
      tools,
      tool_choice: toolChoice,
      mcp: origin ? { url: `${origin}/v1/mcp/${runId}/${index}`, token: mcpToken(env, runId, index) } : null,
    };
  }

  /** One line, safe to store and to print. */
  #safe(message: string): string {
    const { env, spec } = this.#context;
    const secrets = [mcpToken(env, spec.runId, spec.index), ...secretsOf(spec)];
    return safeLine(message, secrets);
  }
}
