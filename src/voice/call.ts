import { type Ending, STOP, STOP_TOKENS } from "../core/conversation.ts";
import type { Environment } from "../core/environment.ts";
import type { ProviderFault } from "../core/explain/provider-faults.ts";
import { type Message, type ToolCall, tryParseArguments } from "../core/messages.ts";
import { greeting } from "../core/prompts.ts";
import { type CallRules, rulesOf } from "../core/rules.ts";
import type { AgentEvent, VoiceAgent } from "./agent.ts";
import { LOST, PADDING, TELEPHONE_RATE } from "./audio/pcm.ts";
import type { Caller } from "./caller.ts";
import { linearise } from "./history.ts";
import { Playback } from "./playback.ts";
import type { Tick, Timing } from "./tick.ts";

/** In a voice call, unlike in text, a transfer ends the conversation at once. */
export const HAND_OVER = "transfer_to_human_agents";

/** A user's own server may report any number of faults, of any length. */
const MAX_FAULTS = 100;
const MAX_REASON_LENGTH = 100;

export interface VoiceCallOptions {
  environment: Environment;
  caller: Pick<Caller, "step">;
  agent: VoiceAgent;
  timing: Timing;
  maxErrors: number;
  /** The agent's greeting in the call's language. */
  greeting?: string | undefined;
  /** Called with the agent's usage as it arrives, since a tick that then fails is billed too. */
  onUsage?(usage: Extract<AgentEvent, { type: "usage" }>): void;
}

/** A tick together with each side's audio, which results do not store in it. */
export interface TickWithAudio {
  tick: Tick;
  callerAudio: Uint8Array;
  agentAudio: Uint8Array;
}

/** A full-duplex call. In each tick both sides act on what the other did in the tick before. */
export class VoiceCall {
  readonly ticks: Tick[];
  readonly providerFaults: ProviderFault[] = [];
  /** Tick 0, which is silent. */
  readonly opening: TickWithAudio;
  readonly #options: VoiceCallOptions;
  readonly #playback: Playback;
  #last: TickWithAudio;
  #errors = 0;
  #ending: Ending | null = null;

  constructor(options: VoiceCallOptions) {
    const tickBytes = Math.round(options.timing.tickSeconds * TELEPHONE_RATE);
    const tick: Tick = {
      tick_id: 0,
      // As in the reference, the greeting is in the record and has no sound.
      agent_chunk: {
        role: "assistant",
        content:
          options.greeting ??
          options.environment.setting.task?.agent_opener ??
          greeting(options.environment.world.wording.say),
        contains_speech: false,
      },
      user_chunk: { role: "user", content: "", contains_speech: false },
      agent_tool_calls: [],
      user_tool_calls: [],
      agent_tool_results: [],
      user_tool_results: [],
    };
    this.#options = options;
    this.#playback = new Playback(tickBytes);
    this.ticks = [tick];
    this.opening = {
      tick,
      callerAudio: new Uint8Array(tickBytes).fill(LOST),
      agentAudio: new Uint8Array(tickBytes).fill(PADDING),
    };
    this.#last = this.opening;
  }

  get ending(): Ending | null {
    return this.#ending;
  }

  async step(): Promise<TickWithAudio> {
    const { environment, caller, agent } = this.#options;
    const before = this.#last;
    const said = await caller.step(before.tick.agent_chunk, before.tick.user_tool_results);
    const user_tool_results = await environment.callAll(said.calls);

    const events = await agent.exchange(before.callerAudio, before.tick.agent_tool_results);
    for (const event of events) if (event.type === "usage") this.#options.onUsage?.(event);
    const { chunk, mulaw, truncated } = this.#playback.tick(events);
    if (truncated) agent.truncate?.(truncated.item, truncated.playedMs);
    const calls = events.flatMap((event) => (event.type === "tool_call" ? toolCallOf(event) : []));
    if (environment.ends(calls) || calls.some((call) => call.name === HAND_OVER))
      chunk.content = `${chunk.content} ${STOP}`.trimStart();

    const tick: Tick = {
      tick_id: this.ticks.length,
      agent_chunk: chunk,
      user_chunk: said.chunk,
      agent_tool_calls: calls,
      user_tool_calls: said.calls,
      agent_tool_results: await environment.callAll(calls),
      user_tool_results,
    };
    this.ticks.push(tick);
    for (const event of events) if (event.type === "fault") this.#recordFault(event, tick);
    this.#errors += [...user_tool_results, ...tick.agent_tool_results].filter((result) => result.error).length;
    this.#ending = this.#endingAt(tick);
    this.#last = { tick, callerAudio: said.mulaw, agentAudio: mulaw };
    return this.#last;
  }

  #recordFault({ kind, reason, toolCallId }: Extract<AgentEvent, { type: "fault" }>, { tick_id }: Tick): void {
    if (this.providerFaults.length === MAX_FAULTS) return;
    const call = this.ticks.flatMap((tick) => tick.agent_tool_calls).findLast(({ id }) => id === toolCallId);
    if (toolCallId !== undefined && !call) return;
    const tool_call = call && { id: call.id, name: call.name };
    this.providerFaults.push({
      kind,
      reason: reason.slice(0, MAX_REASON_LENGTH),
      tick_id,
      ...(tool_call && { tool_call }),
    });
  }

  /** As in text, a limit reached on the same tick as a stop wins over the stop. */
  #endingAt({ tick_id, agent_chunk, user_chunk }: Tick): Ending | null {
    if (this.#errors >= this.#options.maxErrors) return { reason: "too_many_errors" };
    if (tick_id >= this.#options.timing.maxTicks) return { reason: "max_steps" };
    if (agent_chunk.content.includes(STOP)) return { reason: "agent_stop" };
    return STOP_TOKENS.some((token) => user_chunk.content.includes(token)) ? { reason: "user_stop" } : null;
  }
}

/** As in the reference, a tool call whose arguments cannot be parsed is executed with none. */
function toolCallOf({ id, name, arguments: text }: Extract<AgentEvent, { type: "tool_call" }>): ToolCall {
  return { id, name, arguments: tryParseArguments(text) ? text : "{}", requestor: "assistant" };
}

/** The transcript of a voice call that a judge reads: speech only, as turns. */
export function spokenTurns(
  ticks: readonly Pick<Tick, "agent_chunk" | "user_chunk">[],
  { keepsSilentText }: CallRules = rulesOf().calls,
): Message[] {
  const views = ticks.map(({ agent_chunk, user_chunk }) => ({ own: agent_chunk, other: user_chunk }));
  return linearise(views, 1, undefined, keepsSilentText).filter((entry) => entry.role !== "silence");
}
