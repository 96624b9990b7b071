import { afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { args, REQUEST, standIn } from "./stand-in.ts";
import { ask, settled } from "./support.ts";

const play = async (request: object) => settled((await ask("/v1/runs", request)).id);
const compare = (run, baseline) => ask(`/v1/runs/${run.id}/compare/${baseline.id}`);

const files = {};

interface Edits {
  from?: "judged" | "unjudged";
  revision?: number;
  pins?: object;
  settings?: object;
  agent?: object;
  ending?: [reason: string, detail: string];
  info?: object;
  breakdown?: object;
}

/** A run as a release with that revision would have stored it, by default on a provider's own address. */
async function stored({ from = "unjudged", revision, pins, settings, agent, ending, info, breakdown }: Edits = {}) {
  const file = structuredClone(files[from]);
  const { agent_info, user_info, tau_edge } = file.info;
  for (const role of [agent_info, user_info]) role.llm_args = { temperature: 0 };
  Object.assign(agent_info, agent);
  Object.assign(tau_edge.pins, { scoring_revision: revision }, pins);
  Object.assign(tau_edge.settings, settings);
  const [first] = file.simulations;
  Object.assign(first.info, info);
  Object.assign(first.reward_info.reward_breakdown, breakdown);
  if (ending) {
    [first.termination_reason, first.info.detail] = ending;
    first.reward_info = ending[0] === "infrastructure_error" ? null : { reward: 0 };
  }
  return ask("/v1/runs/import", file);
}

beforeAll(async () => {
  standIn();
  for (const [name, judge_llm] of [
    ["judged", REQUEST.judge_llm],
    ["unjudged", "none"],
  ]) {
    const { id } = await play({ ...REQUEST, judge_llm, num_trials: 2 });
    files[name] = await ask(`/v1/runs/${id}/results`);
  }
});
afterEach(() => void vi.restoreAllMocks());

const EMPTY = ["agent_error", "The agent sent neither text nor a tool call."];
const SEMANTIC = { settings: { communicate_judge: { model: "judge", model_args: {} } }, breakdown: { COMMUNICATE: 1 } };
const TOO_LARGE = "agent: 400 'max_tokens' is too large: 9000. This model's maximum context length is 8192 tokens";

describe("a comparison across revisions", () => {
  test.for<[string, Edits, Edits, RegExp]>([
    ["an empty reply that ended a trial", { ending: EMPTY }, {}, /empty reply/],
    ["an empty reply that was asked again", {}, { info: { empty_replies: 1 } }, /empty reply/],
    ["a fault inside a 200", {}, { ending: ["infrastructure_error", "agent: The reply ended with abort"] }, /200/],
    ["a dropped effort", { pins: { adaptations: { agent: ["drop:reasoning_effort"] } } }, {}, /reasoning setting/],
    ["max_tokens taken for an overflow", { ending: ["context_window_exceeded", TOO_LARGE] }, {}, /overflow/],
    ["an unscored overflow", { ending: ["infrastructure_error", "400 Prompt exceeds max length"] }, {}, /overflow/],
    ["a scored overflow", {}, { ending: ["context_window_exceeded", "400 Range of input length"] }, /overflow/],
    ["a judge's ruling", { from: "judged" }, { from: "judged" }, /last JSON object/],
    ["a semantic judge's ruling", SEMANTIC, SEMANTIC, /last JSON object/],
    ["a server of one's own", { agent: { llm_args: { api_base: "http://models.test/v1" } } }, {}, /not streamed/],
    ["an agent of one's own", { settings: { agent_protocol: "http" } }, {}, /own agent/],
    ["Gemini", { agent: { llm: "gemini/gemini-2.5-pro" } }, {}, /Gemini/],
    ["Ollama", { agent: { llm: "ollama_chat/qwen3" } }, {}, /Ollama/],
    ["Responses", { agent: { llm: "openai/responses/gpt-5" } }, {}, /Responses/],
  ])("names the one rule for %s", async ([, before, after, rule]) => {
    const [run, baseline] = [await stored({ ...after, revision: 2 }), await stored(before)];
    const { notes, summary, differing_pins } = await compare(run, baseline);
    const [, changes = ""] =
      /^The run was \w+ under scoring revision 2 and the baseline under 1, .*?: (.*)/.exec(notes[0]) ?? [];
    expect(changes.split("; ")).toEqual([expect.stringMatching(rule)]);
    expect(summary).toContain(notes[0]);
    expect(differing_pins).toContainEqual({
      pin: expect.stringMatching(/_revision$/),
      run: "2",
      baseline: "1",
      effect: "none",
    });
    expect((await compare(baseline, run)).notes[0]).toMatch(/revision 1 and the baseline under 2/);
  });

  test.for<[string, Edits, Edits]>([
    ["nothing that changed happened", {}, { revision: 2 }],
    ["an ordinary overflow", { ending: ["context_window_exceeded", "400 maximum context length"] }, { revision: 2 }],
    ["only the newer run has a server of its own", {}, { revision: 2, agent: { llm_args: { api_base: "http://x" } } }],
    [
      "the newer run's model has no effort",
      {},
      { revision: 2, pins: { adaptations: { agent: ["drop:reasoning_effort"] } } },
    ],
    ["a built-in agent was silent", { agent: { llm: "builtin/idle" }, ending: EMPTY }, { revision: 2 }],
    ["both have one revision", { ending: EMPTY }, {}],
  ])("is quiet if %s", async ([, before, after]) => {
    const { verdict, ...rest } = await compare(await stored(after), await stored(before));
    expect(verdict).toBe("inconclusive");
    expect(JSON.stringify(rest)).not.toContain("revision");
  });

  test("owns up to a revision that is later than its own", async () => {
    const { notes } = await compare(await stored({ revision: 99 }), await stored({ revision: 2 }));
    expect(notes).toEqual([expect.stringMatching(/revision 99 .* does not know/)]);
  });
});

test("another program's file has no revision, also once it is regraded", async () => {
  const file = structuredClone(files.judged);
  Object.assign(file.info, { git_commit: "a2c02472", tau_edge: undefined });
  const foreign = await ask("/v1/runs/import", file);
  const regraded = await ask(`/v1/runs/${foreign.id}/regrade`, {});
  expect([foreign.pins.scoring_revision, regraded.pins.scoring_revision]).toEqual([null, null]);
  expect((await compare(await stored({ from: "judged", revision: 2 }), regraded)).notes).toEqual([]);
});

test("a regrade takes the present revision only for a judge that it asks again", async () => {
  const pins = { adaptations: { agent: ["rename:max_tokens"], judge: ["drop:temperature"] } };
  const old = await stored({ from: "judged", pins, info: { departures: { judge: ["prompt_cached"] } } });
  const withEmptyReply = await stored({ from: "judged", revision: 2, info: { empty_replies: 1 } });
  const stages = async (run) => (await compare(withEmptyReply, run)).summary.match(/(?<=The run was )\w+/g);

  const replayed = await ask(`/v1/runs/${old.id}/regrade`, {});
  expect(replayed.pins).toMatchObject({ ...pins, departures: { judge: ["prompt_cached"] } });
  expect(await stages(replayed)).toEqual(["played", "judged"]);

  standIn();
  const { id } = await ask(`/v1/runs/${old.id}/regrade`, {
    judge_llm: "openai/judge",
    judge_llm_args: { ...args(), stream: true },
  });
  const judged = await vi.waitUntil(() => ask(`/v1/runs/${id}`).then((run) => run.status !== "running" && run), {
    timeout: 60_000,
  });
  expect([judged.pins.adaptations, judged.pins.departures]).toEqual([
    { agent: ["rename:max_tokens"] },
    { judge: ["streamed"] },
  ]);
  expect(await stages(judged)).toEqual(["played"]);
});
