import type { Comparison, PinDifference } from "../../api/comparison.ts";
import type { Run } from "../../api/runs.ts";
import { type PairedDifference, POWER, pairedDifference } from "../../core/statistics/paired.ts";
import { allPass, estimatePassHatK, type Tally } from "../../core/statistics/pass-k.ts";
import { retentionOf, retentionText } from "./ability-kept.ts";
import { counted, points } from "./words.ts";

/** A run, with how each of its tasks went. */
export interface Contestant {
  run: Pick<Run, "id" | "status" | "settings" | "progress">;
  tallies: ReadonlyMap<string, Tally>;
}

/** How two runs differ, apart from their results. */
export interface Discrepancies {
  pins: PinDifference[];
  editedTasks: string[];
}

const HEADINGS = { regressed: "Regressed", improved: "Improved", no_clear_change: "No clear change" };
const TASKS_NAMED = 5;
const wordsOf = (pin: string): string => pin.replaceAll("_", " ");

function obstacles({ pins, editedTasks }: Discrepancies, shared: number): string[] {
  const reasons = pins
    .filter(({ effect }) => effect === "incomparable")
    .map(({ pin, run, baseline }) => `The runs differ in ${wordsOf(pin)}: ${run} against the baseline's ${baseline}.`);
  if (editedTasks.length > 0) {
    const named = editedTasks.slice(0, TASKS_NAMED).join(", ") + (editedTasks.length > TASKS_NAMED ? " …" : "");
    reasons.push(`The content of ${counted(editedTasks.length, "shared task")} changed: ${named}.`);
  }
  if (shared === 0) reasons.push("The runs share no task.");
  return reasons;
}

function gapsIn(role: string, { status, progress: { finished, total, unscored } }: Contestant["run"]): string[] {
  const state = status === "completed" ? "has" : `has the status ${status}, with`;
  return [
    ...(status !== "completed" || finished < total ? [`The ${role} ${state} ${finished} of ${total} trials.`] : []),
    ...(unscored > 0 ? [`The ${role} has ${counted(unscored, "unscored trial")}.`] : []),
  ];
}

function finding({ value, interval, detectableDrop }: PairedDifference, k: number, tasks: number): string {
  const range = interval ? ` (95% interval ${points(interval.low, true)} to ${points(interval.high, true)})` : "";
  const reach =
    detectableDrop === null
      ? "These runs are too small to detect a drop."
      : `Runs like these catch a drop of ${points(detectableDrop)} points ${POWER * 100}% of the time.`;
  return `pass^${k} differs by ${points(value, true)} points${range} on ${counted(tasks, "paired task")}. ${reach}`;
}

/** Pairs two runs by task, and says whether the first is better or worse. */
export function judgeRuns(
  run: Contestant,
  baseline: Contestant,
  discrepancies: Discrepancies,
  k: number,
): Omit<Comparison, "notes"> {
  const shared = [...run.tallies].flatMap(([task_id, { passed, trials }]) => {
    const other = baseline.tallies.get(task_id);
    return other
      ? [{ task_id, run: { passed, trials }, baseline: { passed: other.passed, trials: other.trials } }]
      : [];
  });
  const pairs = shared
    .filter((pair) => pair.run.trials >= k && pair.baseline.trials >= k)
    .map((pair) => ({ ...pair, difference: allPass(pair.run, k) - allPass(pair.baseline, k) }));
  const side = (name: "run" | "baseline", { run: { id, settings, progress }, tallies }: Contestant) => ({
    id,
    agent_llm: settings.agent_llm,
    score:
      estimatePassHatK(
        pairs.map((pair) => pair[name]),
        k,
      )[k - 1] ?? null,
    unscored: progress.unscored,
    unpaired_tasks: tallies.size - pairs.length,
  });
  const facts = {
    k,
    run: side("run", run),
    baseline: side("baseline", baseline),
    paired_tasks: pairs.length,
    difference: null,
    detectable_drop: null,
    changed_tasks: [],
    edited_tasks: discrepancies.editedTasks,
    differing_pins: discrepancies.pins,
  };

  const reasons = obstacles(discrepancies, shared.length);
  const [ours, theirs] = [facts.run.score?.value, facts.baseline.score?.value];
  const isVoice = Boolean(run.run.settings.audio_native);
  const acrossModes = isVoice !== Boolean(baseline.run.settings.audio_native) && discrepancies.editedTasks.length === 0;
  if (acrossModes && ours !== undefined && theirs !== undefined) {
    const differences = pairs.map(({ difference }) => (isVoice ? difference : -difference));
    const retention = isVoice ? retentionOf(ours, theirs, differences) : retentionOf(theirs, ours, differences);
    const cautions = [
      ...obstacles(
        { pins: discrepancies.pins.filter(({ pin }) => pin !== "audio_native"), editedTasks: [] },
        shared.length,
      ),
      ...gapsIn("run", run.run),
      ...gapsIn("baseline", baseline.run),
    ];
    const summary = [
      "Incomparable: voice and text are two benchmarks.",
      ...cautions,
      retentionText(retention, k, pairs.length),
    ];
    return { verdict: "incomparable", summary: summary.join(" "), reasons, ...facts, retention };
  }
  if (reasons.length > 0)
    return { verdict: "incomparable", summary: `Incomparable. ${reasons.join(" ")}`, reasons, ...facts };

  const doubts = [
    ...gapsIn("run", run.run),
    ...gapsIn("baseline", baseline.run),
    ...discrepancies.pins
      .filter(({ effect }) => effect === "inconclusive")
      .map((pin) => `The ${pin.run === null ? "run" : "baseline"}'s ${wordsOf(pin.pin)} is unknown.`),
    ...(pairs.length < 2 ? [`Fewer than two tasks have ${counted(k, "scored trial")} in both runs.`] : []),
  ];
  const paired = pairs.length > 0 ? pairedDifference(pairs.map((pair) => pair.difference)) : undefined;
  const direction = doubts.length === 0 ? paired?.direction : undefined;
  const heading = direction ? `${HEADINGS[direction]}:` : "Inconclusive.";
  return {
    verdict: direction ?? "inconclusive",
    summary: [heading, ...doubts, ...(paired ? [finding(paired, k, pairs.length)] : [])].join(" "),
    reasons: doubts,
    ...facts,
    difference: paired ? { value: paired.value, interval: paired.interval } : null,
    detectable_drop: paired?.detectableDrop ?? null,
    changed_tasks: pairs
      .filter((pair) => Math.abs(pair.difference) > 1e-12)
      .sort((a, b) => a.difference - b.difference),
  };
}
