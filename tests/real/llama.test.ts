import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startService, type TestService } from "../support/service.ts";
import {
  AS_AGENT,
  AS_JUDGE,
  AS_USER,
  type Llama,
  llamaFlags,
  OVERFLOWED,
  PASSED,
  PROTOCOLS,
  play,
  type Relay,
  runOf,
  startLlama,
  startRelay,
  UNSCORED,
  WAYS,
} from "./support/llama.ts";

const KEY = "the-servers-key";

let service: TestService;
let agent: Llama;
let user: Llama;
let judge: Llama;
/** Its context is smaller than the agent's first request. */
let cramped: Llama;
let locked: Llama;
let relay: Relay;

beforeAll(async () => {
  agent = await startLlama(...AS_AGENT);
  user = await startLlama(...AS_USER);
  judge = await startLlama(...AS_JUDGE);
  cramped = await startLlama(...AS_AGENT, "--ctx-size", "256");
  locked = await startLlama(...AS_AGENT, "--api-key", KEY);
  relay = await startRelay();
  service = await startService({ OPENAI_API_KEY: "unchecked", ANTHROPIC_API_KEY: "unchecked" });
});
afterAll(async () => {
  await service?.close();
  relay?.close();
  await Promise.all([agent, user, judge, cramped, locked].map((server) => server?.stop()));
});

/** Plays one task with these flags for the agent, and a user who says goodbye. */
const cancel = (...flags: string[]) => play(service, ...runOf("cancel"), ...llamaFlags("user", user), ...flags);

