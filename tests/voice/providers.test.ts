import { setTimeout } from "node:timers/promises";
import { afterEach, describe, expect, test } from "vitest";
import type { Prompt, Reply } from "../../src/core/participant.ts";
import { seededRandom } from "../../src/core/random.ts";
import { RELEASE_FILE, rulesOf } from "../../src/core/rules.ts";
import { ModelError } from "../../src/models/errors.ts";
import { type AgentEvent, CallDropped, type VoiceAgent } from "../../src/voice/agent.ts";
import { decodeMulaw, encodeMulaw, rms } from "../../src/voice/audio/pcm.ts";
import { Playback } from "../../src/voice/playback.ts";
import { connectAgent } from "../../src/voice/providers/connect.ts";
import { inRealTime } from "../../src/voice/providers/session.ts";
import {
  agentService,
  cascadeVoiceService,
  deepgramLanguage,
  geminiLanguage,
  resolveAgentSettings,
  xaiLanguage,
} from "../../src/voice/providers/settings.ts";
import { VoiceDetector } from "../../src/voice/providers/voice-detector.ts";
import { addressOf } from "../../src/voice/speech/service.ts";
import { geminiStandIn } from "./stand-ins/gemini.ts";
import { KEY, openSocket, type Script, type StandIn, tone } from "./stand-ins/line.ts";
import { realtimeStandIn } from "./stand-ins/realtime.ts";
import { speechStandIn } from "./stand-ins/speech.ts";

const lookUp = { name: "look_up", description: "Finds a booking.", parameters: { type: "object", properties: {} } };
const brief = { instructions: "Be kind.", tickSeconds: 0.2, tools: [{ type: "function" as const, function: lookUp }] };
const [SPEECH, SILENCE] = [encodeMulaw(tone(0.2, 8000)), new Uint8Array(1600).fill(0xff)];
const { signal } = new AbortController();
const SECOND = rulesOf({ [RELEASE_FILE]: "{}" }).calls;

const servers: StandIn[] = [];
afterEach(async () => {
  for (const server of servers.splice(0)) {
    await server.close();
    expect(server.violations).toEqual([]);
  }
});

/** The harness's side of a call. It answers each tool call on the next tick. */
function lineTo(agent: VoiceAgent) {
  const playback = new Playback(1600);
  let results = [];
  const line = {
    events: [] as AgentEvent[],
    words: "",
    of: (type: string) => line.events.filter((event) => event.type === type),
    cost: () => line.of("usage").reduce((sum, { cost }) => sum + cost, 0),
    ticks: 0,
    async tick(audio = SILENCE) {
      const events = await agent.exchange(audio, results);
      const { chunk, truncated } = playback.tick(events);
      if (truncated) agent.truncate?.(truncated.item, truncated.playedMs);
      const calls = events.filter((event) => event.type === "tool_call");
      results = calls.map(({ id, name }) => ({ role: "tool", id, content: `${name} done`, error: name !== "look_up" }));
      line.events.push(...events);
      line.words += chunk.content;
      line.ticks++;
    },
    async until(done: () => unknown, audio = SILENCE) {
      while (!done()) await line.tick(audio);
    },
    async speak() {
      for (let tick = 0; tick < 5; tick++) await line.tick(SPEECH);
    },
  };
  return line;
}

async function dial(
  provider,
  script: Script,
  { key = KEY, rules = undefined, language = undefined, options = {}, ...given } = {},
) {
  const server = await (provider === "gemini" ? geminiStandIn(() => script) : realtimeStandIn(provider, () => script));
  servers.push(server);
  const access = { url: provider === "gemini" ? server.url : `${server.url}/v1`, key };
  const agent = await connectAgent(
    resolveAgentSettings({ provider, ...given }, rules),
    { ...brief, rules, language },
    {
      access,
      openSocket,
      signal,
      paced: false,
      ...options,
    },
  );
  return { server, agent, line: lineTo(agent) };
}

