import type { Environment } from "../core/environment.ts";
import type { LanguageContext } from "../core/language/context.ts";
import type { Participant } from "../core/participant.ts";
import { guidelinesIn, userPrompt } from "../core/prompts.ts";
import type { Complication } from "../core/results.ts";
import { rulesOf } from "../core/rules.ts";
import type { Task } from "../core/tasks.ts";
import { elicitationOf, stagedCase } from "../elicitation/elicitation.ts";
import { CallerChannel, type Sound } from "./audio/channel.ts";
import { Filter } from "./audio/filter.ts";
import { generatedBackground, generatedBurst } from "./audio/generated-noise.ts";
import type { Clip } from "./audio/noise.ts";
import { LINE_RATE, SPEECH_RATE, toInt16 } from "./audio/pcm.ts";
import { Caller } from "./caller.ts";
import { continuerQuestion, continuersIn } from "./continuers.ts";
import { dice } from "./dice.ts";
import { literally, WORD } from "./patterns.ts";
import { callerGuidelines } from "./prompts.ts";
import { recordingsOf, type Scene } from "./scene.ts";
import { SpellingTables, spellerFor } from "./spelled-aloud.ts";
import type { Timing } from "./timing.ts";
import type { Synthesise } from "./utterance.ts";

/** An aside is spoken away from the telephone. */
const ASIDE_CUTOFF_HZ = 1000;

export interface Staging {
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

/** What is sent to be spoken. */
export function asPronounced(text: string, complication?: Complication | null, unspaced = false): string {
  const { mispronunciation, params } = complication ?? {};
  if (!mispronunciation) return text;
  const term = String(params?.term);
  // A term in capitals, such as AS or IT, may be an ordinary word in lower case.
  const flags = /^[A-Z]{2,}$/.test(term) ? "gu" : "giu";
  const literal = literally(term);
  if (!unspaced)
    return text.replace(new RegExp(`(?<![${WORD}])${literal}(?![${WORD}])`, flags), () => mispronunciation);
  const composed = text.normalize("NFC");
  const edges = new Set([composed.length, ...Array.from(new Intl.Segmenter().segment(composed), ({ index }) => index)]);
  return composed.replace(new RegExp(literal.normalize("NFC"), flags), (found, at: number) =>
    edges.has(at) && edges.has(at + found.length) ? mispronunciation.normalize("NFC") : found,
  );
}

/** Puts a task's caller in its scene. */
export async function stageCaller(staging: Staging): Promise<{ caller: Caller; channel: CallerChannel }> {
  const { environment, task, scene, timing, speaker, listener, synthesise, recording, language } = staging;
  const { domain, wording, files } = environment.world;
  const { background, bursts } = recordingsOf(scene);
  const { calls } = rulesOf(files);
  const seed = `${staging.seed} ${language?.record.canonical_task_id ?? task.id}`;
  const effects = scene.speech_effects_config;
  const surroundings = {
    source: scene.source_effects_config,
    speech: effects,
    channel: scene.channel_effects_config,
    background: background ? ((await recording(background)) ?? generatedBackground(background)) : null,
    bursts: await Promise.all(bursts.map(async (name) => (await recording(name)) ?? generatedBurst(name))),
    sounds: await soundsOf(scene, synthesise),
  };
  const channel = new CallerChannel(surroundings, timing.tickSeconds, seed);
  const tools = environment.toolSpecs("user");
  const guidelines = guidelinesIn(environment, language, callerGuidelines);
  const system = userPrompt(wording.say, guidelines, task, scene.persona_config, language, staging.postscript);
  const tables = SpellingTables.safeParse(language?.persona?.voice?.spelled_entity_tables).data;
  const tickSamples = 2 * Math.round(timing.tickSeconds * LINE_RATE);
  const caller = new Caller({
    say: wording.say,
    reminder: elicitationOf(domain)?.callerReminder(wording.say),
    brief: { system, tools, toolChoice: tools.length > 0 ? "auto" : null },
    speaker,
    listener,
    interrupts: scene.persona_config.interrupt_tendency === "interrupts",
    backchannels: scene.use_llm_backchannel ? continuersIn(language) : [],
    continuerQuestion: continuerQuestion(language, environment.world),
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
      random: dice("voice", seed),
      tickSamples,
    },
    spelling: elicitationOf(domain)?.spellingDetector(environment.setting, language?.pack),
    channel,
    timing,
  });
  return { caller, channel };
}
