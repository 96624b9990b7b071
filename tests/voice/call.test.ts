import { describe, expect, test } from "vitest";
import { Environment } from "../../src/core/environment.ts";
import type { Prompt, Reply } from "../../src/core/participant.ts";
import { seededRandom } from "../../src/core/random.ts";
import { Wording } from "../../src/core/wording.ts";
import type { AgentEvent } from "../../src/voice/agent.ts";
import { CallerChannel } from "../../src/voice/audio/channel.ts";
import { spokenTurns, VoiceCall } from "../../src/voice/call.ts";
import { Caller } from "../../src/voice/caller.ts";
import { linearise } from "../../src/voice/history.ts";
import { Playback } from "../../src/voice/playback.ts";
import { ChannelEffects, SourceEffects, SpeechEffects } from "../../src/voice/scene.ts";
import { TimingSettings, timingOf } from "../../src/voice/tick.ts";
import { utter } from "../../src/voice/utterance.ts";
import { bundledPack } from "../support/shared.ts";

const world = await (await bundledPack("hotel")).world();
const effects = SpeechEffects.parse({});
/** A tick for each character. */
const synthesise = async (text: string) => new Int16Array(3200 * text.length).fill(1000);

const speech = (item: string, text: string): AgentEvent[] => [
  { type: "audio", item, mulaw: new Uint8Array(1600 * text.length) },
  { type: "transcript", item, text },
];

interface Script {
  /** What the caller's model answers, in order. */
  says: (string | Reply)[];
  /** What the agent sends, by tick. */
  agent?: Record<number, AgentEvent[]>;
  listener?: (question: string) => string;
  interrupts?: boolean;
  backchannels?: string[];
  ticks: number;
  timing?: object;
}

async function play({
  says,
  agent = {},
  listener = () => "NO",
  interrupts = false,
  backchannels = [],
  ticks,
  timing: settings,
}: Script) {
  const timing = timingOf(TimingSettings.parse(settings ?? {}));
  const prompts: Prompt[] = [];
  const results: Record<number, string[]> = {};
  const surroundings = {
    source: SourceEffects.parse({}),
    speech: effects,
    channel: ChannelEffects.parse({}),
    background: null,
    bursts: [],
    sounds: [],
  };
  const caller = new Caller({
    say: new Wording().say,
    brief: { system: "", tools: [], toolChoice: null },
    async speaker(prompt) {
      const next = says[prompts.push(prompt) - 1] ?? "###STOP###";
      return typeof next === "string" ? { content: next, tool_calls: [] } : next;
    },
    listener: async (prompt) => ({ content: listener(prompt.history[0]?.content ?? ""), tool_calls: [] }),
    interrupts,
    backchannels,
    voice: { synthesise, effects, random: seededRandom(0), tickSamples: 3200 },
    channel: new CallerChannel(surroundings, 0.2, 0),
    timing,
  });
  const call: VoiceCall = new VoiceCall({
    environment: await Environment.start(world),
    caller,
    agent: {
      async exchange(_audio, given) {
        if (given.length > 0) results[call.ticks.length] = given.map(({ id }) => id);
        return agent[call.ticks.length] ?? [];
      },
      close() {},
    },
    timing,
    maxErrors: 2,
  });
  while (!call.ending && call.ticks.length < ticks) await call.step();
  const spoke = call.ticks.filter((tick) => tick.user_chunk.contains_speech).map((tick) => tick.tick_id);
  const actionAt = (at: number) => call.ticks[at]?.user_chunk.turn_taking_action?.action;
  return { call, prompts, results, spoke, actionAt };
}

const range = (from: number, count: number) => Array.from({ length: count }, (_, at) => from + at);
const long = (length: number) => "x".repeat(length);
const toolCall = (name: string): AgentEvent => ({ type: "tool_call", id: name, name, arguments: "{oops" });

