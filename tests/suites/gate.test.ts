import { expect, test } from "vitest";
import { judgeCell, judgeCost } from "../../src/suites/gate.ts";
import { junitOf, summaryOf } from "../../src/suites/reports.ts";

/** Each task's trials as letters: passed, failed or unscored. */
const records = (trials: Record<string, string>) =>
  Object.entries(trials).map(([task_id, letters]) => {
    const [passed, failed, unscored] = ["p", "f", "u"].map((letter) => letters.split(letter).length - 1);
    return { task_id, passed, trials: passed + failed, unscored, cause: failed > 0 ? `cause of ${task_id}` : null };
  });

function judge(gate: object, trials: Record<string, string>, baseline: unknown = "first") {
  const all = Object.values(trials).join("");
  const progress = { total: all.length, finished: all.length, unscored: all.split("u").length - 1 };
  const run = {
    status: "completed",
    message: null,
    progress,
    pins: {},
    settings: { num_trials: Object.values(trials)[0].length },
  };
  return judgeCell(gate, { run, tasks: records(trials), baseline });
}

const against = (verdict: string, trials: Record<string, string>) => ({
  comparison: { verdict, summary: verdict, baseline: { id: "run_1", score: null }, difference: null },
  tasks: records(trials),
});

test.each([
  [{ min_pass: 0.75 }, { a: "pp", b: "pf" }, "passed"],
  [{ min_pass: 0.75, k: 2 }, { a: "pp", b: "pf" }, "failed"],
  [{ min_pass: 0.4 }, { a: "pfffffffff", b: "pppppppfff" }, "passed"],
  [{ min_pass: 1, flaky: ["b"] }, { a: "pp", b: "ff" }, "passed"],
  [{ must_pass: ["a"] }, { a: "pp", b: "ff" }, "passed"],
  [{ must_pass: ["b"], min_pass: 0 }, { a: "pp", b: "pf" }, "failed"],
  [{}, { a: "pp", b: "pu" }, "inconclusive"],
  [{ min_pass: 0, flaky: ["b"] }, { a: "pp", b: "pu" }, "inconclusive"],
  [{ min_pass: 0.75 }, { a: "pp", b: "fu" }, "inconclusive"],
  [{ min_pass: 0.8 }, { a: "pp", b: "fu" }, "failed"],
  [{ must_pass: ["a"] }, { a: "fu" }, "failed"],
])("the gate %j on %j is %s", (gate, trials, verdict) => {
  expect(judge(gate, trials).verdict).toBe(verdict);
});

test.each([
  ["first", "passed"],
  ["missing", "inconclusive"],
  [against("no_clear_change", {}), "passed"],
  [against("regressed", {}), "failed"],
  [against("incomparable", {}), "inconclusive"],
  [against("inconclusive", {}), "inconclusive"],
])("no_regression %#", (baseline, verdict) => {
  expect(judge({ no_regression: true }, { a: "p" }, baseline).verdict).toBe(verdict);
});

test("a drop does not pass in a suite that is too small to detect any", () => {
  const verdicts = [-1, 0].map((value) => {
    const { comparison, tasks } = against("no_clear_change", {});
    const baseline = { comparison: { ...comparison, detectable_drop: null, difference: { value } }, tasks };
    return judge({ no_regression: true }, { a: "f" }, baseline).verdict;
  });
  expect(verdicts).toEqual(["inconclusive", "passed"]);
});

test("an unknown cost does not pass a cap", () => {
  const verdicts = [1, 1.01, null].map((cost) => judgeCost(cost, 1, false).verdict);
  expect(verdicts).toEqual(["passed", "failed", "inconclusive"]);
});

test("newly failing tasks come worst first, and flaky ones are shown apart", () => {
  const baseline = against("no_clear_change", { slipped: "pp", broke: "pp", always: "ff", shaky: "pp" });
  const result = judge({ flaky: ["shaky"] }, { slipped: "pf", broke: "ff", always: "ff", shaky: "ff" }, baseline);
  expect(result.failing.map(({ cause }) => cause)).toEqual(["cause of broke", "cause of slipped"]);
  expect(result.flaky).toMatchObject([{ task_id: "shaky", passed: 0, baseline: { passed: 2 } }]);
  expect(result.score?.value).toBeCloseTo(1 / 6);
});

const jobOf = (trials: Record<string, string>, cells = 1) => ({
  id: "job_1",
  suite: "s",
  status: "completed",
  verdict: "failed",
  source: {},
  cost: 0,
  checks: [],
  cells: Array.from({ length: cells }, (_, n) => ({ name: `c${n}`, result: judge({ min_pass: 1 }, trials) })),
});

test("a task's name stays text in a comment and in JUnit", () => {
  const trials = { "`@all` | <b>\n# x": "f", shaky: "f" };
  expect(summaryOf(jobOf(trials))).toContain("| `'@all' \\| <b> # x` | 0 of 1 |");
  const xml = junitOf(jobOf(trials), [{ tasks: records(trials), flaky: ["shaky"] }]);
  expect(xml).not.toContain("<b>");
  expect(xml).toContain('<testsuite name="s.c0" tests="4" failures="2" errors="0" skipped="1">');
});

test("the largest job's summary fits in a comment", () => {
  const trials = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`${"t".repeat(200)}${n}`, "f"]));
  const summary = summaryOf(jobOf(trials, 100));
  expect(summary.length).toBeLessThan(65_000);
  expect(summary).toContain("`c99`");
  expect(summary).toContain("too long to show");
});
