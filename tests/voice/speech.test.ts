import { afterAll, afterEach, expect, test } from "vitest";
import { callerVoice } from "../../src/voice/speech/caller-voice.ts";
import { openAiTranscript } from "../../src/voice/speech/engines.ts";
import { speechService } from "../../src/voice/speech/service.ts";
import { KEY } from "./stand-ins/line.ts";
import { SECONDS_A_CHARACTER, speechStandIn } from "./stand-ins/speech.ts";

const server = await speechStandIn();
afterAll(server.close);
afterEach(() => {
  server.received.length = 0;
  expect(server.violations).toEqual([]);
});

const voice = (provider, { key = KEY, persona = "wei_lin", variables = {}, model = null, ...more } = {}) =>
  callerVoice({ provider, model, url: null }, persona, {
    access: { url: `${server.url}/v1`, key },
    signal: new AbortController().signal,
    retryDelayMs: 0,
    variables,
    ...more,
  });

test("ElevenLabs speaks in the voice of the persona's variable, tags and all", async () => {
  const samples = await voice("elevenlabs", { variables: { TAU2_VOICE_ID_WEI_LIN: " mine\n" } })("Hi [cough]");
  expect(samples).toHaveLength(10 * SECONDS_A_CHARACTER * 16_000);
  expect(server.received).toMatchObject([
    { path: "/v1/text-to-speech/mine", model_id: "eleven_v3", text: "Hi [cough]" },
  ]);
});

test("an OpenAI-compatible endpoint is brought to 16 kHz, and is sent no tag", async () => {
  const samples = await voice("openai")("So .[cough][cough][cough] yes");
  expect(server.received).toMatchObject([{ voice: "nova", input: "So Ahem, yes" }]);
  expect(samples).toHaveLength(12 * SECONDS_A_CHARACTER * 16_000);
});

test("a text with nothing to pronounce is a pause, and is not sent", async () => {
  const samples = await voice("openai")("[pause]");
  expect([samples.length > 0, samples.some(Boolean), server.received]).toEqual([true, false, []]);
});

test.each([
  [" you", ""],
  [" [BLANK_AUDIO]\n", ""],
  [" (siren wails) ♪ ...", ""],
  [" You.", "You."],
  [" Thank you.", "Thank you."],
  [" (303) 555", "(303) 555"],
])("the transcript %j is heard as %j", async (text, heard) => {
  server.refusals.push({ status: 200, body: JSON.stringify({ text }) });
  const line = { access: { url: `${server.url}/v1`, key: KEY }, signal: new AbortController().signal };
  expect(await openAiTranscript(line, "whisper", new Int16Array(800))).toBe(heard);
});

test("transient failures are tried again, up to a point", async () => {
  server.refusals.push({ status: 429, body: "busy" }, { status: 200, body: "" }, { status: 200, body: "<html>" });
  expect((await voice("openai")("Hello")).length).toBeGreaterThan(0);
  server.refusals.push(...Array(6).fill({ status: 503, body: "down" }));
  await expect(voice("openai")("Hello")).rejects.toMatchObject({
    kind: "transient",
    message: expect.stringContaining("503 down"),
  });
});

const TOO_MANY = { status: 429, body: '{"detail":{"status":"too_many_concurrent_requests"}}' };

test("a 429 is a wait that uses up no retry, but not an endless one", async () => {
  server.refusals.push(...Array(20).fill(TOO_MANY), ...Array(5).fill({ status: 503, body: "down" }));
  expect((await voice("elevenlabs")("Hello")).length).toBeGreaterThan(0);
  server.refusals.push(...Array(26).fill(TOO_MANY));
  await expect(voice("elevenlabs")("Hello")).rejects.toThrow("too_many_concurrent_requests");
});

test.each([
  ["elevenlabs", 400, '{"detail":{"status":"quota_exceeded"}}'],
  ["openai", 429, '{"error":{"code":"insufficient_quota","message":"You exceeded your current quota."}}'],
])("a spent quota at %s needs a person", async (provider, status, body) => {
  server.refusals.push({ status, body });
  await expect(voice(provider)("Hello")).rejects.toMatchObject({ kind: "fatal" });
});

test.each(["elevenlabs", "openai"])("a key that %s refuses needs a person, and is not shown", async (provider) => {
  const error = await voice(provider, { key: "a-wrong-secret" })("Hello").catch((error) => error);
  expect(error.kind).toBe("fatal");
  expect(error.message).toContain("[key]");
});

test("a missing voice names its variable", async () => {
  server.refusals.push({ status: 400, body: '{"detail":{"status":"voice_not_found"}}' });
  await expect(voice("elevenlabs")("Hello")).rejects.toThrow("Set TAU2_VOICE_ID_WEI_LIN");
  await expect(voice("elevenlabs", { persona: "another" })("Hello")).rejects.toThrow("Set TAU2_VOICE_ID_ANOTHER");
});

test("a language's caller has its own voice, or else the deployment's plain one, and is told its language", async () => {
  const own = { id: undefined, gender: "female", variety: "Seoul Korean", language: "ko" };
  const variables = { TAU2_VOICE_ID_LISA_BRENNER: "plain" };
  const given = { persona: "ko_casual", own, variables };
  await voice("elevenlabs", given)("네");
  await voice("elevenlabs", { ...given, own: { ...own, id: "packs" } })("네");
  await voice("elevenlabs", { ...given, variables: { ...variables, TAU2_VOICE_ID_KO_CASUAL: "mine" } })("네");
  await voice("elevenlabs", { ...given, model: "eleven_multilingual_v2" })("네");
  await voice("openai", given)("네");
  expect(server.received.map(({ path, language_code }) => [path.replace(/.*\//, ""), language_code])).toEqual([
    ["plain", "ko"],
    ["packs", "ko"],
    ["mine", "ko"],
    ["plain", undefined],
    ["speech", undefined],
  ]);
  expect(server.received.at(-1)).toMatchObject({ voice: "coral", instructions: expect.stringContaining("Seoul") });
});

test.each([
  ["elevenlabs", null, [0.01]],
  ["openai", null, [0.001]],
  ["openai", "tts-1", [0.0015]],
  ["openai", "my-own-model", [null]],
])("100 characters from %s's model %s cost %j", async (provider, model, dollars) => {
  const costs: number[] = [];
  await voice(provider, { model, onCost: (cost) => costs.push(cost) })("a".repeat(100));
  expect(costs).toEqual(dollars.map((cost) => cost && expect.closeTo(cost, 9)));
});

test("a provider's key is for its own address alone", () => {
  expect(speechService({ provider: "elevenlabs", model: null, url: null }).names).toEqual(["ELEVENLABS_API_KEY"]);
  expect(speechService({ provider: "openai", model: null, url: server.url }).names).toEqual(["SPEECH_API_KEY"]);
});
