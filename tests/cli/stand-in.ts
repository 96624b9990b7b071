import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";

/** A model on loopback. */
export interface StandIn {
  url: string;
  /** The Authorization header of each request so far. */
  authorizations: (string | undefined)[];
  /** Leaves requests unanswered from now on, or after `answered` more, and resolves when the first such arrives. */
  hold(answered?: number): Promise<unknown>;
  /** Answers the requests that are held, and new ones. */
  answerAll(): void;
  /** Answers new requests again. */
  release(): void;
  /** Breaks the connections of the requests that are held. */
  hangUp(): void;
  close(): void;
}

/** Starts a model that always says `content`. The model named `refusing` answers 401. */
export async function startStandIn(content: string): Promise<StandIn> {
  const authorizations: StandIn["authorizations"] = [];
  let holdAfter = Number.POSITIVE_INFINITY;
  const held: (() => void)[] = [];
  const server = createServer(async (request, response) => {
    const { model, stream } = (await json(request)) as { model: string; stream?: boolean };
    authorizations.push(request.headers.authorization);
    if (authorizations.length > holdAfter) {
      held.push(() => sendReply(response, content, stream));
      server.emit("held");
    } else if (model === "refusing") sendJson(response, 401, { error: { message: "Incorrect API key" } });
    else sendReply(response, content, stream);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    authorizations,
    hold(answered = 0) {
      holdAfter = authorizations.length + answered;
      return once(server, "held");
    },
    release() {
      holdAfter = Number.POSITIVE_INFINITY;
    },
    answerAll() {
      holdAfter = Number.POSITIVE_INFINITY;
      for (const answer of held.splice(0)) answer();
    },
    hangUp: () => server.closeAllConnections(),
    close: () => server.close().closeAllConnections(),
  };
}

function sendReply(response: ServerResponse, content: string, stream?: boolean): void {
  const message = { role: "assistant", content };
  const choices = [{ index: 0, finish_reason: "stop", [stream ? "delta" : "message"]: message }];
  const completion = { id: "stand-in", choices, usage: { prompt_tokens: 10, completion_tokens: 2 } };
  const events = `data: ${JSON.stringify(completion)}\n\ndata: [DONE]\n\n`;
  if (stream) response.writeHead(200, { "content-type": "text/event-stream" }).end(events);
  else sendJson(response, 200, completion);
}

function sendJson(response: ServerResponse, status: number, body: unknown): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}