describe("the caller", () => {
  test("opens at tick 26, without the greeting, and speaks again after 5 s of silence", async () => {
    const { spoke, prompts } = await play({ says: ["hi", "eh"], ticks: 60 });
    expect(spoke).toEqual([26, 27, 54, 55]);
    expect(prompts[0]?.history.map(({ content }) => content)).toEqual([
      "[Nobody spoke for 5.2 seconds]",
      expect.stringContaining("you are the customer"),
    ]);
  });

  test("waits for more than a second of the agent's silence", async () => {
    // The agent speaks until tick 59, which the caller learns at tick 60.
    expect((await play({ says: ["a", "b"], agent: { 30: speech("1", long(30)) }, ticks: 70 })).spoke).toEqual([26, 66]);
  });

  test("gives way a second after the agent cuts in, and its unsaid words are lost", async () => {
    const { spoke, actionAt, prompts } = await play({
      says: ["0123456789abcdefghij", "b"],
      agent: { 30: speech("1", long(10)) },
      ticks: 65,
    });
    expect([spoke.slice(0, -1), actionAt(35)]).toEqual([range(26, 9), "stop_talking"]);
    expect(prompts[1]?.history.find(({ role }) => role === "assistant")?.content).toBe("012345678");
  });

  test("cuts in only on every tenth tick, and then talks on for 5 s", async () => {
    const script = { says: [long(40)], agent: { 3: speech("1", long(60)) }, listener: () => " yes\n", ticks: 39 };
    const { spoke, prompts } = await play({ ...script, interrupts: true });
    expect(spoke).toEqual(range(9, 25));
    expect(prompts[0]?.history[0]?.content).toBe("xxxxxx [CURRENTLY SPEAKING, INCOMPLETE]");
    expect((await play(script)).spoke).toEqual([]);
  });

  test("says a continuer to the end whatever the agent does, unless it would rather cut in", async () => {
    const script = {
      says: ["a"],
      agent: { 3: speech("1", long(60)) },
      backchannels: [long(8)],
      ticks: 19,
      timing: { yield_when_interrupting: 0.1 },
    };
    const { spoke, actionAt } = await play({ ...script, listener: () => "YES" });
    expect([spoke, actionAt(9)]).toEqual([range(9, 8), "backchannel"]);
    expect((await play({ ...script, listener: () => "YES", interrupts: true })).actionAt(9)).toBe("generate_message");
  });

  test("takes any other answer, or a failure to answer, for a no", async () => {
    const fails = () => {
      throw new Error("down");
    };
    for (const listener of [() => "Yes, I think so", fails]) {
      expect(
        (await play({ says: [], agent: { 3: speech("1", long(60)) }, interrupts: true, listener, ticks: 30 })).spoke,
      ).toEqual([]);
    }
  });

  test("reports a tool's result after a silent tick, and is slow to give way while it does", async () => {
    const tries: Reply = { content: null, tool_calls: [{ id: "c", name: "look", arguments: "{}" }] };
    const { call, spoke, prompts } = await play({
      says: [tries, long(40)],
      agent: { 30: speech("1", long(60)) },
      ticks: 70,
    });
    expect(call.ticks[26]).toMatchObject({ user_tool_calls: [{ id: "c" }], user_tool_results: [{ id: "c" }] });
    expect(prompts[1]?.history.map(({ role }) => role)).toEqual(["user", "assistant", "tool", "user"]);
    expect(spoke).toEqual(range(28, 27));
  });
});

describe("a call", () => {
  test("hands the agent its results on the next tick, and reads broken arguments as none", async () => {
    const { call, results } = await play({ says: [], agent: { 2: [toolCall("x")] }, ticks: 5 });
    expect(call.ticks[2]?.agent_tool_calls[0]?.arguments).toBe("{}");
    expect(results).toEqual({ 3: ["x"] });
  });

  test.for<[string, Partial<Script>, number]>([
    ["user_stop", {}, 26],
    ["agent_stop", { agent: { 4: [toolCall("transfer_to_human_agents")] } }, 4],
    ["too_many_errors", { agent: { 2: [toolCall("x")], 4: [toolCall("transfer_to_human_agents")] } }, 4],
    ["max_steps", { timing: { max_steps_seconds: 2 } }, 10],
  ])("ends with %s", async ([reason, script, last]) => {
    const { call } = await play({ says: [], ticks: 99, ...script });
    expect([call.ending?.reason, call.ticks.at(-1)?.tick_id]).toEqual([reason, last]);
  });

  test("is read by a judge as speech alone", async () => {
    const { call } = await play({ says: ["hi"], agent: { 30: [...speech("1", "ok"), toolCall("x")] }, ticks: 40 });
    expect(spokenTurns(call.ticks).map(({ role, content }) => `${role}: ${content}`)).toEqual([
      "user: hi",
      "assistant: ok",
    ]);
  });
});

