import { describe, expect, test } from "vitest";
import { seededRandom } from "../../src/core/random.ts";
import { CallerChannel, type ChannelOptions, FrameLoss, TelephoneLine } from "../../src/voice/audio/channel.ts";
import { Filter, muffleMiddle } from "../../src/voice/audio/filter.ts";
import { addBackground, Bursts, generatedBackground, generatedBurst, SPEECH_RMS } from "../../src/voice/audio/noise.ts";
import {
  decodeMulaw,
  encodeMulaw,
  LOST,
  PADDING,
  peak,
  rms,
  type Samples,
  toBytes,
  toInt16,
} from "../../src/voice/audio/pcm.ts";
import { Resampler } from "../../src/voice/audio/resample.ts";
import { readWav, wavHeader } from "../../src/voice/audio/wav.ts";
import { ChannelEffects, SourceEffects, SpeechEffects } from "../../src/voice/scene.ts";

const LEVEL = 10_000;
const tone = (hertz: number, rate: number, seconds = 1) =>
  toInt16(
    Float32Array.from({ length: rate * seconds }, (_, at) => LEVEL * Math.sin((2 * Math.PI * hertz * at) / rate)),
  );
const decibels = (ratio: number) => 20 * Math.log10(ratio);
/** The level of a processed tone, once the filters have settled. */
const gain = (output: Samples) => decibels(rms(output.subarray(output.length / 2)) / (LEVEL / Math.SQRT2));

describe("μ-law", () => {
  test("has the values of G.711", () => {
    expect([...encodeMulaw(Int16Array.of(0, 1000, -1000, 32767, -32768))]).toEqual([0xff, 0xce, 0x4e, 0x80, 0x00]);
    expect([...decodeMulaw(Uint8Array.of(PADDING, LOST, 0xce, 0x80, 0x00))]).toEqual([0, 0, 988, 32124, -32124]);
  });

  test("keeps its error 35 dB below a tone", () => {
    const input = tone(997, 8000);
    const error = decodeMulaw(encodeMulaw(input)).map((sample, at) => sample - (input[at] ?? 0));
    expect(decibels(rms(error) / rms(input))).toBeLessThan(-35);
  });
});

describe("resampling", () => {
  test.for([
    [16_000, 8000],
    [24_000, 8000],
    [8000, 16_000],
    [44_100, 16_000],
  ] as const)("from %i to %i keeps speech, and does not depend on how it is cut", ([from, to]) => {
    const input = tone(3000, from);
    const whole = new Resampler(from, to).push(input);
    const resampler = new Resampler(from, to);
    const cuts = [0, 1, 1, 8, 333, 4000, from];
    const pieces = cuts.slice(1).flatMap((end, at) => [...resampler.push(input.subarray(cuts[at], end))]);

    expect(whole).toHaveLength(to);
    expect(Math.abs(gain(whole))).toBeLessThan(0.1);
    expect(Float32Array.from(pieces)).toEqual(whole);
  });

  test("does not fold high tones into the line", () => {
    for (const hertz of [4600, 6000, 7500])
      expect(gain(new Resampler(16_000, 8000).push(tone(hertz, 16_000)))).toBeLessThan(-60);
  });
});

describe("filters", () => {
  const warp = (hertz: number, rate: number) => Math.tan((Math.PI * hertz) / rate);
  const butterworth = (ratio: number) => -10 * Math.log10(1 + ratio ** 8);

  test.for([100, 300, 1000, 3400, 3800])("the telephone band at %i Hz is a fourth-order Butterworth's", (hertz) => {
    const [low, high, at] = [warp(300, 8000), warp(3400, 8000), warp(hertz, 8000)];
    const expected = butterworth((at ** 2 - low * high) / (at * (high - low)));
    expect(gain(Filter.bandPass(300, 3400, 8000).push(tone(hertz, 8000)))).toBeCloseTo(expected, 1);
  });

  test.for([500, 1500, 3000])("so is the low-pass at %i Hz", (hertz) => {
    expect(gain(Filter.lowPass(1500, 16_000).push(tone(hertz, 16_000)))).toBeCloseTo(
      butterworth(warp(hertz, 16_000) / warp(1500, 16_000)),
      1,
    );
  });

  test("the line passes speech at nine tenths, and not hum", () => {
    const through = (hertz: number) => gain(decodeMulaw(new TelephoneLine().push(tone(hertz, 16_000))));
    expect(through(1010)).toBeCloseTo(decibels(0.9), 0);
    expect(through(60)).toBeLessThan(-50);
  });

  test("muffling takes the highs out of an utterance's middle only, and keeps its peak", () => {
    const input = tone(3100, 16_000, 2);
    const output = muffleMiddle(input, SpeechEffects.parse({}));
    expect(output.subarray(0, 12_000)).toEqual(input.subarray(0, 12_000));
    expect(decibels(rms(output.subarray(14_000, 18_000)) / rms(input))).toBeLessThan(-45);
  });
});

