import { abortAllDurableObjects } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { afterEach, describe, expect, test, vi } from "vitest";
import { CallDropped } from "../../src/voice/agent.ts";
import { BuiltinVoiceAgent } from "../../src/voice/builtin/agent.ts";
import { Playback } from "../../src/voice/playback.ts";
import { CascadeSession } from "../../src/voice/providers/cascade.ts";
import { args, keys, refusal, standIn, TASK } from "./stand-in.ts";
import { ADMINISTRATOR, ask, settled } from "./support.ts";

const OFFLINE = {
  domain: "hotel",
  task_ids: [TASK.id],
  audio_native: true,
  agent_llm: "builtin/reference",
  retry_delay: 0,
};
const MODELLED = {
  ...OFFLINE,
  speech_complexity: "control",
  user_llm: "openai/user",
  user_llm_args: args(),
  hallucination_retries: 0,
};
const PASSED = { status: "completed", progress: { unscored: 0 }, metrics: { avg_reward: 1 } };

const play = async (request: object) => settled((await ask("/v1/runs", request)).id);
const trial = (id: string) => ask(`/v1/runs/${id}/simulations/0`);
const audio = (id: string, range?: string) =>
  exports.default.fetch(`http://service.test/v1/runs/${id}/simulations/0/audio`, {
    headers: { authorization: `Bearer ${ADMINISTRATOR}`, ...(range && { range }) },
  });

/** Stands in for the models. The caller opens, and hangs up once the agent has spoken. */
function models(interfere: (call) => unknown = () => undefined) {
  const requests = [];
  standIn(async (call) => {
    requests.push(call.body);
    const answer = await interfere(call.body);
    if (answer || call.body.model !== "user") return answer;
    return {
      content: JSON.stringify(call.body.messages).includes("everything that I") ? "###STOP###" : "Hello there.",
    };
  });
  return requests;
}
const asked = (requests, model) => requests.filter((request) => request.model === model);

afterEach(() => void vi.restoreAllMocks());

