import { spread, sum, tQuantile, UPPER_TAIL } from "./sample.ts";

/** How often one task passed, among its scored trials. */
export interface Tally {
  passed: number;
  trials: number;
}

/** The chance that k trials drawn without replacement all pass: C(passed, k) / C(trials, k). */
export function allPass({ passed, trials }: Tally, k: number): number {
  let chance = 1;
  for (let drawn = 0; drawn < k && chance > 0; drawn++) chance *= (passed - drawn) / (trials - drawn);
  return chance;
}

/** Each task's `allPass` for k = 1, 2, …, up to the fewest trials that any task has, or to `maxK`. */
function allPassByK(scored: readonly Tally[], maxK = Number.POSITIVE_INFINITY): number[][] {
  const rows: number[][] = [];
  for (let k = 1; k <= maxK && scored.length > 0 && scored.every((tally) => tally.trials >= k); k++) {
    const previous = rows.at(-1);
    rows.push(
      scored.map(({ passed, trials }, at) => ((previous?.[at] ?? 1) * Math.max(0, passed - k + 1)) / (trials - k + 1)),
    );
  }
  return rows;
}

/** pass^k, the mean of `allPass` over tasks, for every k up to the fewest trials that any scored task has. */
export function passHatK(tallies: readonly Tally[]): Record<string, number> {
  const scored = tallies.filter((tally) => tally.trials > 0);
  return Object.fromEntries(allPassByK(scored).map((chances, at) => [at + 1, sum(chances) / scored.length]));
}

/** A score with its 95% interval. One task alone has no interval. */
export interface ScoreEstimate {
  value: number;
  interval: { low: number; high: number } | null;
}

/**
 * The mean of one score a task, each between 0 and 1. Tasks are the sample, since trials of a task resemble each other.
 * The interval is Wilson's at the effective sample size, the number of independent trials that would vary as much as
 * these tasks do (at most `draws`). Unlike mean ± t·SE, it stays within 0 to 1 and keeps its width at either end.
 */
function clusteredEstimate(scores: readonly number[], draws: number, t: number): ScoreEstimate {
  const tasks = scores.length;
  const { mean, squares } = spread(scores);
  if (tasks < 2) return { value: mean, interval: null };
  const binomial = mean * (1 - mean);
  const size = binomial > 0 ? Math.min(draws, (binomial * tasks * (tasks - 1)) / squares) : tasks;
  const pull = t ** 2 / size;
  const centre = (mean + pull / 2) / (1 + pull);
  const half = Math.sqrt(pull * binomial + pull ** 2 / 4) / (1 + pull);
  return { value: mean, interval: { low: mean > 0 ? centre - half : 0, high: mean < 1 ? centre + half : 1 } };
}

/** pass^k with its interval, for k from 1 to the fewest trials that any scored task has, or to `maxK`. */
export function estimatePassHatK(tallies: readonly Tally[], maxK = Number.POSITIVE_INFINITY): ScoreEstimate[] {
  const scored = tallies.filter((tally) => tally.trials > 0);
  if (scored.length === 0) return [];
  const t = scored.length > 1 ? tQuantile(UPPER_TAIL, scored.length) : Number.NaN;
  const allTrials = sum(scored.map((tally) => tally.trials));
  return allPassByK(scored, maxK).map((chances, at) => clusteredEstimate(chances, allTrials / (at + 1), t));
}

/** One minus a score. */
export function complement({ value, interval }: ScoreEstimate): ScoreEstimate {
  return { value: 1 - value, interval: interval && { low: 1 - interval.high, high: 1 - interval.low } };
}

/** pass@k, the chance that at least one of k trials passes: the complement of all k failing. */
export function estimatePassAtK(tallies: readonly Tally[]): ScoreEstimate[] {
  const failures = tallies.map(({ passed, trials }) => ({ passed: trials - passed, trials }));
  return estimatePassHatK(failures).map(complement);
}