test.each(["openai", "gemini"])("%s: usage that arrives as the connection is lost is charged", async (provider) => {
  const costs: number[] = [];
  const closingAfterUsage = (request) =>
    openSocket({
      ...request,
      onMessage(data) {
        request.onMessage(data);
        if (/"response\.done"|usageMetadata/.test(String(data))) request.onClose(1006, "Gone.");
      },
    });
  const options = { openSocket: closingAfterUsage, onCost: (cost) => costs.push(cost) };
  const { line } = await dial(provider, { callerStopped: (mouth) => mouth.say("Hello.", 1) }, { options });
  await line.speak();
  await expect(line.until(() => false)).rejects.toThrow(CallDropped);
  expect([line.cost(), costs.length, costs[0] > 0]).toEqual([0, 1, true]);
});

describe.each(["openai", "gemini", "xai"])("%s", (provider) => {
  test("hears the caller, calls a tool, speaks its result and is charged for", async () => {
    const { line } = await dial(provider, {
      callerStopped: (mouth) => mouth.call("look_up", { id: 7 }),
      answered: (mouth, output) => mouth.say(`I see: ${output}`, 1),
    });
    await line.speak();
    const reports = provider === "gemini" ? 1 : 2;
    await line.until(
      () => line.words === "I see: look_up done" && line.of("usage").filter((event) => event.usage).length === reports,
    );
    expect(line.of("tool_call")).toEqual([{ type: "tool_call", id: "call_0", name: "look_up", arguments: '{"id":7}' }]);
    const [{ mulaw }] = line.of("audio");
    expect(mulaw).toHaveLength(8000);
    expect(rms(decodeMulaw(mulaw)) / rms(tone(1, 8000))).toBeCloseTo(1, 1);
    expect(line.of("usage").find((event) => event.usage).usage).toMatchObject({
      prompt_tokens: 1000,
      completion_tokens: 300,
    });
    const dollars = {
      openai: (2 * (300 * 4 + 500 * 0.4 + 200 * 32 + 100 * 16 + 200 * 64)) / 1e6,
      gemini: (800 * 0.75 + 200 * 3 + 100 * 4.5 + 200 * 12) / 1e6,
      xai: ((line.ticks * 0.2) / 60) * 0.08,
    };
    expect(line.cost()).toBeCloseTo(dollars[provider], 9);
  });

  test("stops when the caller cuts in, and its next reply is played", async () => {
    const { line, server } = await dial(provider, {
      opened: (mouth) => mouth.say(`${"a".repeat(600)}UNHEARD`, 60),
      callerStopped: (mouth) => mouth.say("Yes?", 0.4),
    });
    await line.until(() => line.words);
    await line.until(() => line.words.length > 20);
    await line.until(() => line.of("barge_in").length, SPEECH);
    await line.until(() => line.words.endsWith("Yes?"));
    expect(line.words).toMatch(/^a+Yes\?$/);
    const cuts = server.received.filter(({ type }) => type === "conversation.item.truncate");
    expect(cuts).toMatchObject(provider === "openai" ? [{ item_id: "item_0", audio_end_ms: 200 }] : []);
  });

  test("a lost socket drops the call", async () => {
    const { line } = await dial(provider, { callerStarted: (mouth) => mouth.drop() });
    await expect(line.until(() => false, SPEECH)).rejects.toBeInstanceOf(CallDropped);
  });

  test("a refused key needs a person, and is not shown", async () => {
    const error = await dial(provider, {}, { key: "a-wrong-secret" }).catch((error) => error);
    expect(error).toBeInstanceOf(ModelError);
    expect(error.kind).toBe("fatal");
    expect(error.message).not.toContain("a-wrong-secret");
  });

  test("the stand-in refuses a setting outside the protocol", async () => {
    const { server } = await dial(provider, {});
    const settings = { ...resolveAgentSettings({ provider }), reasoningEffort: "boundless" };
    const access = { url: provider === "gemini" ? server.url : `${server.url}/v1/realtime`, key: KEY };
    await expect(connectAgent(settings, brief, { access, openSocket, signal })).rejects.toMatchObject({
      kind: "fatal",
    });
    expect(server.violations.splice(0)).toHaveLength(1);
  });
});

