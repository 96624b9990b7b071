import type { RealtimeClientEvent } from "openai/resources/realtime/realtime";
import { z } from "zod";
import { type ToolResult, tryParseArguments } from "../../core/messages.ts";
import type { AgentBrief, AgentEvent } from "../agent.ts";
import { fromBase64, TELEPHONE_RATE, toBase64 } from "../audio/pcm.ts";
import { addressOf, bearer } from "../speech/service.ts";
import type { Tokens } from "./prices.ts";
import type { Session } from "./session.ts";
import { JsonSocket, type SocketOptions } from "./socket.ts";

const count = z.number().catch(0);
const Modal = z.object({ text_tokens: count, audio_tokens: count });
const Usage = z.object({
  input_tokens: count,
  output_tokens: count,
  input_token_details: Modal.extend({ cached_tokens_details: Modal.nullish() }).nullish(),
  output_token_details: Modal.nullish(),
});
const Fault = z.object({ type: z.string().nullish(), code: z.string().nullish(), message: z.string().nullish() });
const Delta = { item_id: z.string().nullish(), delta: z.string() };

/** The server events that we handle. A user's own server may be sending them, so they are validated. */
const ServerEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("response.output_audio.delta"), ...Delta }),
  z.object({ type: z.literal("response.output_audio_transcript.delta"), ...Delta }),
  z.object({ type: z.literal("input_audio_buffer.speech_started"), audio_start_ms: z.number().nullish() }),
  z.object({ type: z.literal("input_audio_buffer.speech_stopped") }),
  z.object({
    type: z.literal("response.function_call_arguments.done"),
    call_id: z.string(),
    name: z.string(),
    arguments: z.string(),
  }),
  z.object({
    type: z.literal("response.done"),
    response: z
      .object({
        status: z.string().nullish(),
        status_details: z.object({ reason: z.string().nullish(), error: Fault.nullish() }).nullish().catch(null),
        usage: Usage.nullish(),
      })
      .nullish(),
  }),
  z.object({ type: z.literal("error"), error: Fault }),
]);
export const KNOWN: ReadonlySet<unknown> = new Set(ServerEvent.options.map((option) => option.shape.type.value));

export function tokensOf({
  input_token_details: input,
  output_token_details: output,
  ...totals
}: z.infer<typeof Usage>): Tokens {
  const split = (total: number, audio = 0) => ({ text: Math.max(0, total - audio), audio });
  const { text_tokens = 0, audio_tokens = 0 } = input?.cached_tokens_details ?? {};
  return {
    input: split(totals.input_tokens, input?.audio_tokens),
    cached: { text: text_tokens, audio: audio_tokens },
    output: split(totals.output_tokens, output?.audio_tokens),
  };
}

/** How one provider's use of the OpenAI Realtime protocol differs from another's. */
export interface Dialect {
  model: string;
  session: object;
  /** If set, a barge-in cuts the tick where the caller began, and the server is told to keep this much of the item. */
  truncatesAtMs?: number;
  chargeTokens(tokens: Tokens): AgentEvent;
  chargeSeconds?(seconds: number): AgentEvent;
}

export function flatTools({ tools }: AgentBrief): { type: "function"; name: string }[] {
  return tools.map((tool) => ({ type: "function", ...tool.function }));
}

/** A session in the OpenAI Realtime protocol. */
export class RealtimeSession implements Session {
  readonly #dialect: Dialect;
  readonly #socket: JsonSocket<
    { type?: unknown; error?: unknown },
    RealtimeClientEvent | { type: string; session: object }
  >;
  readonly #unanswered = new Set<string>();
  /**
   * The open response's tool calls with incomplete arguments. Its final status tells whether the provider cut them off.
   */
  readonly #unfinished: string[] = [];
  /** The response that called tools is still open, and the server would refuse another. */
  #calling = false;
  #owesResponse = false;
  #item: string | undefined;
  /** The newest item with audio, now and at the last barge-in. */
  #sounded: string | undefined;
  #interrupted: string | undefined;
  #responses = 0;
  #unchargedBytes = 0;

  private constructor(dialect: Dialect, options: SocketOptions) {
    this.#dialect = dialect;
    this.#socket = new JsonSocket(dialect.model, options);
  }

  static async open(dialect: Dialect, options: SocketOptions): Promise<Session> {
    const session = new RealtimeSession(dialect, options);
    const socket = session.#socket;
    const url = addressOf(options.access, "/realtime", { model: dialect.model });
    let greeted = false;
    await socket.open({ url, headers: bearer(options.access) }, ({ type, error }) => {
      const fault = type === "error" && JSON.stringify(error ?? null);
      if (fault) throw socket.failure(fault, !/server_error|rate_limit/.test(fault));
      if (!greeted && (type === "session.created" || type === "conversation.created")) {
        greeted = true;
        socket.send({ type: "session.update", session: dialect.session });
      }
      return type === "session.updated";
    });
    return session;
  }

