import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import type { SimulationRecord } from "../../src/core/results.ts";
import { createSandbox } from "../support/cli.ts";
import { completion } from "../support/provider-replies.ts";
import { pythonPrograms } from "./support/install.ts";
import { startServer } from "./support/server.ts";

const call = (id: string, name: string, text: string) => ({
  id,
  type: "function",
  function: { name, arguments: text },
});

/** The models are scripted, so that every trial has a good call, a broken one and a reply that was cut short. */
const SCRIPTS = {
  agent: [
    completion(
      { tool_calls: [call("c1", "list_hotels", "{}"), call("c2", "get_reservation", '{"id": ')] },
      "tool_calls",
    ),
    completion({ content: "We have hotels in Zürich and" }, "length"),
  ],
  user: [completion({ content: "Where are your hotels?" }), completion({ content: "###STOP###" })],
};
const USAGE = {
  agent: { prompt_tokens: 1000, completion_tokens: 50, prompt_tokens_details: { cached_tokens: 400 } },
  user: { prompt_tokens: 300, completion_tokens: 7 },
};

const models = createServer(async (request, response) => {
  const { model, messages } = await json(request);
  const side = model === "gpt-4.1" ? "agent" : "user";
  // The agent's greeting is not a reply of its model.
  const replies = messages.filter(({ role }) => role === "assistant").length - (side === "agent" ? 1 : 0);
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ ...SCRIPTS[side][replies], usage: USAGE[side] }));
});
const sandbox = createSandbox();
let phoenix: Awaited<ReturnType<typeof startServer>>;
let simulations: SimulationRecord[];
let spans: Awaited<ReturnType<typeof send>>;

const ask = async (path: string, init?: RequestInit) => (await fetch(phoenix.url + path, init)).json();

/** Sends the run, and gives a project's spans once Phoenix has stored them. It answers before it has. */
async function send(project: string, ...flags: string[]) {
  const env = { OTEL_EXPORTER_OTLP_HEADERS: `x-project-name=${project}` };
  const { code, stdout, stderr } = await sandbox.run(["traces", "latest", "--endpoint", phoenix.url, ...flags], env);
  expect(code, stderr).toBe(0);
  const sent = Number(/with (\d+) spans/.exec(stdout)?.[1]);
  return vi.waitFor(
    async () => {
      const { data } = await ask(`/v1/projects/${project}/spans?limit=1000`);
      expect(data).toHaveLength(sent);
      return data;
    },
    { timeout: 120_000, interval: 250 },
  );
}

const stepsUnder = (root) =>
  spans
    .filter(({ parent_id }) => parent_id === root.context.span_id)
    .sort((a, b) => Date.parse(a.start_time) - Date.parse(b.start_time));

async function play(name: string) {
  const args = JSON.stringify({ api_base: `http://127.0.0.1:${models.address().port}/v1`, api_key: "unused" });
  const { code, stderr } = await sandbox.run([
    ...["run", "--domain", "hotel", "--num-tasks", "2", "--judge-llm", "none", "--save-to", `./${name}`],
    ...["--agent-llm", "openai/gpt-4.1", "--agent-llm-args", args],
    ...["--user-llm", "mistral/mistral-small", "--user-llm-args", args],
  ]);
  expect(code, stderr).toBe(0);
  return JSON.parse(readFileSync(join(sandbox.folder, name, "results.json"), "utf8")).simulations;
}

beforeAll(async () => {
  // This Phoenix does not start with a later OpenTelemetry SDK.
  const bin = await pythonPrograms("phoenix", ["arize-phoenix==20.26.1", "opentelemetry-sdk==1.45.0"]);
  phoenix = await startServer(join(bin, "phoenix"), ["serve"], /Uvicorn running on http:\/\/127\.0\.0\.1:(\d+)/, {
    PHOENIX_HOST: "127.0.0.1",
    PHOENIX_PORT: "0",
    PHOENIX_GRPC_PORT: "0",
    PHOENIX_WORKING_DIR: join(sandbox.folder, "phoenix"),
    PHOENIX_TELEMETRY_ENABLED: "false",
    PHOENIX_ALLOW_EXTERNAL_RESOURCES: "false",
    PHOENIX_DISABLE_AGENT_ASSISTANT: "true",
    PHOENIX_ALLOWED_SANDBOX_PROVIDERS: "NONE",
  });
  await once(models.listen(0, "127.0.0.1"), "listening");
  simulations = await play("first");
  spans = await send("whole");
});