describe.each(WAYS)("over $protocol, stream $stream", (way) => {
  test("the model is agent, user and judge", async () => {
    let sent = "";
    relay.target = agent;
    relay.onReply = (text) => {
      sent += text;
    };
    const { code, run, trials, messages } = await play(
      service,
      ...runOf("judged"),
      ...llamaFlags("agent", relay, way),
      ...llamaFlags("user", user, way),
      ...llamaFlags("judge", judge, { ...way, max_tokens: 90 }),
    );
    expect(code).toBe(0);
    expect(sent.includes("text/event-stream")).toBe(way.stream);
    const usage = { prompt_tokens: expect.toSatisfy((count) => count > 100), completion_tokens: expect.any(Number) };
    expect(messages.slice(2)).toMatchObject([
      { role: "assistant", tool_calls: [{ name: "cancel_order", arguments: { id: "A1" } }], usage },
      { role: "tool", content: "The order is cancelled." },
      { role: "assistant", content: expect.stringContaining("cancelled"), usage },
      { role: "user", content: expect.stringMatching(/ ###STOP###$/), usage },
    ]);
    expect(trials).toMatchObject([
      { termination_reason: "user_stop", reward_breakdown: { DB: 1, NL_ASSERTION: expect.any(Number) } },
    ]);
    expect(run).toMatchObject({ status: "completed", pins: { judged_checks: "run" }, metrics: { cost: null } });
  });

  test("an agent that overflows its context scores 0", async () => {
    const { run, trials } = await cancel(...llamaFlags("agent", cramped, way));
    expect(trials).toMatchObject([OVERFLOWED]);
    expect(run.metrics.pass_hat_k).toEqual({ 1: 0 });
  });

  test("a call that is cut short in its arguments is the agent's error, and the conversation goes on", async () => {
    const { trials, messages } = await cancel(
      ...llamaFlags("agent", agent, { ...way, max_tokens: 20 }),
      ...["--max-steps", "3"],
    );
    expect(messages[3]).toMatchObject({ role: "tool", error: true });
    // The server answers 500 to a history that holds the broken arguments which it sent itself.
    expect(messages[4]).toMatchObject({ role: "assistant" });
    expect(trials).toMatchObject([{ reward: 0 }]);
  });
});

describe("a reply that is cut short", () => {
  test("before the tool's name arrives as text, and is pointed out", async () => {
    const { trials, messages } = await cancel(...llamaFlags("agent", agent, { max_tokens: 8 }));
    expect(messages[2]).toMatchObject({ content: '<tool_call>{"name":', raw_data: { finish_reason: "length" } });
    expect(trials).toMatchObject([{ reward: 0, termination_reason: "user_stop", calls_as_text: 1 }]);
  });

  test.each(PROTOCOLS)(
    "before the tool's name is empty in a stream of %s, which is the agent's 0",
    async (protocol) => {
      const { trials } = await cancel(...llamaFlags("agent", agent, { protocol, stream: true, max_tokens: 8 }));
      expect(trials).toMatchObject([{ reward: 0, termination_reason: "agent_error", empty_replies: 3 }]);
    },
  );

  test("from the judge leaves the trial unscored", async () => {
    const { trials } = await play(
      service,
      ...runOf("judged"),
      ...llamaFlags("agent", agent),
      ...llamaFlags("user", user),
      ...llamaFlags("judge", judge, { max_tokens: 8 }),
    );
    expect(trials).toMatchObject([{ ...UNSCORED, detail: expect.stringContaining("judge") }]);
  });
});

describe("a refused request", () => {
  test("for a user who overflows the context leaves the trial unscored", async () => {
    const { run, trials } = await play(
      service,
      ...runOf("long-winded"),
      ...llamaFlags("agent", agent),
      ...llamaFlags("user", cramped),
    );
    expect(trials).toMatchObject([{ ...UNSCORED, detail: expect.stringContaining("exceeds the available context") }]);
    expect(run.metrics.pass_hat_k).toEqual({});
  });

  test.each(PROTOCOLS)("with a wrong key over %s pauses the run", async (protocol) => {
    const { code, run, trials } = await cancel(...llamaFlags("agent", locked, { protocol, api_key: "a-wrong-key" }));
    expect(code).not.toBe(0);
    expect(run).toMatchObject({ status: "paused", message: expect.stringContaining("Invalid API Key") });
    expect(trials).toEqual([]);
  });

  test("with a wrong key is made again when the run resumes with the right one", async () => {
    const { run } = await cancel(...llamaFlags("agent", locked, { protocol: "messages", api_key: "a-wrong-key" }));
    const resumed = await play(service, "resume", run.id, "--agent-llm-args", JSON.stringify({ api_key: KEY }));
    expect(resumed).toMatchObject({ code: 0, run: { id: run.id, status: "completed" }, trials: [PASSED] });
  });

  test("with status 400 is quoted by run, runs show and explain", async () => {
    const refusal = "cannot be greater than the number of slots";
    const flags = [...llamaFlags("agent", agent, { n: 2 }), ...llamaFlags("user", user)];
    for (const command of [[...runOf("cancel"), ...flags], ["runs", "show", "latest"], ["explain"]]) {
      const { stdout, stderr } = await service.cli(...command);
      expect.soft((stdout + stderr).replace(/\s+/g, " "), command[0]).toContain(refusal);
    }
    const { runs } = await service.client.runs.list({ limit: 1 });
    expect(runs).toMatchObject([{ progress: { finished: 1, unscored: 1 } }]);
  });
});

describe("doctor", () => {
  test.each(PROTOCOLS)("passes a model that calls tools over %s", async (protocol) => {
    const { code, stdout } = await service.cli("doctor", ...llamaFlags("agent", agent, { protocol }), "--json");
    expect(JSON.parse(stdout)).toMatchObject({ ok: true, models: [{ role: "agent", problem: null }] });
    expect(code).toBe(0);
  });

  test("fails a model whose template has no tools, and a wrong key", async () => {
    const flags = [...llamaFlags("agent", user), ...llamaFlags("judge", locked, { api_key: "a-wrong-key" })];
    const { code, stdout } = await service.cli("doctor", ...flags, "--json");
    expect(JSON.parse(stdout).models).toMatchObject([
      { role: "agent", ok: false, problem: expect.stringContaining("text") },
      {
        role: "judge",
        ok: false,
        problem: expect.stringContaining("Invalid API Key"),
        remedy: expect.stringContaining("api_key"),
      },
    ]);
    expect(code).toBe(1);
  });
});

describe("a server that is killed", () => {
  /** Starts a server behind the relay, which dies over the agent's second request: in a stream, once it has begun. */
  async function startDoomed(stream: boolean) {
    const server = await startLlama(...AS_AGENT);
    const kill = () => void server.child.kill("SIGKILL");
    relay.target = server;
    relay.onReply = undefined;
    relay.onRequest = (text) => {
      if (!text.includes("The order is cancelled.")) return;
      relay.onRequest = undefined;
      if (stream) relay.onReply = (reply) => (reply.includes('"It"') ? kill() : undefined);
      else kill();
    };
    return server;
  }

  const ways = WAYS.filter(({ protocol, stream }) => stream || protocol === "chat");
  test.each(ways)("over $protocol, stream $stream, costs no reward, and resume goes on from that call", async (way) => {
    const doomed = await startDoomed(way.stream);
    try {
      const broken = await cancel(...llamaFlags("agent", relay, way));
      expect(broken.trials).toMatchObject([UNSCORED]);
      expect(broken.messages).toHaveLength(4);

      relay.target = agent;
      const { run, trials, messages } = await play(service, "resume", broken.run.id);
      expect(trials).toMatchObject([PASSED]);
      expect(run.progress).toMatchObject({ finished: 1, unscored: 0 });
      // The server draws each call's id at random, so the same id shows that the call was not asked for again.
      expect(messages.slice(0, 4)).toEqual(broken.messages);
    } finally {
      await doomed.stop();
    }
  });
});