  sendToolResults(results: readonly ToolResult[]): void {
    for (const { id, content } of results) {
      this.#unanswered.delete(id);
      const item = { type: "function_call_output", call_id: id, output: content } as const;
      this.#socket.send({ type: "conversation.item.create", item });
    }
    this.#owesResponse = true;
    this.#askForResponse();
  }

  sendAudio(packet: Uint8Array): void {
    this.#unchargedBytes += packet.length;
    this.#socket.send({ type: "input_audio_buffer.append", audio: toBase64(packet) });
  }

  poll(): AgentEvent[] {
    const events = this.#socket.drain().flatMap((message) => (KNOWN.has(message.type) ? this.#read(message) : []));
    this.#socket.throwIfLost(events);
    this.#askForResponse();
    const charge = this.#dialect.chargeSeconds?.(this.#unchargedBytes / TELEPHONE_RATE);
    this.#unchargedBytes = 0;
    return charge ? [...events, charge] : events;
  }

  truncate(): void {
    const [item_id, audio_end_ms] = [this.#interrupted, this.#dialect.truncatesAtMs];
    if (item_id === undefined || audio_end_ms === undefined) return;
    this.#socket.send({ type: "conversation.item.truncate", item_id, content_index: 0, audio_end_ms });
  }

  close(): void {
    this.#socket.close();
  }

  #askForResponse(): void {
    if (!this.#owesResponse || this.#calling || this.#unanswered.size > 0) return;
    this.#owesResponse = false;
    this.#socket.send({ type: "response.create" });
  }

  #itemOf(id: string | null | undefined): string {
    this.#item = id || (this.#item ?? `response-${this.#responses}`);
    return this.#item;
  }

  #faults(status: string | null | undefined, given: string | null | undefined): AgentEvent[] {
    const unfinished = this.#unfinished.splice(0);
    if (status !== "cancelled" && status !== "incomplete") return [];
    const fault = { type: "fault", reason: given ?? status } as const;
    const cut = unfinished.map((toolCallId): AgentEvent => ({ ...fault, kind: "tool_call_cut_off", toolCallId }));
    return given === "content_filter" ? [{ ...fault, kind: "response_filtered" }, ...cut] : cut;
  }

  #read(message: { type?: unknown }): AgentEvent[] {
    const { data: event, error } = ServerEvent.safeParse(message);
    if (!event) throw this.#socket.failure(`The event ${message.type} is not valid. ${z.prettifyError(error)}`);
    switch (event.type) {
      case "response.output_audio.delta": {
        const mulaw = fromBase64(event.delta);
        if (!mulaw) throw this.#socket.failure("The audio is not base64.");
        this.#sounded = this.#itemOf(event.item_id);
        return [{ type: "audio", item: this.#sounded, mulaw }];
      }
      case "response.output_audio_transcript.delta":
        return [{ type: "transcript", item: this.#itemOf(event.item_id), text: event.delta }];
      case "input_audio_buffer.speech_started": {
        this.#interrupted = this.#sounded;
        const atMs = this.#dialect.truncatesAtMs === undefined ? null : event.audio_start_ms;
        return [{ type: "barge_in", signal: "speech_started", ...(typeof atMs === "number" && { atMs }) }];
      }
      case "input_audio_buffer.speech_stopped":
        return [{ type: "speech_stopped" }];
      case "response.function_call_arguments.done":
        this.#calling = true;
        this.#unanswered.add(event.call_id);
        if (!event.arguments.trim() || !tryParseArguments(event.arguments)) this.#unfinished.push(event.call_id);
        return [{ type: "tool_call", id: event.call_id, name: event.name, arguments: event.arguments }];
      case "response.done": {
        const { status, status_details, usage } = event.response ?? {};
        // The silence that would follow is the provider's failure, and must not be scored as the agent's.
        if (status === "failed") throw this.#socket.failure(`A response failed. ${JSON.stringify(status_details)}`);
        this.#calling = false;
        this.#item = undefined;
        this.#responses++;
        const faults = this.#faults(status, status_details?.reason);
        return usage ? [...faults, this.#dialect.chargeTokens(tokensOf(usage))] : faults;
      }
      case "error": {
        const fault = JSON.stringify(event.error);
        if (/server_error|rate_limit|insufficient_quota|session_expired/.test(fault)) throw this.#socket.failure(fault);
        // One request was refused, such as a truncation that came too late, and the session goes on.
        return [];
      }
    }
  }
}
