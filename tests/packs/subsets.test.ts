import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { readManifests, subsetSplits } from "../../src/packs/manifests.ts";
import { memorySource } from "../../src/packs/source.ts";
import { hasShared, officialPack } from "../support/shared.ts";

const digestOf = (ids: string[]): string => createHash("sha256").update(ids.join("\n")).digest("hex").slice(0, 16);
const numbers = (text: string): number[] => text.split(/\s+/).map(Number);

/** A domain's ids: all of them, and those of the split `base`, which is what 2.0's subsets are drawn from. */
async function idsOf(domain: string) {
  const { tasks, splits } = await (await officialPack(domain)).index();
  const all = tasks.map(({ id }) => id);
  return { all, frame: splits.base.map((position) => all[position]) };
}

describe.skipIf(!hasShared)("2.0's frozen subsets", () => {
  test.each([
    ["airline", 50, "9be607546c08e5b9"],
    ["retail", 114, "f05763b3fe863611"],
    ["telecom", 114, "1d07ab2f69e830ef"],
    ["banking_knowledge", 97, "a7caa78199fd9386"],
  ])("were drawn from our %s tasks, in our order", async (domain, size, digest) => {
    const { frame } = await idsOf(domain);
    expect([frame.length, digestOf(frame)]).toEqual([size, digest]);
  });

  test.each([
    [
      "retail",
      `6 8 11 13 14 16 17 18 19 21 22 23 25 26 30 32 36 38 39 40 42 47 49 50 52 53 56 58 59 63 64 65 66 68 70 71 74 78 79
       80 83 85 86 89 97 102 104 105 107 112`,
      "4f55cd3a5f015af0",
    ],
    [
      "telecom",
      `1 2 3 10 12 13 16 18 23 25 26 27 30 32 33 34 37 39 45 49 50 51 52 54 56 59 60 61 67 69 70 72 73 75 78 79 81 82 83
       86 87 88 89 91 93 98 100 108 110 112`,
      "5b481a4f3b0f3e2b",
    ],
  ])("%s_50 becomes a split with the released ids", async (domain, places, released) => {
    const { all, frame } = await idsOf(domain);
    const task_ids = numbers(places).map((place) => frame[place]);
    const manifests = await readManifests(memorySource({ "task_subsets/fifty.json": { domain, task_ids } }));
    const split = subsetSplits(manifests, domain, all).fifty.map((position) => all[position]);
    expect([split.length, digestOf(split)]).toEqual([50, released]);
  });

  test.each([
    ["airline", 50],
    ["retail", 0],
  ])("what is communicated counts in %s for %i tasks", async (domain, expected) => {
    const pack = await officialPack(domain);
    const tasks = await Promise.all((await idsOf(domain)).frame.map((id) => pack.task(id)));
    expect(tasks.filter((task) => task.evaluation_criteria.reward_basis.includes("COMMUNICATE"))).toHaveLength(
      expected,
    );
  });
});
