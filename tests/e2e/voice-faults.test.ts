import { EventEmitter, once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startService, type TestService } from "../support/service.ts";
import { chatStandIn } from "../voice/stand-ins/chat.ts";
import { KEY, type StandIn } from "../voice/stand-ins/line.ts";
import { realtimeStandIn } from "../voice/stand-ins/realtime.ts";
import { type SpeechStandIn, speechStandIn } from "../voice/stand-ins/speech.ts";

let service: TestService;
let speech: SpeechStandIn;
let realtime: StandIn;
let chat: StandIn;

beforeAll(async () => {
  speech = await speechStandIn();
  realtime = await realtimeStandIn("openai", () => ({
    callerStopped: (mouth) => mouth.cutOffCall?.("book_room", '{"guest_id": "G10'),
    answered: (mouth) => mouth.say("Sorry.", 0.4),
  }));
  chat = await chatStandIn(({ messages }) =>
    messages.some(({ content }) => content?.includes("Sorry.")) ? "###STOP###" : "A room, please.",
  );
  service = await startService({ AUDIO_NATIVE_API_KEY: KEY, SPEECH_API_KEY: KEY });
});
afterAll(async () => {
  await service?.close();
  await Promise.all([speech, realtime, chat].map((server) => server.close()));
});

const CALL = { domain: "hotel", task_ids: ["book-with-parking"], audio_native: true, judge_llm: "none" };

test("a tool call that the provider cut off is in the trial, and is not explained as the agent's doing", async () => {
  const { id } = await service.client.runs.create({
    ...CALL,
    audio_native_url: `${realtime.url}/v1`,
    user_llm: "openai/caller",
    user_llm_args: { api_base: `${chat.url}/v1`, api_key: KEY },
    speech_url: `${speech.url}/v1`,
    speech_complexity: "control",
    hallucination_retries: 0,
    wait_to_respond_self: 2,
  });
  await service.client.runs.wait(id);
  const record = await service.client.simulations.get(id, 0);
  expect(realtime.violations).toEqual([]);
  expect(record.reward_info.reward).toBe(0);
  expect(record.info.provider_faults[0]).toMatchObject({
    kind: "tool_call_cut_off",
    reason: "turn_detected",
    tool_call: { name: "book_room" },
  });
  expect((await service.cli("explain", id)).stdout).toContain("looks like the provider's doing");
  const sentence = "the provider cut off the arguments of book_room";
  expect((await service.client.explanations.trial(id, 0)).headline).toContain(sentence);
  expect((await service.cli("view", id, "--task", "book-with-parking")).stdout).toContain(sentence);
});

test.each([
  [
    { audio_native_provider: "gemini", audio_native_model: "gemini-3.8-live", reasoning_effort: "low" },
    "no reasoning effort",
  ],
  [{ transcription_model: "whisper-1" }, "only to a cascade"],
])("%j is refused at submission", async (settings, message) => {
  await expect(service.client.runs.create({ ...CALL, ...settings })).rejects.toThrow(message);
});

test.each([
  ["eleven_v3", undefined, 2],
  ["eleven_flash_v2_5", 3, 3],
])("two runs together keep within the limit of %s, which states %s", async (speech_model, stated, limit) => {
  let [inFlight, most, arrived, answered] = [0, 0, 0, 0];
  const slots = new EventEmitter();
  const full = once(slots, "full");
  speech.gate.admit = async (response) => {
    most = Math.max(most, ++inFlight);
    if (inFlight === limit) slots.emit("full");
    // The first answer states the limit, and the others wait until it is reached.
    if (arrived++ > 0) await full;
    // A real service takes a while, in which a request beyond the limit would come.
    await setTimeout(20);
    inFlight--;
    if (stated) response.setHeader("maximum-concurrent-requests", stated);
    // Another program uses the account too.
    return ++answered === 3 ? 429 : undefined;
  };
  const request = {
    ...CALL,
    agent_llm: "builtin/reference",
    user_llm: "builtin/scripted",
    num_trials: 3,
    speech_complexity: "control_behavior",
    speech_provider: "elevenlabs",
    speech_model,
    speech_url: `${speech.url}/v1`,
  };
  const runs = await Promise.all([1, 2].map((seed) => service.client.runs.create({ ...request, seed })));
  for (const { id } of runs) expect((await service.client.runs.wait(id)).progress).toMatchObject({ passed: 3 });
  expect(most).toBe(limit);
});