describe("the OpenAI Realtime protocol", () => {
  const failed = (code) => ({
    type: "response.done",
    response: { status: "failed", status_details: { error: { code } } },
  });
  test.each([
    [failed("server_error"), CallDropped],
    [failed("insufficient_quota"), ModelError],
    [{ type: "error", error: { type: "server_error" } }, CallDropped],
    [{ type: "response.output_audio.delta", delta: 7 }, CallDropped],
    [{ type: "response.output_audio.delta", delta: "*" }, CallDropped],
    [null, CallDropped],
  ])("%j is not left to be scored as silence", async (event, kind) => {
    const { line } = await dial("openai", { opened: (mouth) => mouth.send(event) });
    await expect(line.until(() => false)).rejects.toBeInstanceOf(kind);
  });

  test("goes on after a refused request, asks once for a reply to two calls, and guesses no price", async () => {
    const script: Script = {
      opened(mouth) {
        mouth.send({ type: "error", error: { type: "invalid_request_error", code: "invalid_value" } });
        mouth.call("look_up", {});
        mouth.call("other", {});
      },
      answered: (mouth) => mouth.say("Both.", 0.2),
    };
    const { line, server } = await dial("openai", script, { model: "my-own-model" });
    await line.until(() => line.words === "Both.");
    expect(server.received.filter(({ type }) => type === "response.create")).toHaveLength(1);
    expect(line.of("usage")[0].cost).toBeNull();
  });
});

describe("a response that the provider ends", () => {
  const called = (text: string) => ({
    type: "response.function_call_arguments.done",
    call_id: "c",
    name: "look_up",
    arguments: text,
  });
  const done = (status: string, reason?: string) => ({
    type: "response.done",
    response: { status, status_details: { reason } },
  });
  const cutOff = { kind: "tool_call_cut_off", reason: "turn_detected", toolCallId: "c" };
  const ended = (turnCompleteReason: string) => ({ serverContent: { turnComplete: true, turnCompleteReason } });

  test.each([
    ["openai", [called('{"id": "A'), done("cancelled", "turn_detected")], [cutOff]],
    ["openai", [called(""), done("cancelled", "turn_detected")], [cutOff]],
    ["xai", [called("{"), done("cancelled")], [{ ...cutOff, reason: "cancelled" }]],
    ["openai", [done("incomplete", "content_filter")], [{ kind: "response_filtered", reason: "content_filter" }]],
    ["openai", [called("{}"), done("cancelled", "turn_detected")], []],
    ["openai", [called("{oops"), done("completed"), done("cancelled", "turn_detected")], []],
    ["gemini", [ended("GENERATED_AUDIO_SAFETY")], [{ kind: "response_filtered", reason: "GENERATED_AUDIO_SAFETY" }]],
    ["gemini", [ended("MALFORMED_FUNCTION_CALL")], []],
    [
      "gemini",
      [{ toolCallCancellation: { ids: ["c"] } }],
      [{ kind: "tool_call_cancelled", reason: "interrupted", toolCallId: "c" }],
    ],
  ])("%s: %j", async (provider, messages, faults) => {
    const { agent } = await dial(provider, {
      opened(mouth) {
        for (const message of messages) mouth.send(message);
        mouth.say("Over.", 0.2);
      },
    });
    const events: AgentEvent[] = [];
    while (!events.some(({ type }) => type === "audio")) events.push(...(await agent.exchange(SILENCE, [])));
    expect(events.filter(({ type }) => type === "fault")).toEqual(faults.map((fault) => ({ type: "fault", ...fault })));
  });
});

