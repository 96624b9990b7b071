// The CPU that one tick of a call takes with every effect on: both sides' audio, the turn-taking and the caller's history.
import { z } from "zod";
import { Environment } from "../src/core/environment.ts";
import { seededRandom } from "../src/core/random.ts";
import { Task } from "../src/core/tasks.ts";
import { Wording } from "../src/core/wording.ts";
import { BuiltinVoiceAgent } from "../src/voice/builtin/agent.ts";
import { generatedVoice } from "../src/voice/builtin/voice.ts";
import { VoiceCall } from "../src/voice/call.ts";
import { createCaller } from "../src/voice/caller-setup.ts";
import { sampleScene } from "../src/voice/scene.ts";
import { TimingSettings, timingOf } from "../src/voice/tick.ts";
import { verdict } from "./support/verdict.ts";

const CALLS = 5;
const TARGET_MS = 2;
const SENTENCE = "I would like to change the second item of my order, if that can still be done. ";

const timing = timingOf(TimingSettings.parse({}));
const task = Task.parse({ id: "talk", user_scenario: { instructions: "Keep talking." } });
const domain = {
  name: "talk",
  about: "",
  database: { file: "", schema: z.object({}) },
  files: [],
  policy: () => "",
  tools: [],
};
const world = { domain, wording: new Wording(), files: {}, agentDb: {}, userDb: null };

/** A call in which both sides talk until the time limit. Gives its CPU in milliseconds, set-up included. */
async function measure(seed: number): Promise<{ ms: number; ticks: number; effects: number }> {
  const before = process.cpuUsage();
  const environment = await Environment.start(world);
  const scene = sampleScene(String(seed), "regular");
  const [voice, random] = [generatedVoice(scene.persona_name), seededRandom(seed)];
  const { caller, channel } = await createCaller({
    ...{ environment, task, scene, timing, seed },
    speaker: async () => ({ content: SENTENCE, tool_calls: [] }),
    listener: async () => ({ content: random.bool(0.1) ? "YES" : "NO", tool_calls: [] }),
    synthesise: async (text) => voice(text),
    recording: async () => undefined,
  });
  const agent = new BuiltinVoiceAgent({ actions: [], facts: [], closing: SENTENCE.repeat(2) }, () => undefined);
  const call = new VoiceCall({ environment, caller, agent, timing, maxErrors: 10 });
  while (!call.ending) await call.step();
  const { user, system } = process.cpuUsage(before);
  return { ms: (user + system) / 1000, ticks: call.ticks.length, effects: channel.timeline.length };
}

const calls = [];
for (let seed = 0; seed < CALLS; seed++) calls.push(await measure(seed));
const perTick = calls.map(({ ms, ticks }) => ms / ticks).sort((a, b) => a - b);
const worst = Math.max(...perTick);
verdict([
  ["Ticks", calls.reduce((sum, { ticks }) => sum + ticks, 0)],
  ["Bursts, asides and lost frames", calls.reduce((sum, { effects }) => sum + effects, 0)],
  ["CPU a tick in the median call, ms", (perTick[Math.floor(CALLS / 2)] ?? 0).toFixed(2)],
  ["CPU a tick in the worst call, ms", worst.toFixed(2), `under ${TARGET_MS}`, worst < TARGET_MS],
]);
