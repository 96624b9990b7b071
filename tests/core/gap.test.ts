import { MersenneTwister19937, Random } from "random-js";
import { expect, test } from "vitest";
import { type Gap, gapBetween, meanGap } from "../../src/core/statistics/paired.ts";

const scores = (values: Record<string, number>) => new Map(Object.entries(values));

test("a gap is over the tasks that both sides have, in whatever order", () => {
  const gap = gapBetween(scores({ c: 0, a: 1, b: 0, d: 0, own: 1 }), scores({ a: 1, b: 1, c: 1, d: 0, x: 0, y: 0 }));
  // The differences are -1, 0, -1 and 0, and t is 3.182 at three degrees of freedom.
  expect(gap).toMatchObject({ value: -0.5, tasks: 4, unshared_tasks: 3 });
  expect(gap?.interval?.high).toBeCloseTo(-0.5 + 3.182 * Math.sqrt(1 / 12), 3);
  expect(gapBetween(scores({ a: 1 }), scores({ b: 1 }))).toBeNull();
  expect(meanGap([gap, gapBetween(scores({ a: 1 }), scores({ a: 0 }))])).toMatchObject({ value: 0.25, interval: null });
});

interface World {
  tasks: number;
  trials: number;
  /** The chance that a task of this ease, from 0 to 1, passes in English. */
  english: (ease: number) => number;
  /** The share of that chance which is left in the language. */
  kept: number;
}

const EVEN = { english: (ease: number) => ease, mean: 0.5 };
const EASY = { english: (ease: number) => 0.9 + ease / 10, mean: 0.95 };
const SPLIT = { english: (ease: number) => (ease < 0.4 ? 0.05 : 0.95), mean: 0.59 };
const EXPERIMENTS = 2000;

function drawGap(random: Random, { tasks, trials, english, kept }: World): Gap {
  const chances = Array.from({ length: tasks }, () => english(random.realZeroToOneExclusive()));
  const rate = (chance: number) => Array.from({ length: trials }).filter(() => random.bool(chance)).length / trials;
  const side = (share: number) => new Map(chances.map((chance, at) => [String(at), rate(chance * share)]));
  return gapBetween(side(kept), side(1));
}

test.for([
  ["50 tasks, no gap", [{ ...EVEN, tasks: 50, trials: 1, kept: 1 }]],
  ["50 tasks, a wide gap", [{ ...SPLIT, tasks: 50, trials: 1, kept: 0.7 }]],
  ["50 easy tasks", [{ ...EASY, tasks: 50, trials: 1, kept: 0.95 }]],
  ["50 tasks × 4 trials", [{ ...SPLIT, tasks: 50, trials: 4, kept: 0.8 }]],
  ["10 tasks", [{ ...EVEN, tasks: 10, trials: 1, kept: 0.7 }]],
  [
    "the mean of unlike domains",
    [
      { ...EVEN, tasks: 10, trials: 1, kept: 0.6 },
      { ...EASY, tasks: 50, trials: 1, kept: 0.95 },
      { ...SPLIT, tasks: 50, trials: 1, kept: 0.8 },
    ],
  ],
] as const)("the interval holds the true gap about 95 times in 100: %s", ([, worlds]) => {
  const random = new Random(MersenneTwister19937.seed(11));
  const truth = worlds.reduce((sum, { mean, kept }) => sum + mean * (kept - 1), 0) / worlds.length;
  const held = Array.from({ length: EXPERIMENTS }).filter(() => {
    const gaps = worlds.map((world) => drawGap(random, world));
    const { interval } = gaps.length > 1 ? meanGap(gaps) : gaps[0];
    return interval.low <= truth && truth <= interval.high;
  });
  expect(held.length / EXPERIMENTS).toBeGreaterThan(0.93);
  expect(held.length / EXPERIMENTS).toBeLessThan(0.975);
});
