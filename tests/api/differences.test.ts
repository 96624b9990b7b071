import { expect, test } from "vitest";
import { differenceNotes, unionByRole } from "../../src/api/differences.ts";
import { submissionOf } from "../../src/cli/submit/describe.ts";
import { runWith } from "../support/scored-runs.ts";

function submission(pins: object) {
  const info = {
    num_trials: 1,
    agent_info: { implementation: "llm_agent", llm: "agent-1", llm_args: { reasoning_effort: "high" } },
    user_info: { implementation: "user_simulator", llm: "gpt-5.2" },
    tau_edge: runWith({ pins }),
  };
  return submissionOf([{ domain: "retail", info, trials: [] }], { organization: "Example" }, true);
}

test("a submission lists every adaptation and each noticeable departure, and stays standard", () => {
  const { submission_type, reasoning_effort, methodology } = submission({
    adaptations: { agent: ["rename:max_tokens"] },
    departures: { agent: ["reasoning_returned", "streamed"], user: ["reasoning_returned"] },
  });
  expect([submission_type, reasoning_effort]).toEqual(["standard", "high"]);
  expect(methodology.verification.details.match(/\[.*?\]/g)).toEqual(["[rename:max_tokens]", "[reasoning_returned]"]);
  expect(methodology.verification.details).toMatch(/^In retail, .*; agent, user: /);
});

test("a submission claims no reasoning effort that was dropped", () => {
  expect(submission({ adaptations: { agent: ["drop:reasoning_effort"] } }).reasoning_effort).toBeUndefined();
  expect(submission({ departures: { agent: ["effort_dropped"] } }).reasoning_effort).toBeUndefined();
});

test("a name from a file cannot bring markup, a link or a mention into a comment", () => {
  const [note] = differenceNotes({ adaptations: { agent: ["drop:@all <b> www.x.test\n"], "# title": ["later"] } });
  expect(note).toContain("drop:?all??b??www?x?test?");
  expect(note).not.toMatch(/[@<#\n]/);
});

test("a file's departures cannot make a run's pins too large to store", () => {
  const names = Array.from({ length: 5000 }, (_, at) => String(at).padEnd(1000, "x"));
  const roles = Object.fromEntries(names.map((name) => [name, ["streamed"]]));
  expect(JSON.stringify(unionByRole({ ...roles, agent: names })).length).toBeLessThan(10_000);
});
