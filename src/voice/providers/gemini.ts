import { z } from "zod";
import type { ToolResult } from "../../core/messages.ts";
import { type AgentBrief, type AgentEvent, CallDropped, rulesIn } from "../agent.ts";
import {
  decodeMulaw,
  encodeMulaw,
  fromBase64,
  fromBytes,
  TELEPHONE_RATE,
  toBase64,
  toBytes,
  toInt16,
} from "../audio/pcm.ts";
import { Resampler } from "../audio/resample.ts";
import { addressOf } from "../speech/service.ts";
import { pathFor, ServerMessage, setupFor, tokensOf } from "./gemini-messages.ts";
import { tokensUsed } from "./prices.ts";
import type { Session } from "./session.ts";
import type { AgentSettings } from "./settings.ts";
import { JsonSocket, type SocketOptions } from "./socket.ts";

const OUTPUT_RATE = 24_000;
const MAX_RESUMPTIONS = 3;
/** How long before the server's `goAway` deadline a turn in progress is abandoned. */
const MARGIN_MS = 5000;
/** Of the reasons for ending a turn, those of a filter on speech or text. */
const FILTERED = /PROHIBITED|SAFETY|BLOCKLIST/;

class GeminiSession implements Session {
  readonly #model: string;
  readonly #setup: object;
  readonly #url: string;
  readonly #options: SocketOptions;
  readonly #inputRate: number;
  readonly #toServer: Resampler | undefined;
  #toTelephone = new Resampler(OUTPUT_RATE, TELEPHONE_RATE);
  #socket: JsonSocket<object, object>;
  /** Each unanswered tool call, as the server knows it. */
  readonly #calls = new Map<string, { id?: string; name: string }>();
  #callCount = 0;
  #turn = 0;
  #inTurn = false;
  #handle: string | undefined;
  #resumptions = 0;
  /** Set once the server has announced that it will close the connection. */
  #reconnectBy: number | undefined;

  constructor(settings: AgentSettings, brief: AgentBrief, options: SocketOptions) {
    this.#model = settings.model.replace(/^models\//, "");
    this.#setup = setupFor(settings, brief);
    // An address that names the method has chosen its own version.
    const isWhole = options.access.url.includes(".BidiGenerateContent");
    this.#url = addressOf(options.access, isWhole ? "" : pathFor(settings));
    this.#options = options;
    this.#inputRate = rulesIn(brief).gemini.inputRate;
    this.#toServer = this.#inputRate === TELEPHONE_RATE ? undefined : new Resampler(TELEPHONE_RATE, this.#inputRate);
    this.#socket = new JsonSocket(this.#model, options);
  }

