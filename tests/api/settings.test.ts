import { Command } from "commander";
import { describe, expect, test } from "vitest";
import { Controls, RunRequest, RunSettings } from "../../src/api/runs.ts";
import { flagOf, SETTINGS, settingsExcept, settingsWhere } from "../../src/api/settings/table.ts";
import { defaultControls, requestFields, splitRequest, withDefaults } from "../../src/api/settings/values.ts";
import { runOptions } from "../../src/cli/flags/run.ts";
import { RELEASE_FILE, rulesOf } from "../../src/core/rules.ts";
import { confounders, pinDifferences, scoredFields } from "../../src/suites/comparability.ts";
import { boardsOf } from "../../src/worker/scores/boards.ts";
import { runWith } from "../support/scored-runs.ts";

const JUDGE = { model: "a-judge", model_args: {} };
const { settings: CALL } = withDefaults({ domain: "retail", audio_native: true });
const call = (settings = {}, pins = {}) => runWith({ settings: { ...CALL, ...settings }, pins });
const effects = (run, baseline) => [...new Set(pinDifferences(run, baseline, true).map(({ effect }) => effect))];

/** A change of one setting to a value other than `CALL`'s. */
function changeOf(name: string) {
  const now = CALL[name];
  const special = {
    user: { user: "dummy_user" },
    communicate_scorer: { communicate_scorer: "semantic", communicate_judge: JUDGE },
    communicate_judge: { communicate_judge: JUDGE },
    language_pack: { language_pack: { language: "xx", personas: {} } },
  };
  const byType = { number: now + 1, boolean: !now, object: { temperature: 1 } };
  return special[name] ?? { [name]: now === null ? "other" : (byType[typeof now] ?? "other") };
}

const stored = settingsExcept({ stored: "never" });
const ofBenchmark = stored.filter((name) => SETTINGS[name].defines === "benchmark");

describe("a setting's class", () => {
  test("is `benchmark` for whatever decides how a conversation goes or is graded, but for the agent", () => {
    const limits = ["max_steps", "max_errors", "timeout", "enforce_communication_protocol", "max_steps_seconds"];
    const caller = ["hallucination_retries", "hallucination_llm", "listener_llm", "speech_model", "tick_duration"];
    expect(ofBenchmark).toEqual(expect.arrayContaining([...limits, ...caller, "original_tasks", "task_seed"]));
  });

  test.each(ofBenchmark)("makes runs with another %s incomparable, and ranks them apart", (name) => {
    const runs = [call(changeOf(name)), call()];
    expect(effects(...runs)).toContain("incomparable");
    const scored = runs.map((run) => ({ run, score: { value: 1, interval: null } }));
    expect(boardsOf(scored, [], "pass_1")).toHaveLength(2);
  });

  test.each(stored.filter((name) => !ofBenchmark.includes(name)))("lists another %s, with no effect", (name) => {
    expect(effects(call(changeOf(name)), call())).toEqual(["none"]);
  });

  test("leaves the verdict open where a file from another program does not record it", () => {
    const file = call({ listener_llm: undefined }, { imported: { git_commit: "a2c02472" } });
    expect(effects(file, file)).toEqual([]);
    expect(pinDifferences(file, call(), true)).toContainEqual({
      pin: "listener_llm",
      run: null,
      baseline: CALL.listener_llm,
      effect: "inconclusive",
    });
    expect(effects(file, call())).not.toContain("incomparable");
  });
});

describe("an experiment", () => {
  const pinsOf = (varied, settings, pins = {}) =>
    confounders(runWith({ settings, pins }), runWith(), varied).map(({ pin }) => pin);

  test("on the agent's mode allows no other simulator, agent or pack", () => {
    expect(pinsOf("mode", { agent: "llm_agent_solo", user: "dummy_user", user_llm: "unused", seed: 1 })).toEqual([]);
    expect(pinsOf("mode", { agent: "llm_agent_gt", user_llm: "other" })).toEqual(["simulator"]);
    expect(pinsOf("mode", { agent_llm: "other" }, { pack: "other" })).toEqual(["agent_llm", "pack"]);
  });

  test("on the language allows another pack, but not another release", () => {
    expect(pinsOf("language", { language: "es", localize_db: true }, { pack: "other", official: false })).toEqual([]);
    expect(pinsOf("language", { language: "es", max_steps: 5 }, { release: "2.0" })).toEqual(["max_steps", "release"]);
  });
});

describe("defaults", () => {
  test.each([{}, { audio_native: true }, { agent_url: "https://agent.example/path" }])(
    "of %j are valid, and a request made from them gives them again",
    (fields) => {
      const { settings } = withDefaults({ domain: "retail", ...fields });
      const controls = Controls.parse(defaultControls(settings.max_concurrency));
      expect(RunSettings.parse(settings)).toEqual(settings);
      const request = RunRequest.parse({ ...requestFields({ settings, controls }), ...fields });
      expect(withDefaults(request).settings).toEqual(settings);
    },
  );

  test("give the release's arguments to the release's judge alone", () => {
    const rules = rulesOf({ [RELEASE_FILE]: "{}" });
    const argsOf = (judge_llm) => withDefaults({ domain: "retail", judge_llm }, rules).settings.judge_llm_args;
    expect([undefined, rules.judge.model, "other"].map(argsOf)).toEqual([
      { reasoning_effort: "low" },
      { reasoning_effort: "low" },
      { temperature: 0 },
    ]);
  });
});

test("no secret of any setting is in a run's settings or in a benchmark's fingerprint", () => {
  const request = {
    domain: "retail",
    ...Object.fromEntries(settingsWhere({ secret: "arguments" }).map((name) => [name, { api_key: "s3cret" }])),
    communicate_judge: { model: "a-judge", model_args: { api_key: "s3cret" } },
    agent_url: "https://agent.example/s3cret",
    agent_headers: { "X-Team": "s3cret" },
    agent_secret: "s3cret",
  };
  const { open, secrets } = splitRequest(request);
  expect(JSON.stringify([open, withDefaults(request).settings, scoredFields(request)])).not.toContain("s3cret");
  expect(JSON.stringify(secrets).match(/s3cret/g)).toHaveLength(Object.keys(request).length - 1);
});

test("`run` has a flag for each field of a request", () => {
  const flags = runOptions(new Command()).options.map(({ long }) => long);
  expect(Object.keys(RunRequest.shape).filter((name) => !flags.includes(flagOf(name)))).toEqual(["language_pack"]);
});
