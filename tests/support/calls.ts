import { BUILTIN_PLANS } from "../../src/core/builtin.ts";
import { grade } from "../../src/core/grading/grade.ts";
import { Simulation } from "../../src/core/simulation.ts";
import { BuiltinVoiceAgent } from "../../src/voice/builtin/agent.ts";
import { scriptedCaller } from "../../src/voice/builtin/caller.ts";
import { generatedVoice } from "../../src/voice/builtin/voice.ts";
import { VoiceCall } from "../../src/voice/call.ts";
import { createCaller } from "../../src/voice/caller-setup.ts";
import { sampleScene } from "../../src/voice/scene.ts";
import { TimingSettings, timingOf } from "../../src/voice/tick.ts";
import { transcriptMessages } from "../../src/worker/voice/results-file.ts";

const SETTINGS = { agent: "llm_agent", max_steps: 1, max_errors: 10, user_persona: null };

/** Plays and grades a call between a built-in agent and the scripted caller, with no service. */
export async function builtinCall(pack, id, level, model = "builtin/reference", seed = 1, variant = {}) {
  const simulation = await Simulation.open(await pack.world(), await pack.task(id), { ...SETTINGS, ...variant });
  const { environment, task } = simulation;
  const scene = (await pack.scene(id, level)) ?? sampleScene(id, level);
  const [plan, voice] = [BUILTIN_PLANS[model](simulation, seed), generatedVoice(scene.persona_name)];
  const timing = timingOf(TimingSettings.parse({}));
  const { caller } = await createCaller({
    ...{ environment, task, scene, timing, seed },
    ...scriptedCaller(task, seed, plan.closing),
    synthesise: async (text) => voice(text),
    recording: (name) => pack.recording(name),
  });
  const agent = new BuiltinVoiceAgent(plan, () => line.ticks.at(-1));
  const line = new VoiceCall({ environment, caller, agent, timing, maxErrors: 10 });
  while (!line.ending) await line.step();
  const messages = transcriptMessages(line.ticks, 0, timing.tickSeconds);
  const { reward } = await grade({ task, environment, messages, reason: line.ending.reason }, null);
  return { reward, ticks: line.ticks };
}