afterAll(async () => {
  models.close();
  await phoenix?.stop();
  await sandbox.close();
});

test("each trial is a trace, with its turns and tool calls in order under it", () => {
  const roots = spans.filter(({ parent_id }) => parent_id === null);
  expect(roots.map(({ attributes }) => attributes["tau_edge.task_id"]).sort()).toEqual(
    simulations.map(({ task_id }) => task_id).sort(),
  );
  for (const root of roots) {
    expect(root).toMatchObject({ span_kind: "AGENT", attributes: { "tau_edge.reward": 0 } });
    const steps = stepsUnder(root);
    expect(new Set(steps.map(({ start_time }) => start_time)).size).toBe(steps.length);
    expect(steps.map(({ span_kind, name, status_code }) => [span_kind, name, status_code])).toEqual([
      ["LLM", "chat mistral-small", "UNSET"],
      ["LLM", "chat gpt-4.1", "UNSET"],
      ["TOOL", "execute_tool list_hotels", "UNSET"],
      ["TOOL", "execute_tool get_reservation", "ERROR"],
      ["LLM", "chat gpt-4.1", "UNSET"],
      ["LLM", "chat mistral-small", "UNSET"],
    ]);
  }
});

test("Phoenix reads the messages, calls, providers and finish reasons into its own fields", () => {
  const { task_id, messages } = simulations[0];
  const root = spans.find(({ attributes }) => attributes["tau_edge.task_id"] === task_id);
  const [question, calls, listing, broken, answer] = stepsUnder(root).map(({ attributes }) => attributes);
  expect(question).toMatchObject({
    "llm.provider": "mistralai",
    "llm.input_messages.0.message.content": messages[0].content,
    "llm.output_messages.0.message.content": "Where are your hotels?",
  });
  expect(calls).toMatchObject({
    "llm.provider": "openai",
    "llm.finish_reason": "tool_calls",
    "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "list_hotels",
    "llm.token_count.prompt_details.cache_read": 400,
  });
  expect(listing).toMatchObject({ "tool.name": "list_hotels", "output.value": messages[3].content });
  expect(broken).toMatchObject({ "input.value": '{"id": ', "output.value": expect.stringContaining("not valid JSON") });
  expect(answer).toMatchObject({
    "llm.finish_reason": "length",
    "llm.input_messages.1.message.tool_call_id": "c2",
    "llm.output_messages.0.message.content": "We have hotels in Zürich and",
  });
});

test("Phoenix's totals are the run's, even after the run is sent again or without its content", async () => {
  await send("whole");
  // Spans are stored in order of arrival, so the repeated ones have been handled once these show.
  await play("second");
  const bare = await send("bare", "--no-content");
  expect(JSON.stringify(spans)).toMatch(/Zürich/);
  expect(JSON.stringify(bare)).not.toMatch(/Zürich|your hotels|Larkmere|valid JSON/);

  const query = "{ projects { edges { node { name traceCount tokenCountPrompt tokenCountCompletion } } } }";
  const headers = { "content-type": "application/json" };
  const { data } = await ask("/graphql", { method: "POST", headers, body: JSON.stringify({ query }) });
  const totals = { traceCount: 2, tokenCountPrompt: 4 * (1000 + 300), tokenCountCompletion: 4 * (50 + 7) };
  expect(data.projects.edges.map(({ node }) => node)).toEqual(
    expect.arrayContaining([
      { name: "whole", ...totals },
      { name: "bare", ...totals },
    ]),
  );
});
