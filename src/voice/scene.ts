import { z } from "zod";
import { Persona } from "../core/persona.ts";
import { hashNumber, PythonRandom, seededRandom } from "../core/random.ts";
import { SpeechComplexity } from "../core/voice.ts";
import { SpeechInsert } from "./tick.ts";

// The three groups of settings in a task's entry of `tasks_voice.json`.

const amount = z.coerce.number().min(0);
const level = z.coerce.number();

export const ChannelEffects = z.object({
  enable_frame_drops: z.boolean().default(false),
  frame_drop_rate: amount.lt(0.2).default(0),
  frame_drop_burst_duration_ms: amount.positive().default(100),
  frame_drop_duration_ms: amount.default(150),
});
export type ChannelEffects = z.infer<typeof ChannelEffects>;

export const SourceEffects = z.object({
  enable_background_noise: z.boolean().default(false),
  noise_snr_db: level.default(15),
  noise_snr_drift_db: amount.default(3),
  noise_variation_speed: amount.default(0.5),
  enable_burst_noise: z.boolean().default(false),
  burst_noise_events_per_minute: amount.default(1),
  burst_snr_range_db: z.tuple([level, level]).default([-5, 10]),
});
export type SourceEffects = z.infer<typeof SourceEffects>;

export const SpeechEffects = z.object({
  enable_dynamic_muffling: z.boolean().default(false),
  muffle_probability: amount.max(1).default(0.2),
  muffle_segment_duration_ms: amount.default(500),
  muffle_cutoff_freq: amount.positive().default(1500),
  muffle_transition_ms: amount.default(100),
  enable_vocal_tics: z.boolean().default(false),
  vocal_tics: z.array(SpeechInsert).default([]),
  min_words_for_vocal_tics: z.int().default(3),
  enable_non_directed_phrases: z.boolean().default(false),
  non_directed_phrases: z.array(SpeechInsert).default([]),
  speech_insert_events_per_minute: amount.default(0.7),
});
export type SpeechEffects = z.infer<typeof SpeechEffects>;

/** The caller's persona, acoustic environment and channel effects: one level of a task's entry in `tasks_voice.json`. */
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
  const random = seededRandom("scene", taskId, level);
  return sceneFrom(
    level,
    () => random.pick(PLACES),
    (names) => random.pick(names),
  );
}

/** Samples a scene from the trial's seed as release 2.0 does, so that the voice, place and background match its runs. */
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