describe("Gemini's reconnection", () => {
  const setups = (server) =>
    server.received.filter(({ setup }) => setup).map(({ setup }) => setup.sessionResumption.handle);

  test("waits for the end of the turn, resumes with the newest handle, and gives up after three", async () => {
    const { line, server } = await dial("gemini", {
      callerStopped(mouth, turn) {
        if (turn < 3) mouth.call("look_up", {});
        mouth.send({ goAway: { timeLeft: "3600s" } });
        if (turn === 3) mouth.drop();
      },
      answered: (mouth) => mouth.say("Ok.", 0.6),
    });
    for (let turn = 1; turn <= 3; turn++) {
      await line.speak();
      await line.until(() => setups(server).length > turn && line.words === "Ok.".repeat(turn));
    }
    expect(setups(server)).toEqual([undefined, "handle-1", "handle-2", "handle-3"]);
    await line.speak();
    await expect(line.until(() => false)).rejects.toBeInstanceOf(CallDropped);
  });

  test("leaves in mid-turn when the deadline is near", async () => {
    const { line, server } = await dial("gemini", {
      opened(mouth) {
        mouth.say("a".repeat(600), 60);
        mouth.send({ goAway: { timeLeft: "4.5s" } });
      },
    });
    await line.until(() => setups(server).length === 2);
    expect(setups(server)).toEqual([undefined, "handle-0"]);
  });

  test("waits while the model is still thinking between two turns", async () => {
    const ends = (interactionStatus: string) => ({ serverContent: { turnComplete: true, interactionStatus } });
    const { line, server } = await dial("gemini", {
      opened: (mouth) => mouth.send({ ...ends("IN_PROGRESS"), goAway: { timeLeft: "3600s" }, usageMetadata: {} }),
      callerStopped: (mouth) => mouth.send(ends("IDLE")),
    });
    await line.until(() => line.of("usage").length);
    await line.speak();
    expect(setups(server)).toHaveLength(1);
    await line.until(() => setups(server).length === 2);
  });

  test("a call with no id gets one here alone, and a failure is sent as an error", async () => {
    const { line, server } = await dial(
      "gemini",
      { opened: (mouth) => mouth.call("other", {}, "") },
      { model: "gemini-2.5-live" },
    );
    await line.until(() => server.received.some(({ toolResponse }) => toolResponse));
    expect(line.of("tool_call")[0].id).toBe("gemini_call_1");
    expect(server.received.at(-1).toolResponse.functionResponses).toEqual([
      { name: "other", response: { error: "other done" } },
    ]);
  });
});

describe("each model is sent the settings that it takes", () => {
  test.each([
    ["gemini-3.1-flash-live-preview", "HIGH", undefined],
    ["gemini-3.8-live-extended-thinking", "HIGH", undefined],
    ["gemini-3.8-live", undefined, undefined],
    ["models/gemini-3.8-live", undefined, undefined],
    ["gemini-2.5-flash-native-audio-latest", undefined, { proactiveAudio: true }],
    ["gemini-live-2.5-flash", undefined, undefined],
  ])("%s", async (model, level, proactivity) => {
    const [{ setup }] = (await dial("gemini", {}, { model })).server.received;
    expect([setup.generationConfig.thinkingConfig?.thinkingLevel, setup.proactivity]).toEqual([level, proactivity]);
  });

  test("xAI's model that does not think", async () => {
    const [{ session }] = (await dial("xai", {}, { model: "grok-voice-fast-1.0" })).server.received;
    expect(session).not.toHaveProperty("reasoning");
  });

  test.each([
    ["gemini-3.8-live", "high", "takes no reasoning effort"],
    ["gemini-3.8-live-extended-thinking", "minimal", "one of low, medium, high"],
  ])("%s with the effort %s is refused before any call", (model, reasoningEffort, message) => {
    expect(() => resolveAgentSettings({ provider: "gemini", model, reasoningEffort })).toThrow(message);
  });
});

