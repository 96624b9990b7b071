import { expect, test } from "vitest";
import { readPublicEntries } from "../../../src/cli/import/public-entries.ts";
import { memorySource } from "../../../src/packs/source.ts";
import { boardsOf } from "../../../src/worker/scores/boards.ts";
import { runWith } from "../../support/scored-runs.ts";

const FOLDER = "web/leaderboard/public/submissions";

const submission = (model_name: string, pass_1: number, user_simulator = "gpt-5.2", tau2_bench_version = "1.0.1") => ({
  model_name,
  model_organization: "Example",
  submitting_organization: "Example",
  submission_date: "2026-01-02",
  contact_info: {},
  results: { retail: { pass_1, cost: pass_1 / 100 }, airline: null },
  methodology: { user_simulator, tau2_bench_version },
});

const { entries, faults } = await readPublicEntries(
  memorySource({
    [`${FOLDER}/manifest.json`]: { submissions: ["a", "b", "c", "d", "broken"], legacy_submissions: ["old"] },
    [`${FOLDER}/a/submission.json`]: `\ufeff${JSON.stringify(submission("high", 80), null, 2).replaceAll("\n", "\r\n")}`,
    [`${FOLDER}/b/submission.json`]: submission("low", 50),
    [`${FOLDER}/c/submission.json`]: submission("other-simulator", 90, "gpt-4.1"),
    [`${FOLDER}/d/submission.json`]: submission("other-release", 90, "gpt-5.2", "2.0.0"),
    [`${FOLDER}/old/submission.json`]: submission("legacy", 99),
    [`${FOLDER}/broken/submission.json`]: submission("broken", 101),
  }),
);

const scored = (value: number, change = {}) => ({ run: runWith(change), score: { value, interval: null } });
const rankings = (runs, metric = "pass_1") =>
  boardsOf(runs, entries, metric).map((board) => board.entries.map(({ rank, model }) => `${rank} ${model}`));

test("a faulty public entry is named and left out", () => {
  expect(entries.map(({ id }) => id)).toEqual(["a", "b", "c", "d"]);
  expect(faults).toEqual([expect.stringContaining("broken/submission.json: results.retail.pass_1")]);
});

test("a run is ranked only beside entries with its release and simulator, and ties share a rank", () => {
  expect(rankings([scored(0.5)])).toEqual([
    ["1 high", "2 agent-1", "2 low"],
    ["1 other-simulator"],
    ["1 other-release"],
  ]);
});

test("a run without the judge stands apart", () => {
  expect(rankings([scored(0.9, { pins: { judged_checks: "not_run" } })]).slice(0, 2)).toEqual([
    ["1 agent-1"],
    ["1 high", "2 low"],
  ]);
});

test("the cheapest comes first", () => {
  expect(rankings([], "cost")[0]).toEqual(["1 low", "2 high"]);
});
