// The text of the agent's requests, against those that the reference sent to each kind of model.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { afterAll, describe, expect, test } from "vitest";
import { Simulation } from "../../src/core/simulation.ts";
import { callModel } from "../../src/models/call.ts";
import { resolveEndpoint } from "../../src/models/endpoint.ts";
import { hasShared, officialPack, readCases } from "../support/shared.ts";

const cases = readCases("requests.jsonl.gz");

/** The recorded conversation, from the last request to a model that was sent all of it. */
const { messages = [], seed } = cases[0]?.requests.at(-1).body ?? {};
const userTurns = messages.filter(({ role }) => role === "user").map(({ content }) => content);
const agentTurns = [...messages.filter(({ role }) => role === "assistant").slice(1), { content: "Yes." }];

/** A turn as the model behind a route would send it. */
function replyAt(route: string, turn: number, thinks: boolean) {
  const { content, tool_calls = [] } = agentTurns[turn];
  const calls = tool_calls.map(({ id, function: call }) => ({ id, ...call, input: JSON.parse(call.arguments) }));
  const [thought, signature] = [`THINK-${turn + 1}`, btoa(`SIG-THINK-${turn + 1}`)];
  const parts = (thinking, text, toCall) => [
    ...(thinks ? [thinking] : []),
    ...(content ? [text] : []),
    ...calls.map(toCall),
  ];
  if (route.endsWith("/responses")) {
    const message = { type: "message", role: "assistant", content: [{ type: "output_text", text: content }] };
    const reasoning = { type: "reasoning", id: "r", summary: [], encrypted_content: signature };
    const toCall = ({ id, input: _input, ...call }) => ({ type: "function_call", call_id: id, ...call });
    return { status: "completed", output: parts(reasoning, message, toCall) };
  }
  if (route.endsWith("/messages")) {
    const toCall = ({ id, name, input }) => ({ type: "tool_use", id, name, input });
    const blocks = parts({ type: "thinking", thinking: thought, signature }, { type: "text", text: content }, toCall);
    return { content: blocks, stop_reason: "end_turn" };
  }
  if (route.includes(":generateContent")) {
    const toCall = ({ name, input }, at) => ({
      functionCall: { name, args: input },
      thoughtSignature: at ? undefined : signature,
    });
    const said = parts({ text: thought, thought: true }, { text: content }, toCall);
    return { candidates: [{ content: { parts: said }, finishReason: "STOP" }] };
  }
  const thinking = thinks ? thought : undefined;
  if (route.endsWith("/api/chat")) {
    const made = calls.map(({ name, input }) => ({ function: { name, arguments: input } }));
    return { message: { content: content ?? "", thinking, tool_calls: made }, done: true, done_reason: "stop" };
  }
  return { choices: [{ message: { content, tool_calls, reasoning_content: thinking }, finish_reason: "stop" }] };
}

const state = { thinks: false, requests: [] };
const server = createServer(async (request, response) => {
  const [route] = request.url.split("?");
  const turn = state.requests.push({ route, body: await json(request) }) - 1;
  response.end(JSON.stringify(replyAt(route, turn, state.thinks)));
});
await once(server.listen(0, "127.0.0.1"), "listening");
afterAll(() => server.close().closeAllConnections());

async function play({ model, args, requests }, likeReference: boolean) {
  // A model that thinks shows what `--like-reference` keeps back. One that does not must get the same text anyway.
  Object.assign(state, { thinks: likeReference, requests: [] });
  const pack = await officialPack("airline");
  const limits = { max_steps: 200, max_errors: 10, enforce_communication_protocol: false };
  const settings = { ...limits, agent: "llm_agent" as const, user_persona: null };
  const simulation = await Simulation.open(await pack.world(), await pack.task("0"), settings);
  const api_base = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const endpoint = resolveEndpoint(model, { ...args, seed, api_base, api_key: "key" }, {});
  const [users, departures] = [[...userTurns], new Set()];
  const options = { signal: new AbortController().signal, likeReference, onDeparture: (name) => departures.add(name) };
  while (state.requests.length < requests.length) {
    const isUser = simulation.speaker === "user";
    await simulation.submit(
      isUser
        ? { content: users.shift(), tool_calls: [] }
        : await callModel(endpoint, simulation.prompt("assistant"), options),
    );
  }
  return { requests: state.requests, departures };
}

/** Each field of a body as text. No template sees the order of the fields themselves, or of Gemini's or Ollama's settings. */
function textsOf({ route, body }, ignored: string[] = []) {
  const text = (value) => JSON.stringify(value, (key, item) => (ignored.includes(key) ? undefined : item));
  const fields = Object.entries(body).filter(([name]) => !ignored.includes(name));
  return {
    route,
    ...Object.fromEntries(
      fields.map(([name, value]) => [name, /^(options|generationConfig)$/.test(name) ? value : text(value)]),
    ),
  };
}

/** What a default request adds, and no model reads. */
const UNNOTICED = ["cache_control", "store", "include", "truncate", "shift"];

describe.skipIf(!hasShared)("the agent's requests", () => {
  test.for(cases)("to $name are the reference's with like_reference", async (recorded) => {
    const { requests, departures } = await play(recorded, true);
    expect(requests.map((request) => textsOf(request))).toEqual(recorded.requests.map((request) => textsOf(request)));
    expect([...departures]).toEqual([]);
  });

  test.for(cases)("to $name differ by default only if the run says so", async (recorded) => {
    const { requests, departures } = await play(recorded, false);
    const [ours, theirs] = [requests, recorded.requests].map((all) =>
      all.map((request) => textsOf(request, UNNOTICED)),
    );
    const expected = { "/responses": ["reply_kept_whole"], "/api/chat": ["calls_returned"] }[ours[0].route] ?? [];
    expect([...departures].filter((name) => name !== "prompt_cached")).toEqual(expected);
    if (expected.length === 0) expect(ours).toEqual(theirs);
    else expect(ours[0]).toEqual(theirs[0]);
  });
});
