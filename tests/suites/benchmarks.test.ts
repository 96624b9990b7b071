import { describe, expect, test } from "vitest";
import type { Benchmark } from "../../src/api/benchmarks.ts";
import { planBenchmark } from "../../src/suites/benchmark-plan.ts";
import { type CellTrials, scoreBenchmark } from "../../src/suites/benchmark-score.ts";
import { expandSuite } from "../../src/suites/expand.ts";

type Settings = Record<string, unknown>;

const TASKS = { small: ["b"], large: ["c", "a", "d"] };

const benchmark: Benchmark = {
  name: "text",
  benchmark_version: "text-v1",
  revision: "r",
  mode: "text",
  cells: ["en", "es"].flatMap((language) =>
    Object.entries(TASKS).map(([domain, ids]) => {
      const task_ids = ids.map((id) => `${language}:${id}`);
      return {
        language,
        domain,
        canonical_task_ids: ids,
        task_ids,
        binding_revision: "p",
        release: "2.0.0",
        missing: null,
      };
    }),
  ),
  fixed: {},
  defaults: { user_llm: "usual", user_llm_args: { reasoning_effort: "low" } },
  allows_samples: true,
  unofficial: [],
};

const requests = async (slice: object, settings: Settings) =>
  expandSuite((await planBenchmark(benchmark, slice, settings)).suite).cells.map((cell) => cell.request);

describe("a plan", () => {
  test("samples canonical tasks in the subset's order, under each language's ids", async () => {
    const [english, spanish] = await requests({ domains: ["large"] }, { num_tasks: 2 });
    expect(english).toMatchObject({ release: "2.0.0", task_ids: ["en:c", "en:a"], user_llm: "usual" });
    expect(spanish).toMatchObject({ language: "es", task_ids: ["es:c", "es:a"] });
  });

  test("keeps the usual user's arguments from another user, and that user from a built-in agent", async () => {
    expect((await requests({}, { user_llm: "other" }))[0]?.user_llm_args).toBeUndefined();
    expect((await requests({}, { agent_llm: "builtin/idle" }))[0]?.user_llm).toBeUndefined();
  });

  test("has the same name with another key or budget, and not with other arguments", async () => {
    const name = async (settings: Settings) => (await planBenchmark(benchmark, {}, settings)).suite.name;
    const usual = await name({ agent_llm_args: { api_key: "one" } });
    expect(await name({ agent_llm_args: { api_key: "two" }, max_cost: 5, max_concurrency: 4 })).toBe(usual);
    expect(await name({ agent_llm_args: { api_key: "one", max_tokens: 9 } })).not.toBe(usual);
  });

  test("has the names that saved folders hold", async () => {
    const name = async (slice: object, settings: Settings) =>
      (await planBenchmark(benchmark, slice, settings)).suite.name;
    const controls = { max_retries: 3, verbose_logs: true, max_concurrency: 4, seed: null };
    const model = { agent_llm: "m", agent_llm_args: { api_key: "k", temperature: 0.5 }, num_trials: 2, ...controls };
    expect(await name({ languages: ["es"] }, model)).toBe("text-d3fe2b0ef289");
    expect(await name({}, { agent: null, agent_protocol: "pull", agent_llm: "custom/a.mjs" })).toBe(
      "text-ffb1e4dc6f86",
    );
  });

  test("leaves out the tasks of other parts, and is scored with them", async () => {
    const other_parts = [{ tasks: { "en-large": ["a"], "es-small": ["b"] }, job: "job_1" }];
    const { plan, suite, scope } = await planBenchmark(benchmark, { languages: ["en"], other_parts }, {});
    expect(suite.cells.map((cell) => cell.task_ids)).toEqual([["en:b"], ["en:c", "en:d"]]);
    expect(plan.parts.map((part) => part.suite === suite.name)).toEqual([false, true]);
    expect([scope.jobs, scope.cells.map((cell) => cell.requested_trials)]).toEqual([["job_1"], [1, 3, 1, 0]]);
  });

  test("divides the limits among the cells", async () => {
    const [cell] = await requests({}, { max_concurrency: 10, provider_limit: "openai=8" });
    expect(cell).toMatchObject({ max_concurrency: 3, provider_limit: { openai: 2 } });
  });

  test.for([
    [{ languages: ["fr"] }, {}, 'no language "fr"'],
    [{}, { task_ids: ["a"] }, "exactly one --domain"],
    [{ domains: ["large"] }, { task_ids: ["es:a"] }, "not among its tasks"],
    [{}, { num_tasks: 2 }, "at most 1 for small"],
    [{}, { num_trails: 2 }, "num_trials"],
    [{ other_parts: [{ tasks: { "en-small": ["b"] } }, { tasks: { "en-small": ["b"] } }] }, {}, "the same task"],
    [{}, { audio_native: true }, "Leave out --audio-native"],
    [{}, { localize_db: false }, "Leave out --no-localize-db"],
    [{}, { task_split_name: "test" }, "Leave out --task-split-name"],
  ] as [object, Settings, string][])("refuses %j with %j", async ([slice, settings, message]) => {
    await expect(planBenchmark(benchmark, slice, settings)).rejects.toThrow(message);
  });
});

