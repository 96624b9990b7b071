import { expect, test } from "vitest";
import { Environment } from "../../src/core/environment.ts";
import { actionCall } from "../../src/core/grading/checks.ts";
import { grade } from "../../src/core/grading/grade.ts";
import { referenceActions } from "../../src/core/tasks.ts";
import { stagedCase } from "../../src/elicitation/elicitation.ts";
import { VoiceCall, type VoiceCallOptions } from "../../src/voice/call.ts";
import { asPronounced } from "../../src/voice/pronunciation.ts";
import { TimingSettings, timingOf } from "../../src/voice/tick.ts";
import { transcriptMessages } from "../../src/worker/voice/results-file.ts";
import { builtinCall } from "../support/calls.ts";
import { bundledPack } from "../support/shared.ts";

const VOICE = { elicitation_strategy: "agent_directed", audio_native: true } as const;
const pack = await bundledPack("intake");

test.each([
  ["builtin/reference", 200],
  ["builtin/idle", 0],
])(
  "by voice %s passes %i",
  async (agent, passes) => {
    const rewards = [];
    for (const { id } of (await pack.index()).tasks)
      rewards.push((await builtinCall(pack, id, "control", agent, 1, VOICE)).reward);
    expect([rewards.length, rewards.filter((reward) => reward === 1).length]).toEqual([200, passes]);
  },
  120_000,
);

test.each(["before", "after"])(
  "on a call, end_call %s a submission in one tick ends it, and both are made",
  async (place) => {
    const stored = await pack.task("intake_codes_easy_01");
    const environment = await Environment.start(await pack.world(), { ...VOICE, task: stored });
    const { task = stored } = environment.setting;
    const calls = [...referenceActions(task).map(actionCall), { id: "1", name: "end_call", arguments: "{}" }];
    if (place === "before") calls.reverse();
    const silent = {
      chunk: { role: "user", content: "", contains_speech: false },
      calls: [],
      mulaw: new Uint8Array(0),
    };
    const timing = timingOf(TimingSettings.parse({}));
    const call = new VoiceCall({
      environment,
      caller: { step: async () => silent } as unknown as VoiceCallOptions["caller"],
      agent: { exchange: async () => calls.map((each) => ({ ...each, type: "tool_call" })), close() {} },
      timing,
      maxErrors: 10,
    });
    const { tick } = await call.step();
    expect([tick.agent_tool_results.map(({ error }) => error), call.ending]).toEqual([
      [false, false],
      { reason: "agent_stop" },
    ]);
    const messages = transcriptMessages(call.ticks, 0, timing.tickSeconds);
    expect((await grade({ task, environment, messages, reason: "agent_stop" }, null)).reward).toBe(1);
  },
);

test.each([
  ["Anaïs", false, "It's anaïs, not Anaïsa or A-n-a-ï-s.", "It's X, not Anaïsa or A-n-a-ï-s."],
  ["Baker", false, "tina.baker at tina_baker or baker2", "tina.X at tina_baker or baker2"],
  ["AS", false, "Fjell AS, as I said", "Fjell X, as I said"],
  ["B&B (1)", false, "the b&b (1).", "the X."],
  ["किर", true, "किरण, किरा", "Xण, किरा"],
  ["Peña", true, "是Pen\u0303a的", "是X的"],
])("the term %s (unspaced: %s) makes %j sound as %j", (term, unspaced, text, spoken) => {
  const slip = { kind: "", line: "", catalog_version: "", injected: false, params: { term }, mispronunciation: "X" };
  expect(asPronounced(text, slip, unspaced)).toBe(spoken);
});

test("without a mispronunciation, speech gets the written text and no respelling", async () => {
  const task = await pack.task("intake_medications_hard_01");
  const { setting } = await Environment.start(await pack.world(), { ...VOICE, task, complication_rate: 0 });
  const text = JSON.stringify(task.evaluation_criteria);
  expect(asPronounced(text, stagedCase(setting)?.complication)).toBe(text);
});
