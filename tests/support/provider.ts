import { once } from "node:events";
import { createServer, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Prompt } from "../../src/core/participant.ts";
import { awsScope } from "./cloud-auth.ts";
import { REPLIES } from "./provider-replies.ts";
import { ROUTES } from "./provider-requests.ts";

export const KEY = "sk-stand-in-key";
export const AWS_SECRET = "stand-in/secret+key";

export const PROMPT: Prompt = {
  system: "Help.",
  history: [
    { role: "assistant", content: "Hello.", tool_calls: null },
    { role: "user", content: "Find A1." },
  ],
  tools: [{ type: "function", function: { name: "find", description: "Finds.", parameters: { type: "object" } } }],
  toolChoice: "auto",
};

const STREAM_TYPES: Record<string, string> = {
  bedrock: "application/vnd.amazon.eventstream",
  ollama: "application/x-ndjson",
};

/** Answers one request. `stream` is the protocol's ordinary reply, event by event. */
export type Answer = (response: ServerResponse, stream: Buffer[]) => void;

export const answer =
  (status: number, body: unknown, headers = {}): Answer =>
  (response) => {
    response.writeHead(status, { "content-type": "application/json", ...headers });
    response.end(typeof body === "string" ? body : JSON.stringify(body));
  };

/** A provider of every protocol. It refuses a wrong route, key or field, then gives the queued or the ordinary answer. */
export async function startProvider() {
  const queue: Answer[] = [];
  const requests: { url: string; headers: Record<string, unknown>; body: Record<string, unknown> }[] = [];
  const server = createServer(async (request, response) => {
    const { url = "", headers } = request;
    const bodyText = await text(request);
    const body = JSON.parse(bodyText);
    requests.push({ url, headers, body });
    const refuse = (status: number, message: string) => answer(status, { error: { message } })(response, []);
    const route = ROUTES.find(({ path }) => path.test(url));
    if (!route) return refuse(404, `No route ${url}`);
    const key = headers[route.keyHeader];
    const isSigned = route.protocol === "bedrock" && awsScope(request, bodyText, AWS_SECRET);
    if (!isSigned && key !== (route.keyHeader === "authorization" ? `Bearer ${KEY}` : KEY))
      return refuse(401, `Incorrect API key: ${key}`);
    if (route.keyHeader === "x-api-key" && !headers["anthropic-version"]) return refuse(400, "No anthropic-version");
    const { error } = route.body.safeParse(body);
    if (error) return refuse(400, error.message);

    const { whole, stream } = REPLIES[route.protocol];
    const queued = queue.shift();
    if (!queued && !body.stream && !/stream/.test(url)) return answer(200, whole)(response, []);
    response.setHeader("content-type", STREAM_TYPES[route.protocol] ?? "text/event-stream");
    if (queued) return queued(response, stream);
    // Cut anywhere, also inside a character.
    const bytes = Buffer.concat(stream);
    const cut = bytes.indexOf("é") + 1;
    response.write(bytes.subarray(0, cut), () => setImmediate(() => response.end(bytes.subarray(cut))));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    queue,
    requests,
    close: () => server.close().closeAllConnections(),
  };
}
