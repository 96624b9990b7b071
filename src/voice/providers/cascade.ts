import type { ToolResult } from "../../core/messages.ts";
import type { Participant, PromptMessage, Reply } from "../../core/participant.ts";
import { type AgentBrief, type AgentEvent, hintedLanguage } from "../agent.ts";
import { decodeMulaw, encodeMulaw, SPEECH_RATE, TELEPHONE_RATE, toInt16 } from "../audio/pcm.ts";
import { Resampler } from "../audio/resample.ts";
import {
  deepgramSpeech,
  deepgramTranscript,
  elevenLabsSpeech,
  openAiSpeech,
  openAiTranscript,
} from "../speech/engines.ts";
import type { SpeechConnection } from "../speech/request.ts";
import type { Access } from "../speech/service.ts";
import { charactersUsed, secondsUsed } from "./prices.ts";
import type { Session } from "./session.ts";
import type { Cascade } from "./settings.ts";
import { deepgramLanguage } from "./settings.ts";
import { VoiceDetector } from "./voice-detector.ts";

/** In scripts with capitals and without, and after the full stops of Chinese and Hindi. */
const BETWEEN_SENTENCES = /(?<=[.!?।]\s)(?=[\p{Lu}\p{Lo}¿¡])|(?<=[。！？])(?=[\p{L}\p{N}])/u;

interface Spoken {
  message: { role: "assistant"; content: string; tool_calls: null };
  ms: number;
}

/**
 * A cascade of speech to text, a text model, and text to speech. They run during the call, so their latency is audible.
 */
export class CascadeSession implements Session {
  readonly #cascade: Cascade;
  readonly #brief: AgentBrief;
  readonly #textModel: Participant;
  readonly #connection: SpeechConnection;
  readonly #voiceConnection: SpeechConnection;
  readonly #closed = new AbortController();
  readonly #detector = new VoiceDetector();
  readonly #history: PromptMessage[] = [];
  readonly #spoken = new Map<string, Spoken>();
  readonly #events: AgentEvent[] = [];
  #work = Promise.resolve();
  /** The latest wait for a rate limit. */
  #throttle: Promise<unknown> | undefined;
  #failure: { error: unknown } | undefined;
  /**
   * The number of caller utterances that have begun and are not yet in the history. While there is one, any reply is
   * stale.
   */
  #unheard = 0;
  #onResults = (_results: readonly ToolResult[]): void => {};

  constructor(
    cascade: Cascade,
    brief: AgentBrief,
    textModel: Participant,
    connection: SpeechConnection,
    voiceAccess?: Access,
  ) {
    this.#cascade = cascade;
    this.#brief = brief;
    this.#textModel = textModel;
    const onThrottle = (wait: Promise<unknown>): void => {
      // If the wait fails, so does its request, which reports that.
      this.#throttle = wait.catch(() => {});
    };
    this.#connection = { ...connection, onThrottle, signal: AbortSignal.any([connection.signal, this.#closed.signal]) };
    this.#voiceConnection = { ...this.#connection, access: voiceAccess ?? connection.access };
  }

  sendToolResults(results: readonly ToolResult[]): void {
    this.#onResults(results);
  }

