import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startService, type TestService } from "../support/service.ts";
import { pythonPrograms } from "./support/install.ts";
import {
  AS_AGENT,
  AS_USER,
  type Llama,
  modelFlags,
  OVERFLOWED,
  PASSED,
  play,
  type Relay,
  runOf,
  startLlama,
  startRelay,
  UNSCORED,
} from "./support/llama.ts";
import { startServer } from "./support/server.ts";

const MASTER_KEY = "sk-master-key-of-this-test";

let service: TestService;
let agent: Llama;
let user: Llama;
let cramped: Llama;
let relay: Relay;
let proxy: Awaited<ReturnType<typeof startServer>>;

function deployment(name: string, { url }: { url: string }, limits = {}) {
  return {
    model_name: name,
    litellm_params: { model: "openai/smollm2", api_base: `${url}/v1`, api_key: "none", ...limits },
  };
}

async function startProxy(folder: string, deployments: object[]) {
  // The proxy's handler of a missing key imports prisma, and answers 500 if it cannot.
  const bin = await pythonPrograms("litellm", ["litellm[proxy]==1.108.22", "prisma"]);
  const file = join(folder, "litellm.yaml");
  const config = {
    model_list: deployments,
    // The proxy would otherwise hide failures behind retries of its own.
    router_settings: { num_retries: 0, disable_cooldowns: true },
    general_settings: { master_key: MASTER_KEY },
  };
  await writeFile(file, JSON.stringify(config));
  const tables = ["MODEL_COST_MAP", "ANTHROPIC_BETA_HEADERS", "AUTOROUTER_PRESETS", "BLOG_POSTS", "POLICY_TEMPLATES"];
  const offline = Object.fromEntries(tables.map((name) => [`LITELLM_LOCAL_${name}`, "True"]));
  const args = ["--config", file, "--host", "127.0.0.1", "--port", "0", "--telemetry", "False"];
  return startServer(join(bin, "litellm"), args, /running on http:\/\/127\.0\.0\.1:(\d+)\s/, offline);
}

beforeAll(async () => {
  agent = await startLlama(...AS_AGENT);
  user = await startLlama(...AS_USER);
  cramped = await startLlama(...AS_AGENT, "--ctx-size", "256");
  relay = await startRelay();
  service = await startService();
  proxy = await startProxy(service.sandbox.folder, [
    deployment("agent", agent),
    deployment("user", user),
    deployment("cramped", cramped),
    deployment("one-at-a-time", agent, { max_parallel_requests: 1 }),
    deployment("relayed", relay),
  ]);
});
afterAll(async () => {
  await proxy?.stop();
  await service?.close();
  relay?.close();
  await Promise.all([agent, user, cramped].map((server) => server?.stop()));
});

const proxied = (role: "agent" | "user", model: string, args = {}) =>
  modelFlags(role, `litellm_proxy/${model}`, { api_base: proxy.url, api_key: MASTER_KEY, ...args });

const cancel = (...flags: string[]) => play(service, ...runOf("cancel"), ...proxied("user", "user"), ...flags);

test.each([false, true])("the master key plays a conversation, stream %s", async (stream) => {
  const { code, trials, messages } = await cancel(
    ...proxied("agent", "agent", { stream }),
    ...proxied("user", "user", { stream }),
  );
  expect(code).toBe(0);
  expect(trials).toMatchObject([PASSED]);
  expect(messages[2]).toMatchObject({
    tool_calls: [{ name: "cancel_order", arguments: { id: "A1" } }],
    usage: { prompt_tokens: expect.toSatisfy((count) => count > 100) },
  });
});

test.each([
  // With no database of virtual keys, the proxy's answer to any other key is a 400 that names no key.
  { fault: "a wrong key", model: "agent", args: { api_key: "sk-a-wrong-key" }, words: "No connected db." },
  { fault: "no key", model: "agent", args: { api_key: undefined }, words: "No api key passed in" },
  { fault: "an unknown model", model: "absent", args: {}, words: "Invalid model name" },
])("$fault pauses the run", async ({ model, args, words }) => {
  const { run, trials } = await cancel(...proxied("agent", model, args));
  expect(run).toMatchObject({ status: "paused", message: expect.stringContaining(words) });
  expect(trials).toEqual([]);
});

test("doctor blames the key for the answer to a wrong one", async () => {
  const { stdout } = await service.cli("doctor", ...proxied("agent", "agent", { api_key: "sk-a-wrong-key" }), "--json");
  expect(JSON.parse(stdout).models).toMatchObject([{ ok: false, remedy: expect.stringMatching(/key/) }]);
});

test("a rate limit is waited out", async () => {
  const { run, trials } = await cancel(
    ...proxied("agent", "one-at-a-time"),
    ...["--num-trials", "3", "--max-concurrency", "3", "--max-retries", "20", "--retry-delay", "0.5"],
  );
  await proxy.waitFor(/429 Too Many Requests/);
  expect(trials).toMatchObject([PASSED, PASSED, PASSED]);
  expect(run.metrics.pass_hat_k).toEqual({ 1: 1, 2: 1, 3: 1 });
});

test("an agent that overflows the upstream's context scores 0", async () => {
  const { trials } = await cancel(...proxied("agent", "cramped"));
  expect(trials).toMatchObject([OVERFLOWED]);
});

test("a call that is cut short in its arguments is the agent's error", async () => {
  const { trials, messages } = await cancel(...proxied("agent", "agent", { max_tokens: 20 }), "--max-steps", "3");
  expect(messages.slice(3, 5)).toMatchObject([{ role: "tool", error: true }, { role: "assistant" }]);
  expect(trials).toMatchObject([{ reward: 0 }]);
});

test("an upstream that dies in a stream and stays down costs no reward, and resume finishes the trial", async () => {
  const doomed = await startLlama(...AS_AGENT);
  relay.target = doomed;
  relay.onReply = (text) => text.includes("cancel_order") && doomed.child.kill("SIGKILL");
  try {
    const broken = await cancel(...proxied("agent", "relayed", { stream: true }));
    expect(broken.trials).toMatchObject([{ ...UNSCORED, detail: expect.stringContaining("Connection error") }]);
    expect(broken.messages).toHaveLength(2);

    relay.target = agent;
    const keys = ["agent", "user"].flatMap((role) => [`--${role}-llm-args`, JSON.stringify({ api_key: MASTER_KEY })]);
    expect((await play(service, "resume", broken.run.id, ...keys)).trials).toMatchObject([PASSED]);
  } finally {
    await doomed.stop();
  }
});
