import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { WebSocket, WebSocketServer } from "ws";
import { Refusal } from "../../../src/models/refusal.ts";
import { rms } from "../../../src/voice/audio/pcm.ts";
import type { OpenSocket } from "../../../src/voice/providers/socket.ts";

export const KEY = "stand-in-voice-key";

/** `hertz` is a multiple of 100, so that the first 10 ms can be repeated. */
export function tone(seconds: number, rate: number, hertz = 700): Int16Array {
  const cycle = Int16Array.from({ length: rate / 100 }, (_, at) => 6000 * Math.sin((2 * Math.PI * hertz * at) / rate));
  const samples = new Int16Array(Math.round(seconds * rate));
  for (let at = 0; at < samples.length; at += cycle.length) samples.set(cycle.subarray(0, samples.length - at), at);
  return samples;
}

/** What a script can make a stand-in do, whatever its protocol. */
export interface Mouth {
  say(words: string, seconds: number): void;
  call(name: string, args: object, id?: string): void;
  /** In the OpenAI Realtime protocol: a call whose arguments end early, because the caller spoke. */
  cutOffCall?(name: string, text: string): void;
  /** Sends any message as it is. */
  send(message: unknown): void;
  drop(): void;
}

/** An agent's part in one call. It acts on the audio that it gets, and never on a timer. */
export interface Script {
  opened?(mouth: Mouth): void;
  /** After each packet, with how much audio has come so far. */
  heard?(mouth: Mouth, audioMs: number): void;
  /** `turn` counts the caller's utterances from 0. */
  callerStarted?(mouth: Mouth, turn: number): void;
  callerStopped?(mouth: Mouth, turn: number): void;
  answered?(mouth: Mouth, output: string): void;
}

/** A server's voice detection, and its clock. */
export class Ear {
  ms = 0;
  turn = -1;
  #quietMs = Number.POSITIVE_INFINITY;

  hear(samples: Int16Array, rate: number): "started" | "stopped" | undefined {
    const [before, length] = [this.#quietMs, (samples.length * 1000) / rate];
    this.ms += length;
    this.#quietMs = rms(samples) > 2000 ? 0 : before + length;
    if (before < 200) return this.#quietMs >= 200 ? "stopped" : undefined;
    if (this.#quietMs > 0) return undefined;
    this.turn++;
    return "started";
  }
}

export interface StandIn {
  url: string;
  /** Whatever broke the protocol. The socket that sent it was closed. */
  violations: string[];
  /** Every message or request but the caller's audio. */
  received: Record<string, unknown>[];
  close(): Promise<void>;
}

export async function listen(handle: RequestListener) {
  const server = createServer(handle).listen(0, "127.0.0.1");
  await once(server, "listening");
  const close = async (): Promise<void> => {
    server.close();
    server.closeAllConnections();
  };
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const standIn: StandIn = { url, violations: [], received: [], close };
  return { server, standIn };
}

/** `connect` gives the reader of a socket's messages, which throws at one that is outside the protocol. */
export async function socketServer(
  admit: (request: IncomingMessage) => number | undefined,
  connect: (socket: WebSocket, request: IncomingMessage, standIn: StandIn) => (message: unknown) => void,
): Promise<StandIn> {
  const { server, standIn } = await listen((_, response) => response.writeHead(426).end());
  const sockets = new WebSocketServer({
    server,
    verifyClient: ({ req }, done) => {
      const status = admit(req);
      done(!status, status, `Refused: ${req.headers.authorization}`);
    },
  });
  sockets.on("connection", (socket, request) => {
    const read = connect(socket, request, standIn);
    socket.on("error", () => socket.terminate());
    socket.on("message", (data) => {
      try {
        if (socket.readyState === WebSocket.OPEN) read(JSON.parse(String(data)));
      } catch (error) {
        standIn.violations.push((error as Error).message);
        socket.close(1007, "Outside the protocol");
      }
    });
  });
  return {
    ...standIn,
    close() {
      for (const socket of sockets.clients) socket.terminate();
      return standIn.close();
    },
  };
}

/** Node's counterpart of the Worker's way to open a socket. */
export const openSocket: OpenSocket = ({ url, headers, onMessage, onClose }) =>
  new Promise((resolve, reject) => {
    const socket = new WebSocket(url, { headers });
    socket.on("message", (data) => onMessage(data as Buffer));
    socket.on("close", (code, reason) => onClose(code, String(reason)));
    socket.on("error", reject);
    socket.on("unexpected-response", async (_, answer) => reject(new Refusal(await text(answer), answer.statusCode)));
    socket.on("open", () => resolve({ send: (message) => socket.send(message), close: () => socket.close(1000) }));
  });