  sendAudio(packet: Uint8Array): void {
    const detection = this.#detector.push(decodeMulaw(packet));
    if (detection?.type === "started") {
      this.#unheard++;
      this.#events.push({ type: "barge_in", signal: "speech_started" });
    } else if (detection) {
      this.#events.push({ type: "speech_stopped" });
      this.#work = this.#work
        .then(() => this.#takeTurn(detection.samples))
        .catch((error) => {
          this.#failure ??= { error };
        });
    }
  }

  /** The voice call pauses while rate limited, since that delay is due to the account and is not the agent's latency. */
  async poll(): Promise<AgentEvent[]> {
    await this.#throttle;
    if (this.#failure) throw this.#failure.error;
    return this.#events.splice(0);
  }

  /** Trims the history to what was played, so that the model does not assume the caller heard the rest. */
  truncate(item: string, playedMs: number): void {
    const { message, ms = 0 } = this.#spoken.get(item) ?? {};
    if (!message) return;
    const heard = message.content.slice(0, Math.ceil((message.content.length * playedMs) / ms));
    message.content = `${heard.toWellFormed()}…`;
  }

  close(): void {
    this.#closed.abort();
  }

  async #takeTurn(samples: Int16Array): Promise<void> {
    const text = await this.#transcribe(samples);
    const { listens, listensCostPerSecond } = this.#cascade;
    this.#connection.onCost?.(secondsUsed(listens, samples.length / TELEPHONE_RATE, listensCostPerSecond).cost);
    if (text.trim()) this.#history.push({ role: "user", content: text.trim() });
    this.#unheard--;
    const { instructions: system, tools } = this.#brief;
    while (this.#unheard === 0 && (this.#history.at(-1)?.role ?? "assistant") !== "assistant") {
      this.#connection.signal.throwIfAborted();
      const history = this.#history.map((message) => ({ ...message }));
      const reply = await this.#textModel({ system, history, tools, toolChoice: tools.length > 0 ? "auto" : null });
      if (this.#unheard > 0) return;
      if (reply.tool_calls.length === 0) return this.#say(reply.content ?? "");
      await this.#call(reply);
    }
  }

  #transcribe(samples: Int16Array): Promise<string> {
    const [{ speech, listens }, { language }] = [this.#cascade, this.#brief];
    if (speech === "openai") return openAiTranscript(this.#connection, listens, samples, language);
    const hinted = hintedLanguage(this.#brief);
    return deepgramTranscript(this.#connection, listens, samples, hinted ? deepgramLanguage(hinted) : language);
  }

  /** Speech at `TELEPHONE_RATE`. */
  async #synthesise(input: string): Promise<Int16Array> {
    const { speech, speaks: model, elevenLabsVoice } = this.#cascade;
    if (speech === "openai")
      return openAiSpeech(this.#voiceConnection, { model, voice: "alloy", input }, TELEPHONE_RATE);
    if (!elevenLabsVoice) return deepgramSpeech(this.#voiceConnection, model, input);
    const samples = await elevenLabsSpeech(
      this.#voiceConnection,
      model,
      elevenLabsVoice,
      input,
      this.#brief.language ?? "en",
    );
    return toInt16(new Resampler(SPEECH_RATE, TELEPHONE_RATE).push(samples));
  }

  async #call({ content, tool_calls, raw_data }: Reply): Promise<void> {
    const calls = tool_calls.map((call, at) => ({ ...call, id: call.id || `call_${this.#history.length}_${at}` }));
    const made = calls.map((call) => ({ ...call, requestor: "assistant" as const }));
    this.#history.push({ role: "assistant", content, tool_calls: made, raw_data });
    this.#events.push(...calls.map((call) => ({ type: "tool_call" as const, ...call })));
    const results = await new Promise<readonly ToolResult[]>((resolve) => {
      this.#onResults = resolve;
    });
    this.#history.push(...results.map(({ role, id, content, error }) => ({ role, id, content, error })));
  }

  /** Synthesises one sentence at a time, so that the first plays while the rest are generated. */
  async #say(text: string): Promise<void> {
    const item = `reply-${this.#spoken.size}`;
    const spoken: Spoken = { message: { role: "assistant", content: "", tool_calls: null }, ms: 0 };
    for (const input of text.split(BETWEEN_SENTENCES).filter((sentence) => sentence.trim())) {
      const samples = await this.#synthesise(input);
      this.#connection.onCost?.(charactersUsed(this.#cascade.speaks, input.length).cost);
      if (this.#unheard > 0) return;
      if (!this.#spoken.has(item)) this.#history.push(spoken.message);
      this.#spoken.set(item, spoken);
      spoken.message.content += input;
      spoken.ms += (samples.length * 1000) / TELEPHONE_RATE;
      this.#events.push(
        { type: "transcript", item, text: input },
        { type: "audio", item, mulaw: encodeMulaw(samples) },
      );
    }
  }
}