describe("a score", () => {
  const run = { settings: { user_llm: "usual" }, pins: { judged_checks: "run", unresolved_phrases: [] } };
  /** Each task's trials: a reward, `e` for an infrastructure error, `x` for an unexpected one, or `u` for unscored. */
  async function scored(cells: Record<string, string[]>, slice = {}) {
    const played = Object.entries(cells).map(([name, tasks]) => {
      const trials = tasks.flatMap((marks, task) =>
        [...marks].map((mark) => ({
          task_id: String(task),
          reward: /\d/.test(mark) ? Number(mark) : mark === "x" ? 0 : null,
          termination_reason: { e: "infrastructure_error", x: "unexpected_error" }[mark] ?? "user_stop",
        })),
      );
      return [name, { runs: [run], trials } as unknown as CellTrials] as const;
    });
    return scoreBenchmark((await planBenchmark(benchmark, slice, { num_trials: 2 })).scope, new Map(played));
  }

  const english = { "en-small": ["11"], "en-large": ["1e", "00", "ee"] };
  const all = { ...english, "es-small": ["10"], "es-large": ["00", "00", "00"] };

  test("is the mean of cells, of tasks, of scored trials, with errors left out", async () => {
    const { official_score, summary } = await scored(all);
    expect(official_score).toBe(0.5);
    expect(summary).toMatchObject({ expected_trials: 16, scored_trials: 13, error_trials: 3, complete: true });
    expect([summary.by_language.en?.score, summary.by_domain.large?.score]).toEqual([0.75, 0.25]);
  });

  test.for([
    [["1"], { missing_trials: 1 }],
    [["1u"], { unscored_trials: 1 }],
    [["ee"], { error_trials: 2, observed_score: null }],
  ] as const)("is withheld when a cell has %j", async ([tasks, counts]) => {
    const { official_score, summary } = await scored({ ...all, "es-small": [...tasks] });
    expect(official_score).toBeNull();
    expect(summary.cells[2]).toMatchObject({ ...counts, complete: false, score: null });
    expect(summary.by_language.en?.score).toBe(0.75);
  });

  test("counts an unexpected error as the harness's, though it has a reward", async () => {
    const { summary } = await scored({ ...all, "es-small": ["1x"] });
    expect(summary.cells[2]).toMatchObject({ scored_trials: 1, error_trials: 1, score: 1 });
  });

  test("has no fingerprint before any trial has ended", async () => {
    expect((await scored({})).summary.condition_fingerprint).toBeNull();
    expect((await scored(all)).summary.condition_fingerprint).toMatch(/^[0-9a-f]{64}$/);
  });

  test("has each language's gap to English, over the tasks that both have a score for", async () => {
    const [, spanish] = (await scored(all)).languages?.rows ?? [];
    expect(spanish?.scores[1]?.paired).toMatchObject({ value: -0.5, tasks: 2, unshared_tasks: 1 });
  });

  test("of a slice is not official", async () => {
    const { official_score, summary, requested } = await scored(english, { languages: ["en"] });
    expect([official_score, summary.score, summary.missing_trials, requested.score]).toEqual([null, null, 8, 0.75]);
  });
});
