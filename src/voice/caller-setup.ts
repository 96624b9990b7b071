import type { Environment } from "../core/environment.ts";
import type { LanguageContext } from "../core/language/context.ts";
import type { Participant } from "../core/participant.ts";
import { guidelinesIn, userPrompt } from "../core/prompts.ts";
import { seededRandom } from "../core/random.ts";
import { rulesOf } from "../core/rules.ts";
import type { Task } from "../core/tasks.ts";
import { elicitationOf, stagedCase } from "../elicitation/elicitation.ts";
import { CallerChannel, type Sound } from "./audio/channel.ts";
import { Filter } from "./audio/filter.ts";
import { type Clip, generatedBackground, generatedBurst } from "./audio/noise.ts";
import { SPEECH_RATE, TELEPHONE_RATE, toInt16 } from "./audio/pcm.ts";
import { Caller } from "./caller.ts";
import { backchannelQuestion, backchannelsIn } from "./language.ts";
import { callerGuidelines } from "./prompts.ts";
import { asPronounced, SpellingTables, spellerFor } from "./pronunciation.ts";
import { recordingsOf, type Scene } from "./scene.ts";
import type { Timing } from "./tick.ts";
import type { Synthesise } from "./utterance.ts";

/** An aside is spoken away from the telephone. */
const ASIDE_CUTOFF_HZ = 1000;

export interface CallerSetup {
  environment: Environment;
  task: Task;
  /** Follows the task's scenario in the caller's prompt. */
  postscript?: string | undefined;
  scene: Scene;
  language?: LanguageContext | undefined;
  timing: Timing;
  seed: number;
  speaker: Participant;
  listener: Participant;
  synthesise: Synthesise;
  /** Undefined for a recording that the pack lacks. */
  recording(name: string): Promise<Clip | undefined>;
}

async function soundsOf({ speech_effects_config: effects }: Scene, synthesise: Synthesise): Promise<Sound[]> {
  const inserts = [
    ...(effects.enable_vocal_tics ? effects.vocal_tics : []),
    ...(effects.enable_non_directed_phrases ? effects.non_directed_phrases : []),
  ];
  const sounds: Sound[] = [];
  for (const insert of inserts) {
    const samples = await synthesise(insert.text);
    const muffled = () => toInt16(Filter.lowPass(ASIDE_CUTOFF_HZ, SPEECH_RATE).push(samples));
    sounds.push({ insert, samples: insert.type === "vocal_tic" ? samples : muffled() });
  }
  return sounds;
}

/** Builds a task's simulated caller, and the audio channel of its scene. */
export async function createCaller(setup: CallerSetup): Promise<{ caller: Caller; channel: CallerChannel }> {
  const { environment, task, scene, timing, speaker, listener, synthesise, recording, language } = setup;
  const { domain, wording, files } = environment.world;
  const { background, bursts } = recordingsOf(scene);
  const { calls } = rulesOf(files);
  const seed = `${setup.seed} ${language?.record.canonical_task_id ?? task.id}`;
  const effects = scene.speech_effects_config;
  const channelOptions = {
    source: scene.source_effects_config,
    speech: effects,
    channel: scene.channel_effects_config,
    background: background ? ((await recording(background)) ?? generatedBackground(background)) : null,
    bursts: await Promise.all(bursts.map(async (name) => (await recording(name)) ?? generatedBurst(name))),
    sounds: await soundsOf(scene, synthesise),
  };
  const channel = new CallerChannel(channelOptions, timing.tickSeconds, seed);
  const tools = environment.toolSpecs("user");
  const guidelines = guidelinesIn(environment, language, callerGuidelines);
  const system = userPrompt(wording.say, guidelines, task, scene.persona_config, language, setup.postscript);
  const tables = SpellingTables.safeParse(language?.persona?.voice?.spelled_entity_tables).data;
  const tickSamples = 2 * Math.round(timing.tickSeconds * TELEPHONE_RATE);
  const caller = new Caller({
    say: wording.say,
    reminder: elicitationOf(domain)?.callerReminder(wording.say),
    brief: { system, tools, toolChoice: tools.length > 0 ? "auto" : null },
    speaker,
    listener,
    interrupts: scene.persona_config.interrupt_tendency === "interrupts",
    backchannels: scene.use_llm_backchannel ? backchannelsIn(language) : [],
    backchannelQuestion: backchannelQuestion(language, environment.world),
    readsSilentText: calls.keepsSilentText,
    voice: {
      synthesise,
      pronounce: (text) =>
        asPronounced(
          text,
          stagedCase(environment.setting)?.complication,
          stagedCase(environment.setting)?.unspacedTerm,
        ),
      spell: tables && spellerFor(tables),
      effects,
      random: seededRandom("voice", seed),
      tickSamples,
    },
    spelling: elicitationOf(domain)?.spellingDetector(environment.setting, language?.pack),
    channel,
    timing,
  });
  return { caller, channel };
}
