import { type Plan, requestFor, summaryOf } from "../../core/builtin.ts";
import { actionCall } from "../../core/grading/checks.ts";
import type { ToolResult } from "../../core/messages.ts";
import type { Action } from "../../core/tasks.ts";
import type { AgentEvent, VoiceAgent } from "../agent.ts";
import { TelephoneLine } from "../audio/channel.ts";
import { decodeMulaw, rms, TELEPHONE_RATE } from "../audio/pcm.ts";
import { HAND_OVER } from "../call.ts";
import type { Tick } from "../tick.ts";
import { generatedVoice } from "./voice.ts";

/** Above the loudest background, and below speech. */
const LOUD_RMS = 1100;
/**
 * In telephone samples: the speech that counts as a turn, the silence that ends one, and the speech that interrupts the
 * agent.
 */
const TURN = 0.3 * TELEPHONE_RATE;
const PAUSE = 0.5 * TELEPHONE_RATE;
const BARGE_IN = TELEPHONE_RATE;

/**
 * A built-in voice agent. It takes turns by the loudness of what it hears, so noise can fool it, and repeats whatever
 * was interrupted. It does not transcribe: it reads from the call's ticks whether the caller did as it asked.
 */
export class BuiltinVoiceAgent implements VoiceAgent {
  readonly #plan: Plan;
  readonly #actions: Action[];
  /** A transfer ends the voice call, so it is made after everything has been said. */
  readonly #handOver: Action | undefined;
  readonly #lastTick: () => Tick | undefined;
  readonly #voice = generatedVoice("agent");
  #loud = 0;
  #quiet = 0;
  #unplayed = 0;
  #owesReply = false;
  #closing = false;
  #sent = 0;

  constructor(plan: Plan, lastTick: () => Tick | undefined) {
    this.#plan = plan;
    this.#actions = plan.actions.filter(({ name }) => name !== HAND_OVER);
    this.#handOver = plan.actions.find(({ name }) => name === HAND_OVER);
    this.#lastTick = lastTick;
  }

  async exchange(mulaw: Uint8Array, results: readonly ToolResult[]): Promise<AgentEvent[]> {
    const isLoud = rms(decodeMulaw(mulaw)) > LOUD_RMS;
    this.#loud = isLoud ? this.#loud + mulaw.length : 0;
    this.#quiet = isLoud ? 0 : this.#quiet + mulaw.length;
    for (const { name } of this.#lastTick()?.user_tool_calls ?? [])
      if (this.#actions[0]?.requestor === "user" && this.#actions[0].name === name) this.#actions.shift();
    const events = this.#unplayed > 0 ? this.#whileSpeaking() : this.#whileListening(results.length > 0);
    this.#unplayed -= mulaw.length;
    return events;
  }

  close(): void {}

  #whileSpeaking(): AgentEvent[] {
    if (this.#loud < BARGE_IN) return [];
    [this.#unplayed, this.#owesReply, this.#closing] = [0, true, false];
    return [{ type: "barge_in", signal: "speech_started" }];
  }

  #whileListening(hasResults: boolean): AgentEvent[] {
    if (this.#closing && this.#handOver) return this.#call(this.#handOver);
    this.#owesReply ||= hasResults || this.#loud >= TURN;
    if (!this.#owesReply || this.#quiet < PAUSE) return [];
    this.#owesReply = false;
    const [action] = this.#actions;
    if (action?.requestor === "user") return this.#say(requestFor(action));
    if (action) return this.#actions.splice(0, 1).flatMap((next) => this.#call(next));
    this.#closing = true;
    return this.#say(summaryOf(this.#plan));
  }

  #call(action: Action): AgentEvent[] {
    const { name, arguments: args } = actionCall(action);
    return [{ type: "tool_call", id: `call_${++this.#sent}`, name, arguments: args }];
  }

  #say(text: string): AgentEvent[] {
    const item = `agent-${++this.#sent}`;
    const mulaw = new TelephoneLine().push(this.#voice(text));
    this.#unplayed = mulaw.length;
    return [
      { type: "audio", item, mulaw },
      { type: "transcript", item, text },
    ];
  }
}