describe("playback", () => {
  test("releases words in step with the audio, and pads the last tick", () => {
    const playback = new Playback(1600);
    const events: AgentEvent[] = [
      { type: "audio", item: "1", mulaw: new Uint8Array(4000) },
      { type: "transcript", item: "1", text: "0123456789" },
    ];
    const ticks = [events, [], [], []].map((arrived) => playback.tick(arrived));
    expect(ticks.map(({ chunk }) => [chunk.content, chunk.contains_speech])).toEqual([
      ["0123", true],
      ["4567", true],
      ["89", true],
      ["", false],
    ]);
    expect([ticks[2]?.mulaw[799], ticks[2]?.mulaw[800]]).toEqual([0, 0x7f]);
  });

  test("on barge-in stops where the caller began, and never plays or shows the rest of that item", () => {
    const playback = new Playback(1600);
    playback.tick(speech("1", "abcdefgh"));
    const cut = playback.tick([{ type: "barge_in", signal: "speech_started", atMs: 300 }]);
    const later = playback.tick([...speech("1", "more"), ...speech("2", "n")]);
    expect([cut.chunk.content, cut.truncated]).toEqual(["b", { item: "1", playedMs: 300 }]);
    expect(later.chunk).toMatchObject({ content: "n", utterance_ids: ["2"] });
  });
});

test.for([
  ["inside the other's turn splits it", "..ab....", "01234567", ["0123", "ab", "4567"]],
  ["around the other's splits itself", "abcdefgh", "..01....", ["abcd", "01", "efgh"]],
  ["that overlaps goes by its start", "...abcd", "01234..", ["01234", "abcd"]],
  ["with a short gap is one segment", "ab.cd..ef", ".........", ["abcd", "ef"]],
] as const)("speech %s", ([, own, other, expected]) => {
  const chunk = (role: "user" | "assistant", mark = ".") => ({ role, content: mark, contains_speech: mark !== "." });
  const moments = [...own].map((mark, at) => ({ own: chunk("user", mark), other: chunk("assistant", other[at]) }));
  expect(linearise(moments, 2).map((entry) => "content" in entry && entry.content)).toEqual(expected);
});

test("about one utterance in fourteen has a tic, which the ticks hold too, and one in five is muffled", async () => {
  const spoken: string[] = [];
  const noisy = SpeechEffects.parse({
    enable_vocal_tics: true,
    vocal_tics: [{ text: "[cough]", type: "vocal_tic" }],
    enable_dynamic_muffling: true,
  });
  const voice = {
    effects: noisy,
    random: seededRandom(3),
    tickSamples: 40,
    synthesise: async (text: string) => new Int16Array(spoken.push(text) && 100),
  };
  const utterances = await Array.fromAsync({ length: 2000 }, () => utter("one two three", "u", voice));
  const share = (has: (effects: { dynamic_muffling_enabled?: boolean; speech_insert?: unknown }) => unknown) =>
    utterances.filter((pieces) => pieces.every(({ chunk }) => has(chunk.speech_effects ?? {}))).length / 2000;

  expect(new Set(spoken)).toEqual(new Set(["one two three", "one [cough] two three", "one two [cough] three"]));
  expect(new Set(utterances.map((pieces) => pieces.map(({ chunk }) => chunk.content).join("|")))).toEqual(
    new Set(["one t|wo t|hree", "one [co|ugh] tw|o three", "one two| [cough|] three"]),
  );
  expect(Math.abs(share((found) => found.speech_insert) - 0.07)).toBeLessThan(0.02);
  expect(Math.abs(share((found) => found.dynamic_muffling_enabled) - 0.2)).toBeLessThan(0.03);
});
