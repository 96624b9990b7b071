import { z } from "zod";
import { Persona } from "../core/prompts.ts";
import { PythonRandom } from "../core/python-random.ts";
import { hashNumber } from "../core/random.ts";
import { SpeechComplexity } from "../core/voice.ts";
import { dice } from "./dice.ts";
import { ChannelEffects, SourceEffects, SpeechEffects } from "./effects.ts";
import type { SpeechInsert } from "./tick.ts";

/** Who calls, from where, and over what line: one level of a task's entry in `tasks_voice.json`. */
export const Scene = z.object({
  persona_name: z.string().min(1).max(100),
  environment: z.string().nullish(),
  background_noise_file: z.string().nullish(),
  burst_noise_files: z.array(z.string()).default([]),
  use_llm_backchannel: z.boolean().default(false),
  enable_interruptions: z.boolean().default(false),
  channel_effects_config: ChannelEffects.prefault({}),
  source_effects_config: SourceEffects.prefault({}),
  speech_effects_config: SpeechEffects.prefault({}),
  persona_config: Persona.prefault({}),
});
export type Scene = z.infer<typeof Scene>;

const PLAIN_VOICES = ["matt_delaney", "lisa_brenner"];
const ACCENTED_VOICES = ["mildred_kaplan", "arjun_roy", "wei_lin", "mamadou_diallo", "priya_patil"];

const PLACES = [
  {
    environment: "indoor",
    backgrounds: ["people_talking.wav", "medium_size_room_tv_news_iphone_mic.wav"],
    bursts: ["ringing_phone.wav", "dog_bark.wav"],
  },
  {
    environment: "outdoor",
    backgrounds: ["busy_street_iphone_mic.wav", "street_and_metro_station_iphone_mic.wav"],
    bursts: ["car_horn.wav", "engine_idling.wav", "siren.wav"],
  },
];

const TICS = ["cough", "sneeze", "sniffle"].map(
  (sound): SpeechInsert => ({ text: `.${`[${sound}]`.repeat(3)}`, type: "vocal_tic" }),
);
const ASIDES = ["In a bit.", "Leave it there.", "I'm on a call.", "Keep it down, please.", "Ask me later."].map(
  (text): SpeechInsert => ({ text, type: "non_directed_phrase" }),
);

const MILLION = 1_000_000;

/** The scene of a task that has none of its own. Each trial of the task gets the same. */
export function sampleScene(taskId: string, level: SpeechComplexity): Scene {
  const random = dice("scene", taskId, level);
  return sceneFrom(
    level,
    () => random.pick(PLACES),
    (names) => random.pick(names),
  );
}

/** The same, as 2.0 draws it from the trial's seed: its own run has this voice, place and background. */
export async function trialScene(taskId: string, level: SpeechComplexity, trialSeed: number): Promise<Scene> {
  const seed = trialSeed + Number((await hashNumber(taskId)) % BigInt(MILLION));
  const random = new PythonRandom(seed + SpeechComplexity.options.indexOf(level) * MILLION);
  return sceneFrom(
    level,
    () => PLACES[seed % PLACES.length],
    (names) => random.choice(names),
  );
}

function sceneFrom(
  level: SpeechComplexity,
  pickPlace: () => (typeof PLACES)[number] | undefined,
  pick: (names: string[]) => string,
): Scene {
  const [audio, accents, behaviour] = ["audio", "accents", "behavior"].map(
    (group) => level === "regular" || level.includes(group),
  );
  const place = audio ? pickPlace() : undefined;
  return Scene.parse({
    persona_name: pick(accents ? ACCENTED_VOICES : PLAIN_VOICES),
    environment: place?.environment ?? null,
    background_noise_file: place ? pick(place.backgrounds) : null,
    burst_noise_files: place?.bursts,
    use_llm_backchannel: behaviour,
    enable_interruptions: behaviour,
    channel_effects_config: audio
      ? { enable_frame_drops: true, frame_drop_rate: level === "regular" ? 0.02 : 0.005 }
      : {},
    source_effects_config: { enable_background_noise: audio, enable_burst_noise: audio },
    speech_effects_config: {
      enable_dynamic_muffling: audio,
      enable_vocal_tics: behaviour,
      enable_non_directed_phrases: behaviour,
      ...(behaviour && { vocal_tics: TICS, non_directed_phrases: ASIDES }),
    },
    persona_config: { verbosity: "minimal", interrupt_tendency: behaviour ? "interrupts" : "waits" },
  });
}

/** The recordings that are heard in a scene. */
export function recordingsOf({ source_effects_config: source, ...scene }: Scene): {
  background: string | null;
  bursts: string[];
} {
  return {
    background: (source.enable_background_noise && scene.background_noise_file) || null,
    bursts: source.enable_burst_noise ? scene.burst_noise_files : [],
  };
}