  open(): Promise<void> {
    const { access } = this.#options;
    const headers: Record<string, string> = access.key ? { "x-goog-api-key": access.key } : {};
    const first = { setup: { ...this.#setup, sessionResumption: { handle: this.#handle } } };
    return this.#socket.open({ url: this.#url, headers, first }, (message) => "setupComplete" in message);
  }

  sendToolResults(results: readonly ToolResult[]): void {
    const functionResponses = results.map(({ id, content, error }) => ({
      ...this.#calls.get(id),
      response: error ? { error: content } : { output: content },
    }));
    for (const { id } of results) this.#calls.delete(id);
    this.#socket.send({ toolResponse: { functionResponses } });
  }

  sendAudio(packet: Uint8Array): void {
    const samples = decodeMulaw(packet);
    const data = toBase64(toBytes(this.#toServer ? toInt16(this.#toServer.push(samples)) : samples));
    this.#socket.send({ realtimeInput: { audio: { data, mimeType: `audio/pcm;rate=${this.#inputRate}` } } });
  }

  async poll(): Promise<AgentEvent[]> {
    const events = this.#socket.drain().flatMap((message) => this.#read(message));
    const { loss } = this.#socket;
    // A handle predates any unanswered tool call, so a resumed session would make that tool call a second time.
    const canResume = this.#handle && this.#resumptions < MAX_RESUMPTIONS && this.#calls.size === 0;
    if (this.#reconnectBy !== undefined && canResume && (loss || !this.#inTurn || Date.now() >= this.#reconnectBy))
      await this.#resume();
    else this.#socket.throwIfLost(events);
    return events;
  }

  close(): void {
    this.#socket.close();
  }

  async #resume(): Promise<void> {
    this.#socket.close();
    this.#socket = new JsonSocket(this.#model, this.#options);
    this.#resumptions++;
    this.#reconnectBy = undefined;
    this.#endTurn();
    await this.open().catch((error) => {
      this.#options.signal.throwIfAborted();
      // The same key and settings have worked before, so the failure is transient.
      throw new CallDropped(`The session could not be resumed. ${error.message}`);
    });
  }

  #endTurn(): void {
    this.#turn++;
    this.#inTurn = false;
  }

  #read(message: object): AgentEvent[] {
    const { data, error } = ServerMessage.safeParse(message);
    if (!data) throw this.#socket.failure(`A message is not valid. ${z.prettifyError(error)}`);
    const {
      serverContent,
      toolCall,
      toolCallCancellation,
      sessionResumptionUpdate: update,
      goAway,
      usageMetadata,
    } = data;
    if (update?.resumable && update.newHandle) this.#handle = update.newHandle;
    if (goAway) this.#reconnectBy = Date.now() + (Number.parseFloat(goAway.timeLeft ?? "") || 0) * 1000 - MARGIN_MS;
    const events = serverContent ? this.#content(serverContent) : [];
    for (const { args, ...call } of toolCall?.functionCalls ?? []) {
      const id = call.id || `gemini_call_${++this.#callCount}`;
      this.#calls.set(id, call.id ? { id, name: call.name } : { name: call.name });
      this.#inTurn = true;
      events.push({ type: "tool_call", id, name: call.name, arguments: JSON.stringify(args ?? {}) });
    }
    for (const toolCallId of toolCallCancellation?.ids ?? [])
      events.push({ type: "fault", kind: "tool_call_cancelled", reason: "interrupted", toolCallId });
    return usageMetadata ? [...events, tokensUsed(this.#model, tokensOf(usageMetadata))] : events;
  }

  #content(content: NonNullable<ServerMessage["serverContent"]>): AgentEvent[] {
    const item = `turn-${this.#turn}`;
    const events: AgentEvent[] = [];
    for (const { inlineData } of content.modelTurn?.parts ?? []) {
      const pcm = fromBase64(inlineData?.data ?? "");
      if (!pcm) throw this.#socket.failure("The audio is not base64.");
      if (pcm.length > 0)
        events.push({ type: "audio", item, mulaw: encodeMulaw(toInt16(this.#toTelephone.push(fromBytes(pcm)))) });
    }
    const text = content.outputTranscription?.text;
    if (text) events.push({ type: "transcript", item, text });
    this.#inTurn ||= events.length > 0;
    if (content.interrupted) {
      events.push({ type: "barge_in", signal: "interrupted" });
      this.#toTelephone = new Resampler(OUTPUT_RATE, TELEPHONE_RATE);
    }
    const reason = content.turnCompleteReason;
    if (reason && FILTERED.test(reason)) events.push({ type: "fault", kind: "response_filtered", reason });
    if (content.turnComplete) this.#endTurn();
    // A model that is still thinking has more to say, so the session must not reconnect yet.
    if (content.interactionStatus) this.#inTurn = content.interactionStatus === "IN_PROGRESS";
    return events;
  }
}

/** Gemini Live. A connection lasts some ten minutes, so a longer voice call reconnects when the server asks. */
export async function gemini(settings: AgentSettings, brief: AgentBrief, options: SocketOptions): Promise<Session> {
  const session = new GeminiSession(settings, brief, options);
  await session.open();
  return session;
}