describe("what a release tells a provider", () => {
  async function geminiSetup(given: object) {
    const { line, server } = await dial("gemini", { callerStopped: (mouth) => mouth.say("Oi.", 0.4) }, given);
    await line.speak();
    await line.until(() => line.words === "Oi." && line.of("usage").length);
    const [{ setup }, { firstPacket }] = server.received;
    const { systemInstruction, generationConfig, sessionResumption, outputAudioTranscription, tools, ...rest } = setup;
    return { ...rest, firstPacket, behavior: tools[0].functionDeclarations[0].behavior, priced: line.cost() > 0 };
  }

  test("Gemini under 1.x has 16 kHz and no word of the language", async () => {
    expect(await geminiSetup({ language: "pt" })).toEqual({
      model: "models/gemini-3.1-flash-live-preview",
      firstPacket: { rate: 16_000, samples: 320 },
      priced: true,
    });
  });

  test("Gemini under 2.0 has its newer model, 8 kHz, tools that do not block, and the language", async () => {
    expect(await geminiSetup({ language: "pt", rules: SECOND })).toEqual({
      model: "models/gemini-3.8-live-extended-thinking",
      firstPacket: { rate: 8000, samples: 160 },
      behavior: "NON_BLOCKING",
      inputAudioTranscription: { languageCodes: ["pt-BR"] },
      contextWindowCompression: { slidingWindow: {} },
      realtimeInputConfig: { automaticActivityDetection: { startOfSpeechSensitivity: "START_SENSITIVITY_HIGH" } },
      priced: true,
    });
  });

  test.each([
    ["gemini-live-2.5-flash", "ko-KR"],
    ["gemini-live-2.5-flash-native-audio", undefined],
  ])("the speech of %s is set to %s", async (model, languageCode) => {
    const { server } = await dial("gemini", {}, { model, language: "ko", rules: SECOND });
    expect(server.received[0].setup.generationConfig.speechConfig.languageCode).toBe(languageCode);
  });

  test.each([
    [{ language: "es", rules: SECOND }, { language_hint: "es-ES" }],
    [{ rules: SECOND }, undefined],
    [{ language: "es" }, undefined],
  ])("xAI has a hint only under 2.0 and outside English (%#)", async (given, hint) => {
    const { server } = await dial("xai", {}, given);
    expect(server.received[0].session.audio.input.transcription).toEqual(hint);
  });

  test("each service has its own codes", () => {
    const codes = (of) => ["en", "es", "pt", "hi", "zh", "ko", "pt-PT"].map(of).join(" ");
    expect(codes(geminiLanguage)).toBe("en-US es-ES pt-BR hi-IN cmn-CN ko-KR pt-PT");
    expect(codes(xaiLanguage)).toBe(" es-ES pt-BR hi zh ko pt-PT");
    expect(codes(deepgramLanguage)).toBe("en es pt-BR hi zh-CN ko pt-PT");
  });

  test("a cascade under 2.0 speaks through ElevenLabs, a Chinese sentence at a time", async () => {
    const [ears, mouth] = [await speechStandIn(), await speechStandIn()];
    servers.push(ears, mouth);
    const [access, voiceAccess] = [ears, mouth].map(({ url }) => ({ url: `${url}/v1`, key: KEY }));
    const textModel = async () => ({ content: "找到了。请稍等。", tool_calls: [], cost: 0 });
    const options = { access, voiceAccess, openSocket, signal, textModel, paced: false };
    const settings = resolveAgentSettings({ provider: "cascaded" });
    const line = lineTo(await connectAgent(settings, { ...brief, language: "zh", rules: SECOND }, options));
    await line.until(() => line.ticks === 5);
    await line.speak();
    await line.until(() => line.words === "找到了。请稍等。");
    expect(ears.received).toMatchObject([{ path: "/v1/listen", model: "nova-3", language: "zh-CN" }]);
    const asked = {
      path: `/v1/text-to-speech/${SECOND.cascadeVoice.id}`,
      model_id: "eleven_flash_v2_5",
      language_code: "zh",
    };
    expect(mouth.received).toMatchObject(["找到了。", "请稍等。"].map((text) => ({ ...asked, text })));
    expect(line.of("audio")[0].mulaw).toHaveLength(4 * 0.04 * 8000);
    expect(cascadeVoiceService(settings, SECOND).names).toEqual(["ELEVENLABS_API_KEY"]);
    expect(cascadeVoiceService(settings, rulesOf().calls)).toBeUndefined();
  });
});