describe("a call", () => {
  test("for intake records what the callee spelled, which the report sums, also after an import", async () => {
    const request = { ...MODELLED, domain: "intake", task_ids: ["intake_phones_easy_01"] };
    let turns = 0;
    models(({ model }) => model === "user" && turns++ === 0 && { content: "It has five, five, five, oh, one." });
    const run = await play(request);
    expect(run).toMatchObject(PASSED);
    const params = {
      field: "contact_phone",
      letters_spoken: 5,
      spelled_text: "five, five, five, oh, one",
      restarts: 0,
    };
    const [event] = (await trial(run.id)).effect_timeline.events;
    expect(event).toEqual({
      effect_type: "spell_out",
      start_ms: event.end_ms,
      end_ms: event.start_ms,
      participant: "user",
      params,
    });
    const spelling = { calls: 1, calls_with_spelling: 1, spell_outs: 1, letters: 5, restarts: 0 };
    const file = await ask(`/v1/runs/${run.id}/results`);
    for (const simulation of file.simulations) simulation.info = null;
    for (const { id } of [run, await ask("/v1/runs/import", file)])
      expect((await ask(`/v1/runs/${id}/report`)).spelling).toEqual(spelling);

    turns = 0;
    const scaffolded = await play({ ...request, elicitation_strategy: "scaffolded" });
    expect((await ask(`/v1/runs/${scaffolded.id}/report`)).spelling).toBeNull();
  });

  test("is recorded in pieces and served as one WAV file, whole or by range", async () => {
    const run = await play({ ...OFFLINE, wait_to_respond_self: 20 });
    expect(run).toMatchObject({ ...PASSED, pins: { voice: { sampled_scenes: 1 } } });
    expect(run.metrics.interaction.counts.n_simulations).toBe(1);
    const { ticks, mode } = await trial(run.id);
    expect(mode).toBe("full_duplex");
    expect((await env.BUCKET.list({ prefix: `runs/${run.id}/v1/audio/` })).objects.length).toBeGreaterThan(1);

    const whole = await (await audio(run.id)).bytes();
    expect(whole.length).toBe(44 + ticks.length * 6400);
    const isAgentLoud = (tick) =>
      new Int16Array(whole.buffer, 44 + tick * 6400, 3200).some((x, at) => at % 2 && x > 500);
    expect(ticks.map((_, at) => isAgentLoud(at))).toEqual(ticks.map((tick) => tick.agent_chunk.contains_speech));
    for (const [range, from, to] of [
      ["bytes=3-50", 3, 51],
      ["bytes=960001-960100", 960001, 960101],
      ["bytes=-7", whole.length - 7, whole.length],
    ]) {
      const part = await audio(run.id, range);
      expect([part.status, part.headers.get("content-range")]).toEqual([
        206,
        `bytes ${from}-${to - 1}/${whole.length}`,
      ]);
      expect(await part.bytes()).toEqual(whole.slice(from, to));
    }
    expect((await audio(run.id, `bytes=${whole.length}-`)).status).toBe(416);
  });

  test("goes on through several alarms", async () => {
    const { setTimeout: usual } = globalThis;
    let shifts = 0;
    vi.spyOn(globalThis, "setTimeout").mockImplementation((act, ms, ...rest) =>
      usual(act, ms === 4 * 60_000 && ++shifts < 4 ? 10 : ms, ...rest),
    );
    const requests = models(() => vi.waitUntil(() => shifts >= 4, { timeout: 60_000 }).then(() => undefined));
    expect(await play(MODELLED)).toMatchObject(PASSED);
    expect([shifts, requests.length]).toEqual([4, 2]);
  });

  test("that a restart cuts off is made again", async () => {
    const requests = models(() => (requests.length === 2 ? new Promise(() => {}) : undefined));
    const { id } = await ask("/v1/runs", MODELLED);
    await vi.waitUntil(() => requests.length === 2, { timeout: 60_000 });
    await abortAllDurableObjects();
    await env.SIMULATIONS.getByName(`${id}/0`).start(id, 0);
    expect(await settled(id)).toMatchObject(PASSED);
    expect(requests.length).toBe(4);
  });

  test("that drops is made again, and is unscored if it always does", async () => {
    vi.spyOn(console, "warn").mockImplementation(() => {});
    const exchange = vi.spyOn(BuiltinVoiceAgent.prototype, "exchange").mockRejectedValueOnce(new CallDropped("Gone."));
    const { id, metrics } = await play(OFFLINE);
    expect([metrics.avg_reward, (await trial(id)).info.redials]).toEqual([1, 1]);
    exchange.mockRejectedValue(new CallDropped("Gone."));
    expect(await play(OFFLINE)).toMatchObject({ progress: { unscored: 1 }, metrics: { avg_reward: null } });
  });

  test("is not paid for twice when its judge fails, and the judge reads only speech", async () => {
    let refusing = true;
    const requests = models(({ model }) => (model === "judge" && refusing ? refusal(401, "Bad key") : undefined));
    const { id, status } = await play({ ...MODELLED, judge_llm: "openai/judge", judge_llm_args: args() });
    expect(status).toBe("paused");
    refusing = false;
    await ask(`/v1/runs/${id}/resume`, {});
    expect(await settled(id)).toMatchObject(PASSED);
    expect(asked(requests, "user").length).toBe(2);
    const read = JSON.stringify(asked(requests, "judge").at(-1));
    expect(read).toContain("Hello there.");
    expect(read).not.toContain("tool:");
  });

  test("keeps its cost in its record when it is left unscored and then retried", async () => {
    let refusing = true;
    models(({ model }) => (model === "judge" && refusing ? refusal(400, "Not today") : undefined));
    const { id, progress } = await play({ ...MODELLED, judge_llm: "openai/judge", judge_llm_args: args() });
    expect([progress.unscored, (await trial(id)).user_cost]).toEqual([1, 2]);
    refusing = false;
    await ask(`/v1/runs/${id}/resume`, { ...keys("sk-first"), agent_llm_args: undefined });
    expect(await settled(id)).toMatchObject({ ...PASSED, metrics: { cost: 3 } });
    expect(await trial(id)).toMatchObject({ user_cost: 2, info: { judge_cost: 1 } });
  });

  test("counts a cascade's reply that was in flight when the caller hung up", async () => {
    const close = vi.spyOn(CascadeSession.prototype, "close");
    const requests = models(async ({ model }) => {
      if (model === "user") return asked(requests, "agent").length > 0 && { content: "###STOP###" };
      // Polled, since a promise of the test's cannot wake a request of the object's.
      while (close.mock.calls.length === 0) await scheduler.wait(100);
      return { content: "Too late." };
    });
    const chat = vi.mocked(fetch).getMockImplementation();
    vi.mocked(fetch).mockImplementation(async (url, init) =>
      String(url).includes("/audio/") ? Response.json({ text: "Hello there." }) : chat(url, init),
    );
    const cascade = {
      cascaded_config: "openai",
      speech_provider: "builtin",
      audio_native_url: "https://speech.test/v1",
      max_cost: 10_000,
    };
    const agent = { agent_llm: "openai/agent", agent_llm_args: args(), judge_llm: "none" };
    const request = { ...MODELLED, ...cascade, ...agent, wait_to_respond_self: 2, listener_llm: "openai/user" };
    expect((await ask("/v1/runs", request)).detail).toContain("transcription_cost_per_second");
    const { id, metrics } = await play({ ...request, transcription_cost_per_second: 0 });
    expect((await trial(id)).info.usage.agent.calls).toBe(1);
    expect(metrics.cost).toBe(requests.length);
  });

  test("counts the usage of a tick that then fails", async () => {
    const { exchange } = BuiltinVoiceAgent.prototype;
    let ticks = 0;
    vi.spyOn(BuiltinVoiceAgent.prototype, "exchange").mockImplementation(async function (...given) {
      return ticks++ === 0 ? [{ type: "usage", usage: null, cost: 2 }] : exchange.apply(this, given);
    });
    vi.spyOn(Playback.prototype, "tick").mockImplementationOnce(() => {
      throw new CallDropped("lost");
    });
    expect(await play(OFFLINE)).toMatchObject({ ...PASSED, metrics: { cost: 2 } });
  });

  test("in which the caller invents facts is made again, with a warning and another seed", async () => {
    const found = {
      hallucinations: [{ reasoning: "No such date.", correct_behavior: "Say that you forget the date." }],
    };
    const requests = models(({ model }) =>
      model === "checker" ? { content: JSON.stringify(asked(requests, model).length === 1 ? found : {}) } : undefined,
    );
    const run = await play({ ...MODELLED, hallucination_retries: 3, hallucination_llm: "openai/checker" });
    expect(run).toMatchObject(PASSED);
    expect(await trial(run.id)).toMatchObject({
      user_cost: 4,
      hallucination_retries_used: 1,
      hallucination_check: { hallucination_found: false },
    });
    const [first, , again] = asked(requests, "user");
    expect(again.seed - first.seed).toBe(1000);
    expect(again.messages[0].content).toContain("\n- [hallucination] Say that you forget the date.");
    expect(asked(requests, "checker")[0].messages[1].content).toContain("| Ticks | Agent | User |");
  });

  test("asks its listener with no system prompt", async () => {
    const requests = models(({ model }) => (model === "gpt-4.1" ? { content: "NO" } : undefined));
    expect(await play({ ...MODELLED, speech_complexity: "control_behavior" })).toMatchObject(PASSED);
    expect(asked(requests, "gpt-4.1")[0].messages.map(({ role }) => role)).toEqual(["user"]);
  });
});

