import type { Random } from "random-js";
import { occursWithin, seededRandom } from "../../core/random.ts";
import type { SpellOut } from "../../elicitation/spelling.ts";
import type { ChannelEffects, SourceEffects, SpeechEffects } from "../scene.ts";
import type { SpeechInsert } from "../tick.ts";
import { Filter } from "./filter.ts";
import { addBackground, Bursts, type Clip } from "./noise.ts";
import { encodeMulaw, LOST, mixInto, SPEECH_RATE, TELEPHONE_RATE, toInt16 } from "./pcm.ts";
import { Resampler } from "./resample.ts";

const HEADROOM = 0.9;
const LOSS_WHILE_BAD = 0.2;

/** Turns speech into what a telephone carries: 8 kHz μ-law, from 300 to 3400 Hz. */
export class TelephoneLine {
  readonly #resampler = new Resampler(SPEECH_RATE, TELEPHONE_RATE);
  readonly #band = Filter.bandPass(300, 3400, TELEPHONE_RATE);

  push(speech: Int16Array): Uint8Array {
    return encodeMulaw(toInt16(this.#band.push(this.#resampler.push(speech)), HEADROOM));
  }
}

/**
 * The Gilbert–Elliott model: the network alternates between a good and a bad state, and loses frames only in the bad
 * one.
 */
export class FrameLoss {
  readonly #random: Random;
  readonly #recoveryRate: number;
  readonly #failureRate: number;
  #bad = false;

  constructor(effects: ChannelEffects, random: Random) {
    const loss = effects.enable_frame_drops ? effects.frame_drop_rate : 0;
    this.#random = random;
    this.#recoveryRate = 1000 / effects.frame_drop_burst_duration_ms;
    this.#failureRate = (this.#recoveryRate * loss) / (LOSS_WHILE_BAD - loss);
  }

  /** Advances by one tick, and returns whether that tick loses a frame. */
  drops(seconds: number): boolean {
    if (occursWithin(this.#random, this.#bad ? this.#recoveryRate : this.#failureRate, seconds)) this.#bad = !this.#bad;
    return this.#bad && this.#random.bool(LOSS_WHILE_BAD);
  }
}

/** A tic or an aside, synthesised before the call. */
export interface Sound {
  insert: SpeechInsert;
  samples: Int16Array;
}

/** The caller's acoustic environment and the quality of the connection. */
export interface ChannelOptions {
  source: SourceEffects;
  speech: SpeechEffects;
  channel: ChannelEffects;
  background: Clip | null;
  bursts: readonly Clip[];
  sounds: readonly Sound[];
}

/** An entry of a call's `effect_timeline`. */
export interface EffectEvent {
  effect_type: "burst_noise" | "out_of_turn_speech" | "frame_drop" | "spell_out";
  start_ms: number;
  end_ms: number;
  participant: "user";
  params: Record<string, string | number>;
}

/** One tick of the caller's audio as the agent hears it. An effect is reported only on the tick that starts it. */
export interface ChannelTick {
  mulaw: Uint8Array;
  burst: string | null;
  insert: SpeechInsert | null;
  droppedMs: number;
}

const msOf = (samples: number): number => Math.round((samples * 1000) / SPEECH_RATE);

/** Applies noise, telephone encoding and frame loss to the caller's voice. The same seed gives the same effects. */
export class CallerChannel {
  readonly timeline: EffectEvent[] = [];
  readonly #options: ChannelOptions;
  readonly #tickSamples: number;
  readonly #telephone = new TelephoneLine();
  readonly #bursts: Bursts;
  readonly #loss: FrameLoss;
  readonly #soundRandom: Random;
  #sounding: { sound: Sound; played: number; event: EffectEvent } | undefined;
  #elapsed = 0;

  constructor(options: ChannelOptions, tickSeconds: number, seed: string | number) {
    this.#options = options;
    // Even, so that every tick is also a whole number of samples at `TELEPHONE_RATE`.
    this.#tickSamples = 2 * Math.round(tickSeconds * TELEPHONE_RATE);
    this.#bursts = new Bursts(options.bursts, options.source, seededRandom("bursts", seed));
    this.#loss = new FrameLoss(options.channel, seededRandom("loss", seed));
    this.#soundRandom = seededRandom("sounds", seed);
  }

  /** `speech` is at most one tick at `SPEECH_RATE`, or null while the caller is silent. */
  tick(speech: Int16Array | null): ChannelTick {
    const { background, source, channel } = this.#options;
    const mix = new Float32Array(this.#tickSamples);
    if (speech) mixInto(mix, speech);
    if (background && source.enable_background_noise) addBackground(mix, background, source, this.#elapsed);
    const burst = this.#bursts.addTo(mix);
    if (burst) this.#recordEffect("burst_noise", this.#tickSamples, msOf(burst.samples.length), { file: burst.name });
    const insert = this.#addSound(mix, speech !== null);

    const mulaw = this.#telephone.push(toInt16(mix));
    const lost = this.#loss.drops(this.#tickSamples / SPEECH_RATE);
    const droppedMs = lost ? Math.min(channel.frame_drop_duration_ms, msOf(this.#tickSamples)) : 0;
    mulaw.fill(LOST, 0, (droppedMs * TELEPHONE_RATE) / 1000);
    if (lost) this.#recordEffect("frame_drop", 0, droppedMs, {});
    this.#elapsed += this.#tickSamples;
    return { mulaw, burst: burst?.name ?? null, insert, droppedMs };
  }

  /** Records in the timeline that the caller starts spelling. The audio does not change. */
  markSpelling(spellOut: SpellOut): void {
    this.#recordEffect("spell_out", 0, 0, { ...spellOut });
  }

  #addSound(mix: Float32Array, speaking: boolean): SpeechInsert | null {
    if (speaking) {
      if (this.#sounding) this.#sounding.event.end_ms = msOf(this.#elapsed);
      this.#sounding = undefined;
      return null;
    }
    const { sounds, speech } = this.#options;
    const rate = speech.speech_insert_events_per_minute / 60;
    const begins =
      !this.#sounding && sounds.length > 0 && occursWithin(this.#soundRandom, rate, mix.length / SPEECH_RATE);
    if (begins) {
      const sound = this.#soundRandom.pick(sounds);
      this.#sounding = {
        sound,
        played: 0,
        event: this.#recordEffect("out_of_turn_speech", 0, msOf(sound.samples.length), sound.insert),
      };
    }
    const sounding = this.#sounding;
    if (!sounding) return null;
    mixInto(mix, sounding.sound.samples, 1, sounding.played);
    sounding.played += mix.length;
    if (sounding.played >= sounding.sound.samples.length) this.#sounding = undefined;
    return begins ? sounding.sound.insert : null;
  }

  #recordEffect(
    effect_type: EffectEvent["effect_type"],
    delay: number,
    ms: number,
    params: EffectEvent["params"],
  ): EffectEvent {
    const start_ms = msOf(this.#elapsed + delay);
    const event = { effect_type, start_ms, end_ms: start_ms + ms, participant: "user", params } as const;
    this.timeline.push(event);
    return event;
  }
}