describe("an agent that sends faster than it can be played", () => {
  const minute: AgentEvent = { type: "audio", item: "long", mulaw: new Uint8Array(60 * 8000) };
  const times = (count: number, event: (at: number) => AgentEvent) =>
    Array.from({ length: count }, (_, at) => event(at));

  test.each([
    ["long audio", () => times(1, () => minute)],
    ["single bytes", () => times(8000, () => ({ ...minute, mulaw: new Uint8Array(1) }))],
    ["text", () => times(1, () => ({ type: "transcript", item: "long", text: "a".repeat(500_000) }))],
    ["empty items", (tick) => times(5000, (at) => ({ type: "transcript", item: `${tick} ${at}`, text: "" }))],
  ])("is dropped for a flood of %s", (_kind, flood) => {
    const playback = new Playback(1600);
    for (let tick = 0; tick < 5; tick++) playback.tick(flood(tick));
    expect(() => {
      for (let tick = 5; tick < 20; tick++) playback.tick(flood(tick));
    }).toThrow(CallDropped);
  });

  test("is not held to account for what has been played or cut off", () => {
    const playback = new Playback(60 * 8000);
    for (let at = 0; at < 40; at++) expect(playback.tick([minute]).chunk.contains_speech).toBe(true);
    for (let at = 0; at < 40; at++) {
      const reply = times(10, () => ({ ...minute, item: `reply ${at}` }));
      expect(playback.tick([...reply, { type: "barge_in", signal: "interrupted" }]).truncated.item).toBe(`reply ${at}`);
    }
  });
});

describe.each(["default", "openai"])("the cascade %s", (cascadedConfig) => {
  async function cascade(replies: Partial<Reply>[], key = KEY) {
    const server = await speechStandIn();
    servers.push(server);
    const prompts: Prompt[] = [];
    const textModel = async (prompt) => ({
      content: null,
      tool_calls: [],
      cost: 1,
      ...replies[prompts.push(prompt) - 1],
    });
    const options = { access: { url: `${server.url}/v1`, key }, openSocket, signal, textModel, paced: false };
    const line = lineTo(
      await connectAgent(resolveAgentSettings({ provider: "cascaded", cascadedConfig }), brief, options),
    );
    await line.until(() => line.ticks === 5);
    await line.speak();
    return { line, prompts };
  }

  test("listens, calls a tool, speaks, and remembers only what was heard", async () => {
    const { line, prompts } = await cascade([
      { tool_calls: [{ id: "", name: "look_up", arguments: "{}" }] },
      { content: `Found it. A${"a".repeat(1500)} UNHEARD` },
      { content: "Yes?" },
    ]);
    await line.until(() => line.words.includes("aaa"));
    await line.speak();
    await line.until(() => line.words.endsWith("Yes?"));
    expect(prompts[2].system).toBe("Be kind.");
    expect(prompts[2].history.map(({ content }) => content)).toEqual([
      "2 s of speech",
      null,
      "look_up done",
      expect.stringMatching(/^Found it\. Aa+…$/),
      "2 s of speech",
    ]);
    // The text model is counted by whoever calls it, so the session must not report it again.
    expect(line.of("usage").filter(({ cost }) => cost === 1)).toHaveLength(0);
  });

  test("a refused key needs a person", async () => {
    const { line } = await cascade([], "a-wrong-secret");
    await expect(line.until(() => false)).rejects.toMatchObject({ kind: "fatal", status: 401 });
  });
});

test("a cascade's speech is charged as it is answered, though the call fails before the next tick", async () => {
  const server = await speechStandIn();
  servers.push(server);
  const costs: number[] = [];
  const textModel = () => Promise.reject(new ModelError("fatal", "No credit."));
  const access = { url: `${server.url}/v1`, key: KEY };
  const options = { access, openSocket, signal, textModel, paced: false, onCost: (cost) => costs.push(cost) };
  const line = lineTo(await connectAgent(resolveAgentSettings({ provider: "cascaded" }), brief, options));
  await line.until(() => line.ticks === 5);
  await line.speak();
  await expect(line.until(() => false)).rejects.toThrow("No credit.");
  expect([line.cost(), costs.length, costs[0] > 0]).toEqual([0, 1, true]);
});