describe("a voice run", () => {
  test("keeps its settings and metrics through export and import", async () => {
    const run = await play({ ...OFFLINE, tick_duration: 0.1 });
    const { settings, metrics } = await ask("/v1/runs/import", await ask(`/v1/runs/${run.id}/results`));
    expect({ settings, metrics }).toMatchObject({ settings: run.settings, metrics: run.metrics });
  });

  test("beside a text run shows how much is kept", async () => {
    const tasks = { domain: "hotel", num_tasks: 4 };
    const text = await play({ ...tasks, agent_llm: "builtin/reference" });
    const voice = await play({ ...tasks, audio_native: true, agent_llm: "builtin/reference", max_steps_seconds: 3 });
    for (const pair of [`${voice.id}/compare/${text.id}`, `${text.id}/compare/${voice.id}`]) {
      expect(await ask(`/v1/runs/${pair}`)).toMatchObject({
        verdict: "incomparable",
        retention: { voice: 0, text: 1, kept: 0, difference: { value: -1 } },
      });
    }
  });

  test.each([
    [{ audio_native: null, tick_duration: 0.1 }, "tick_duration"],
    [{ agent: "llm_agent_gt" }, "agent"],
    [{ audio_native_provider: "xai" }, "audio_native_provider"],
    [{ agent_llm: null, user_llm: "builtin/scripted", judge_llm: "none" }, "audio_native_provider"],
    [{ agent_llm: null, audio_native_url: "wss://agent.test/?api_key=secret" }, "audio_native_url"],
    [{ listener_llm: "openai/unheard-of", max_cost: 1 }, "max_cost"],
    [{ speech_url: "https://speech.test/v1", speech_model: "unheard-of", max_cost: 1 }, "max_cost"],
    [{ hallucination_retries: 1 }, "hallucination_llm"],
  ])("refuses %j", async (change, field) => {
    expect(await ask("/v1/runs", { ...OFFLINE, ...change })).toMatchObject({ field });
  });
});