describe("noise", () => {
  const source = SourceEffects.parse({ enable_background_noise: true, enable_burst_noise: true });
  const snr = (noise: Samples) => decibels(SPEECH_RMS / rms(noise));

  test("the background drifts about 15 dB below speech", () => {
    const clip = generatedBackground("street");
    const levels = Array.from({ length: 300 }, (_, tick) => {
      const mix = new Float32Array(3200);
      addBackground(mix, clip, source, tick * 3200);
      return snr(mix);
    });
    expect(levels.reduce((sum, level) => sum + level) / 300).toBeCloseTo(15, 1);
    expect(Math.min(...levels)).toSatisfy((level: number) => level >= 12 && level < 13);
    expect(Math.max(...levels)).toSatisfy((level: number) => level > 17 && level <= 18);
  });

  test("bursts come about once a minute, from 5 dB above speech to 10 dB below", () => {
    const clip = generatedBurst("horn");
    const bursts = new Bursts([clip], source, seededRandom(1));
    const heard: number[] = [];
    for (let tick = 0; tick < 100 * 300; tick++) {
      if (!bursts.addTo(new Float32Array(3200))) continue;
      const whole = new Float32Array(clip.samples.length);
      bursts.addTo(whole);
      heard.push(snr(whole));
    }
    // A hundred are expected, give or take ten.
    expect(heard.length).toSatisfy((count: number) => count > 70 && count < 130);
    expect(Math.min(...heard)).toSatisfy((level: number) => level >= -5 && level < -4);
    expect(Math.max(...heard)).toSatisfy((level: number) => level > 9 && level <= 10);
  });

  test("frames are lost at the rate of the two-state model, stepped by ticks", () => {
    const loss = new FrameLoss(
      ChannelEffects.parse({ enable_frame_drops: true, frame_drop_rate: 0.02 }),
      seededRandom(2),
    );
    const lost = Array.from({ length: 100_000 }, () => loss.drops(0.2)).filter(Boolean).length;
    const [fails, recovers] = [1 - Math.exp(-0.2 * (0.2 / 0.18)), 1 - Math.exp(-2)];
    expect(lost / 100_000).toBeCloseTo((0.2 * fails) / (fails + recovers), 2);
  });
});

describe("the caller's channel", () => {
  const quiet: ChannelOptions = {
    source: SourceEffects.parse({}),
    speech: SpeechEffects.parse({}),
    channel: ChannelEffects.parse({}),
    background: null,
    bursts: [],
    sounds: [],
  };
  const aside = { insert: { text: "Not you.", type: "non_directed_phrase" }, samples: tone(500, 16_000) } as const;
  const noisy: ChannelOptions = {
    source: SourceEffects.parse({
      enable_background_noise: true,
      enable_burst_noise: true,
      burst_noise_events_per_minute: 20,
    }),
    speech: SpeechEffects.parse({ speech_insert_events_per_minute: 20 }),
    channel: ChannelEffects.parse({ enable_frame_drops: true, frame_drop_rate: 0.1 }),
    background: generatedBackground("room"),
    bursts: [generatedBurst("dog")],
    sounds: [aside],
  };

  function listen(seed: number) {
    const channel = new CallerChannel(noisy, 0.2, seed);
    return { ticks: Array.from({ length: 150 }, () => channel.tick(null)), timeline: channel.timeline };
  }

  test("is silent when the caller is, with no effects on", () => {
    const { mulaw } = new CallerChannel(quiet, 0.2, 0).tick(null);
    expect([mulaw.length, peak(decodeMulaw(mulaw))]).toEqual([1600, 0]);
  });

  test("repeats every effect for a seed, and not for another", () => {
    const { ticks, timeline } = listen(1);
    expect(new Set(timeline.map((event) => event.effect_type)).size).toBe(3);
    expect(
      Buffer.concat(listen(1).ticks.map(({ mulaw }) => mulaw)).equals(Buffer.concat(ticks.map(({ mulaw }) => mulaw))),
    ).toBe(true);
    expect(listen(2).timeline).not.toEqual(timeline);
  });

  test("a lost frame is the first 150 ms of its tick", () => {
    const samples = decodeMulaw(listen(1).ticks.find((tick) => tick.droppedMs)?.mulaw ?? new Uint8Array());
    expect(peak(samples.subarray(0, 1200))).toBe(0);
    expect(peak(samples.subarray(1200))).toBeGreaterThan(0);
  });

  test("an aside is marked on its first tick only, and speech cuts it off", () => {
    const channel = new CallerChannel(
      { ...quiet, sounds: [aside], speech: SpeechEffects.parse({ speech_insert_events_per_minute: 1e6 }) },
      0.2,
      0,
    );
    const ticks = [channel.tick(null), channel.tick(null), channel.tick(new Int16Array(3200))];
    expect(ticks.map(({ insert }) => insert)).toEqual([aside.insert, null, null]);
    expect(ticks.map(({ mulaw }) => rms(decodeMulaw(mulaw).subarray(800)) > 1000)).toEqual([true, true, false]);
    expect(channel.timeline).toMatchObject([{ start_ms: 0, end_ms: 400 }]);
  });
});

test("a WAV file is read as mono at the rate asked for, or refused", () => {
  const stereo = Int16Array.from([...tone(440, 8000)].flatMap((sample) => [sample, sample]));
  const file = Buffer.concat([wavHeader(8000, 2, stereo.byteLength), toBytes(stereo)]);
  expect(readWav(file, 8000)).toEqual(tone(440, 8000));
  expect(gain(readWav(file, 16_000))).toBeCloseTo(0, 1);
  expect(() => readWav(file.subarray(0, 30), 8000)).toThrow("cut off");
  expect(() => readWav(Buffer.from("ID3"), 8000)).toThrow("not a WAV");
});