test("a cascade's call stands still while its voice waits for a slot", async () => {
  const server = await speechStandIn();
  servers.push(server);
  const order: string[] = [];
  const limiter = async ({ model, assumed }) => {
    order.push(`queued for ${model}, of ${assumed}`);
    // Each tick yields to one timer, so the call would get through many here if it were not held.
    for (let turn = 0; turn < 20; turn++) await setTimeout(1);
    order.push("granted");
    return () => order.push("released");
  };
  const textModel = async () => ({ content: "Yes?", tool_calls: [] });
  const options = {
    access: { url: `${server.url}/v1`, key: KEY },
    openSocket,
    signal,
    textModel,
    limiter,
    paced: false,
  };
  const line = lineTo(await connectAgent(resolveAgentSettings({ provider: "cascaded" }), brief, options));
  await line.until(() => line.ticks === 5);
  await line.speak();
  await line.until(() => order.length);
  expect(order.slice(0, 2)).toEqual(["queued for aura-asteria-en, of 15", "granted"]);
  await line.until(() => line.words === "Yes?");
  expect(order.at(-1)).toBe("released");
});

test("the detector finds speech in noise 15 dB below it, and nothing in the noise alone", () => {
  const [detector, random, speech] = [new VoiceDetector(), seededRandom(1), tone(0.02, 8000)];
  const found = Array.from({ length: 600 }, (_, at) => {
    const packet = speech.map((sample) => (at >= 300 && at < 450 ? sample : 0) + random.integer(-1300, 1300));
    const type = detector.push(packet)?.type;
    return type ? `${type} ${at}` : [];
  });
  expect(found.flat()).toEqual(["started 304", "stopped 474"]);
});

test("packets go 20 ms apart, a small delay is made up, and a long one is not", async () => {
  let now = 0;
  const sent: number[] = [];
  const sleep = async (ms) => {
    now += ms;
  };
  const clock = { now: () => now, sleep };
  const agent = inRealTime(
    { sendToolResults() {}, close() {}, poll: () => [], sendAudio: () => void sent.push(now) },
    signal,
    clock,
  );
  const ends = [];
  for (const delay of [0, 30, 5000]) {
    now += delay;
    await agent.exchange(SILENCE, []);
    ends.push(now);
  }
  expect(sent.slice(0, 13)).toEqual([0, 20, 40, 60, 80, 100, 120, 140, 160, 180, 230, 230, 240]);
  expect(ends).toEqual([200, 400, 5600]);
});

describe("settings", () => {
  test("a cascade's transcription may have an address and a key of its own, and its voice keeps the provider's", () => {
    const agent = {
      ...resolveAgentSettings({ provider: "cascaded", cascadedConfig: "openai" }),
      transcriptionUrl: "https://whisper.example/v1",
    };
    expect(agentService(agent)).toMatchObject({ url: "https://whisper.example/v1", names: ["TRANSCRIPTION_API_KEY"] });
    expect(cascadeVoiceService(agent, SECOND)).toMatchObject({
      url: "https://api.openai.com/v1",
      names: ["OPENAI_API_KEY"],
    });
  });

  test("each provider has its own address and key, which no other address is sent", () => {
    const service = (given) => agentService(resolveAgentSettings(given));
    const address = (given) => addressOf({ url: service(given).url, key: undefined }, "/realtime", { model: "m" });
    expect(address({})).toBe("https://api.openai.com/v1/realtime?model=m");
    expect(address({ provider: "xai" })).toBe("https://api.x.ai/v1/realtime?model=m");
    expect(address({ url: "wss://agent.example/v1/realtime/?team=a" })).toBe(
      "https://agent.example/v1/realtime?team=a&model=m",
    );
    expect(service({ provider: "livekit" }).names).toEqual(["DEEPGRAM_API_KEY"]);
    expect(service({ url: "wss://agent.example/v1" }).names).toEqual(["AUDIO_NATIVE_API_KEY"]);
  });

  test.each([
    [{ provider: "xai", reasoningEffort: "low" }, "none, high"],
    [{ provider: "gemini", cascadedConfig: "default" }, "needs the provider cascaded"],
    [{ provider: "cascaded", cascadedConfig: "constructor" }, "no cascaded config"],
  ])("%j is refused", (given, message) => expect(() => resolveAgentSettings(given)).toThrow(message));
});
