import { afterAll, expect, test } from "vitest";
import { fullReport } from "../../src/cli/output/report.ts";
import { startService } from "../support/service.ts";

const service = await startService();
afterAll(service.close);
const { client } = service;

const TEXT = { domain: "intake", elicitation_strategy: "scaffolded", agent_llm: "builtin/reference" } as const;
const task_ids = Array.from({ length: 9 }, (_, at) => `intake_times_easy_0${at + 1}`);

async function played(request: Parameters<typeof client.runs.create>[0]) {
  const { id } = await client.runs.create(request);
  await expect.poll(async () => (await client.runs.get(id)).status, { timeout: 60_000 }).toBe("completed");
  const answer = await fetch(`${service.url}/v1/runs/${id}/results`, {
    headers: { authorization: `Bearer ${service.key}` },
  });
  return { run: await client.runs.get(id), file: JSON.parse(await answer.text()) };
}

test("a text run records its options and complications, and its report groups by them", async () => {
  const { run, file } = await played({ ...TEXT, task_ids });
  expect(run).toMatchObject({ settings: { complication_rate: 1 }, pins: { official: false }, progress: { passed: 9 } });
  expect(file.info.elicitation).toEqual({ strategy: "scaffolded", rate: 1 });
  const { facets } = await client.scores.report(run.id);
  expect(facets.map(({ name }) => name)).toContain("complication");
  const recorded = file.simulations.map(
    (trial: { complication: { kind: string } | null }) => trial.complication?.kind ?? "none",
  );
  expect(new Set(facets.at(-1)?.groups.map(({ value }) => value))).toEqual(new Set(recorded));
});

test("a task seed gives other tasks, in a pack of their own", async () => {
  const request = { ...TEXT, task_ids: ["intake_codes_hard_01"] };
  const [usual, fresh] = [await played(request), await played({ ...request, task_seed: 7 })];
  expect(fresh.run.progress.passed).toBe(1);
  expect(fresh.run.pins.pack).not.toBe(usual.run.pins.pack);
  expect(fresh.file.tasks[0].evaluation_criteria).not.toEqual(usual.file.tasks[0].evaluation_criteria);
});

test("a call is agent-directed, short, and opens with the task's line", async () => {
  const { run, file } = await played({
    domain: "intake",
    agent_llm: "builtin/reference",
    audio_native: true,
    num_tasks: 1,
  });
  expect(run).toMatchObject({
    settings: { elicitation_strategy: "agent_directed", max_steps_seconds: 240 },
    progress: { passed: 1 },
  });
  expect(file.simulations[0].ticks[0].agent_chunk.content).toBe(file.tasks[0].agent_opener);
  expect(fullReport(await client.scores.report(run.id))).toMatch(/Spelling +in 0 of 1 call; 0\.0 characters a call/);
});

test.each([
  [{ domain: "intake" }, /voice only/],
  [{ domain: "hotel", complication_rate: 0 }, /hotel takes no complication_rate/],
  [{ ...TEXT, task_seed: 1, release: "2" }, /tasks are fixed/],
  [{ ...TEXT, agent: "llm_agent_solo" as const }, /no solo mode/],
])("%j is refused", async (request, cause) => {
  await expect(client.runs.create({ agent_llm: "builtin/idle", ...request })).rejects.toThrow(cause);
});
