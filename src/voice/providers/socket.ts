import { ModelError, meaningOfError } from "../../models/errors.ts";
import { Refusal } from "../../models/refusal.ts";
import type { Network } from "../../models/send.ts";
import { type AgentEvent, CallDropped } from "../agent.ts";
import { type Access, refused, report } from "../speech/service.ts";

const CONNECT_MS = 30_000;
/** Some 25 minutes of unread speech. Only a runaway server sends as much between two ticks. */
const MAX_BACKLOG = 16 * 1024 * 1024;
/** The closing codes for a message that is not valid, and for one that is against policy. */
const REFUSING_CODES = [1007, 1008];

export interface Socket {
  send(text: string): void;
  close(): void;
}

export interface SocketRequest {
  /** With `http` or `https`. No redirect may be followed. */
  url: string;
  headers: Record<string, string>;
  network?: Network | undefined;
  /** Gives up the handshake. */
  signal: AbortSignal;
  onMessage(data: string | ArrayBuffer | Uint8Array): void;
  onClose(code: number, reason: string): void;
}

/** The runtime's way to open a WebSocket with headers. It throws a `Refusal` if the server answers with a status. */
export type OpenSocket = (request: SocketRequest) => Promise<Socket>;

export interface SocketOptions {
  access: Access;
  openSocket: OpenSocket;
  signal: AbortSignal;
  /** Called with each cost that no tick reports, or null if its price is unknown. */
  onCost?(dollars: number | null): void;
}

/** A WebSocket of JSON messages, which are buffered until they are drained. */
export class JsonSocket<Incoming extends object, Outgoing> {
  readonly #name: string;
  readonly #options: SocketOptions;
  #socket: Socket | undefined;
  #inbox: Incoming[] = [];
  #backlog = 0;
  #loss: { code: number; reason: string } | undefined;
  #wake = (): void => {};

  constructor(name: string, options: SocketOptions) {
    this.#name = name;
    this.#options = options;
  }

  /** Connects, and gives each message to `isReady` until it says that the session has begun. */
  async open(
    { url, headers, first }: { url: string; headers: Record<string, string>; first?: Outgoing },
    isReady: (message: Incoming) => boolean,
  ): Promise<void> {
    const { access, openSocket, signal } = this.#options;
    await access.confirm?.();
    signal.throwIfAborted();
    const handshake = new AbortController();
    const giveUp = (): void => {
      handshake.abort(new Error(`The session did not begin in ${CONNECT_MS / 1000} s.`));
      this.#wake();
    };
    const timer = setTimeout(giveUp, CONNECT_MS);
    signal.addEventListener("abort", giveUp);
    try {
      this.#socket = await openSocket({
        url,
        network: access.network,
        headers,
        signal: handshake.signal,
        onMessage: (data) => this.#receive(data),
        onClose: (code, reason) => this.#lose(code, reason),
      });
      if (first) this.send(first);
      while (!isReady(await this.#next(handshake.signal)));
    } catch (error) {
      this.close();
      signal.throwIfAborted();
      if (error instanceof ModelError || error instanceof CallDropped) throw error;
      if (!(error instanceof Refusal)) throw this.failure((error as Error).message);
      const refusal = refused(this.#name, access, error);
      // Every voice call of a run has the same handshake, so one refusal is fatal for all.
      throw refusal.kind === "transient" ? refusal : new ModelError("fatal", refusal.message, refusal);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener("abort", giveUp);
    }
  }

  send(message: Outgoing): void {
    try {
      if (!this.#loss) this.#socket?.send(JSON.stringify(message));
    } catch (error) {
      this.#lose(1006, (error as Error).message);
    }
  }

  /** Removes and returns the buffered messages. */
  drain(): Incoming[] {
    this.#backlog = 0;
    return this.#inbox.splice(0);
  }

  /** The error for a socket that has closed. Undefined while it is open. */
  get loss(): Error | undefined {
    return this.#loss && this.failure(`The socket closed with code ${this.#loss.code}. ${this.#loss.reason}`);
  }

  /** Throws if the socket has closed. Its `last` events then reach no tick, but their usage is still billed. */
  throwIfLost(last: readonly AgentEvent[]): void {
    if (!this.#loss) return;
    for (const event of last) if (event.type === "usage") this.#options.onCost?.(event.cost);
    throw this.loss;
  }

  /**
   * The error for a provider failure: fatal if a person must act, and otherwise `CallDropped`, so that the call is
   * redialled.
   */
  failure(text: string, fatal = meaningOfError(undefined, text).kind === "fatal"): Error {
    const message = report(this.#name, this.#options.access, text);
    return fatal ? new ModelError("fatal", message) : new CallDropped(message);
  }

  close(): void {
    this.#lose(1000, "The call is over.");
    this.#socket?.close();
    this.#socket = undefined;
  }

  async #next(signal: AbortSignal): Promise<Incoming> {
    for (;;) {
      signal.throwIfAborted();
      const message = this.#inbox.shift();
      if (message) return message;
      if (this.#loss)
        throw REFUSING_CODES.includes(this.#loss.code) ? this.failure(this.#loss.reason, true) : this.loss;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  #receive(data: string | ArrayBuffer | Uint8Array): void {
    if (this.#loss) return;
    try {
      const text = typeof data === "string" ? data : new TextDecoder().decode(data);
      this.#backlog += text.length;
      if (this.#backlog > MAX_BACKLOG) throw new Error("Over 16 MiB arrived in one tick.");
      const message = JSON.parse(text);
      if (typeof message !== "object" || !message) throw new Error("A message is not a JSON object.");
      this.#inbox.push(message);
      this.#wake();
    } catch (error) {
      this.#lose(1003, (error as Error).message);
    }
  }

  #lose(code: number, reason: string): void {
    this.#loss ??= { code, reason };
    this.#wake();
  }
}
