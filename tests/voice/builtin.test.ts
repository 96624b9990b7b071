import { describe, expect, test } from "vitest";
import { SpeechComplexity } from "../../src/core/voice.ts";
import { buildPack } from "../../src/packs/build.ts";
import { packHash } from "../../src/packs/format.ts";
import { Pack } from "../../src/packs/pack.ts";
import { memorySource } from "../../src/packs/source.ts";
import { rms } from "../../src/voice/audio/pcm.ts";
import { recordingsOf, sampleScene } from "../../src/voice/scene.ts";
import { builtinCall as call } from "../support/calls.ts";
import { bundledPack, hasShared, officialPack } from "../support/shared.ts";

const hotel = await bundledPack("hotel");

const idsOf = async (pack) => (await pack.index()).tasks.map(({ id }) => id);

describe("built-in agents on the telephone", () => {
  test.each(SpeechComplexity.options.entries().toArray())("the reference passes at level %i, %s", async (at, level) => {
    for (const id of (await idsOf(hotel)).filter((_, place) => place % 8 === at))
      expect([id, (await call(hotel, id, level)).reward]).toEqual([id, 1]);
  });

  test.skipIf(!hasShared)("it has the caller act, amid recorded noise", async () => {
    const telecom = await officialPack("telecom");
    const { reward, ticks } = await call(telecom, (await idsOf(telecom)).at(-1), "regular");
    expect(reward).toBe(1);
    expect(ticks.flatMap((tick) => tick.user_tool_calls).length).toBeGreaterThan(2);
  });

  test("a seed gives the same call, and an idle agent fails", async () => {
    const tasks = await Promise.all((await idsOf(hotel)).map((id) => hotel.task(id)));
    const { id } = tasks.find((task) => task.evaluation_criteria.actions.some(({ name }) => name === "book_room"));
    const idle = (seed) => call(hotel, id, "regular", "builtin/idle", seed);
    const first = await idle(1);
    expect(first.reward).toBe(0);
    expect(await idle(1)).toEqual(first);
    expect(await idle(2)).not.toEqual(first);
  });
});

describe("scenes", () => {
  test.skipIf(!hasShared).each(SpeechComplexity.options)("a drawn %s has the official one's effects", async (level) => {
    const switches = (scene) => ({
      noisy: recordingsOf(scene).bursts.length > 0 && recordingsOf(scene).background !== null,
      accented: !/^(matt|lisa)/.test(scene.persona_name),
      loss: scene.channel_effects_config.frame_drop_rate,
      murmurs: scene.use_llm_backchannel,
      persona: scene.persona_config,
      speech: Object.entries(scene.speech_effects_config).filter(([name]) => name.startsWith("enable_")),
    });
    expect(switches(sampleScene("0", level))).toEqual(
      switches(await (await officialPack("airline")).scene("0", level)),
    );
  });

  test.skipIf(!hasShared)("a pack holds the recordings that its release has", async () => {
    const pack = await officialPack("airline");
    expect(rms((await pack.recording("siren.wav")).samples)).toBeGreaterThan(100);
    expect(await pack.recording("busy_street_iphone_mic.wav")).toBeUndefined();
  });

  test.skipIf(!hasShared)("the packs of a release share one copy of each recording", async () => {
    const [airline, retail] = await Promise.all([officialPack("airline"), officialPack("retail")]);
    expect(await airline.recording("siren.wav")).toBe(await retail.recording("siren.wav"));
    expect((await retail.recording("dog_bark.wav")).name).toBe("dog_bark.wav");
  });

  test("voice parts change a pack's name only where there are any, and a bad scene names its task", async () => {
    const withScenes = (scene) =>
      buildPack(
        hotel.domain,
        memorySource({
          ...hotel.domain.bundled,
          "tasks_voice.json": { configs: { a: { configs: { control: scene } } } },
        }),
      );
    const built = await withScenes({ persona_name: "wei_lin" });
    const { voice: _voice, ...parts } = built.manifest.parts;
    expect(built.hash).not.toBe(hotel.hash);
    expect(await packHash({ ...built.manifest, parts })).toBe(hotel.hash);
    expect(await Pack.inMemory(hotel.domain, built).scene("a", "control")).toMatchObject({ persona_name: "wei_lin" });
    await expect(withScenes({})).rejects.toThrow("tasks_voice.json, task a: persona_name");
  });
});
