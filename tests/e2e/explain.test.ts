import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startService, type TestService } from "../support/service.ts";

let service: TestService;
let failed: { run: string; index: number; task_id: string; trial: number };
let failures = 0;

const LABEL = {
  category: "wrong_action",
  turn: 1,
  quote: "Hello",
  policy_line: null,
  reasoning: "A step was left out.",
};
const requests: { model: string; messages: { content: string }[] }[] = [];
const models = createServer(async (request, response) => {
  const body = (await json(request)) as (typeof requests)[number];
  requests.push(body);
  const content = body.model === "reviewer" ? JSON.stringify(LABEL) : "I cannot help.";
  response.writeHead(200, { "content-type": "application/json" });
  const choices = [
    {
      message: { role: "assistant", content },
      finish_reason: body.model === "blocked" ? "PUP_LIMITED_DISABLED" : "stop",
    },
  ];
  response.end(JSON.stringify({ choices, usage: { prompt_tokens: 1, completion_tokens: 1 } }));
});

beforeAll(async () => {
  await new Promise<void>((resolve) => models.listen(0, "127.0.0.1", resolve));
  service = await startService({
    OPENAI_BASE_URL: `http://127.0.0.1:${(models.address() as AddressInfo).port}/v1`,
    OPENAI_API_KEY: "unused",
  });
  const { stdout } = await service.cli(
    "run",
    "-d",
    "hotel",
    "--agent-llm",
    "builtin/flaky",
    "--num-trials",
    "3",
    "--json",
  );
  const { id } = JSON.parse(stdout);
  const { simulations } = await service.client.simulations.list(id, { show: "failed" });
  const { simulations: never } = await service.client.simulations.list(id, { show: "all_failed" });
  const flaky = simulations.find(({ task_id }) => !never.some((other) => other.task_id === task_id));
  if (!flaky) throw new Error("No task was flaky");
  failed = { run: id, ...flaky };
  failures = simulations.length;
});

afterAll(async () => {
  await service?.close();
  models.close();
});

test("explain groups a run's failures, largest first, and then shows one in full", async () => {
  const { groups } = JSON.parse((await service.cli("explain", failed.run, "--json")).stdout);
  const sizes = groups.map((group) => group.trials);
  expect(sizes).toEqual(sizes.toSorted((a, b) => b - a));
  expect(sizes.reduce((sum, size) => sum + size)).toBe(failures);

  const { stdout } = await service.cli("explain", failed.run, "--task", failed.task_id);
  expect(stdout).toMatch(/The agent never (called|said)/);
  expect(stdout).toContain("Where it parted from a passing trial");
});

test("a run from a file without causes gets the same groups", async () => {
  const headers = { authorization: `Bearer ${service.key}`, "content-type": "application/json" };
  const file = JSON.parse(await (await fetch(`${service.url}/v1/runs/${failed.run}/results`, { headers })).text());
  for (const simulation of file.simulations) delete simulation.reward_info.info.cause;
  const imported = await fetch(`${service.url}/v1/runs/import`, {
    method: "POST",
    headers,
    body: JSON.stringify(file),
  });
  const { id } = JSON.parse(await imported.text());
  expect(await service.client.explanations.failures(id)).toEqual(
    await service.client.explanations.failures(failed.run),
  );
});

test("review labels each failure once, and changes no reward", async () => {
  const before = await service.client.runs.get(failed.run);
  for (const _time of ["first", "again"]) {
    const { stdout } = await service.cli("review", failed.run, "--review-model", "openai/reviewer");
    expect(stdout).toMatch(new RegExp(`wrong action +${failures}\\s+Model-labelled`));
  }
  expect(requests.filter(({ model }) => model === "reviewer")).toHaveLength(failures);
  expect((await service.client.runs.get(failed.run)).metrics).toEqual(before.metrics);
  expect((await service.client.explanations.trial(failed.run, failed.index)).reviews).toMatchObject([
    { label: { quotes_found: true } },
  ]);
});

test("a review that is abandoned is still charged for", async () => {
  const spend = async () => (await service.client.usage.months()).usage.reduce((sum, row) => sum + row.spend, 0);
  const before = await spend();
  const review_model_args = { input_cost_per_token: 1, output_cost_per_token: 0 };
  const review = service.client.explanations.review(failed.run, { review_model: "openai/blocked", review_model_args });
  await expect(review.next()).rejects.toMatchObject({ problem: { field: "review_model" } });
  const answered = requests.filter(({ model }) => model === "blocked").length;
  expect([answered > 0, (await spend()) - before]).toEqual([true, answered]);
});

test("a fork with a better agent keeps the opening and passes", async () => {
  const flags = [
    "--task",
    failed.task_id,
    "--turn",
    "2",
    "--agent-llm",
    "builtin/reference",
    "--num-trials",
    "3",
    "--json",
  ];
  const fork = JSON.parse((await service.cli("fork", failed.run, ...flags)).stdout);
  expect(fork).toMatchObject({ progress: { passed: 3 }, pins: { fork: { run: failed.run, turn: 2 } } });
  const [original, forked] = await Promise.all([
    service.client.simulations.get(failed.run, fork.pins.fork.index),
    service.client.simulations.get(fork.id, 0),
  ]);
  expect(forked.messages[1]).toEqual(original.messages[1]);
  expect((await service.client.scores.compare(fork.id, failed.run)).verdict).toBe("incomparable");
});

test("a fork can try another prompt, which still has the policy", async () => {
  const file = join(service.sandbox.folder, "prompt.md");
  await writeFile(file, "\uFEFFBe careful.\r\nAlways.\r\n");
  const flags = ["--task", failed.task_id, "--turn", "2", "--agent-llm", "openai/agent", "--agent-prompt", file];
  expect((await service.cli("fork", failed.run, ...flags)).stdout).toContain("0 of 1 passed");
  const { policy } = await service.client.domains.get("hotel");
  expect(requests.at(-1)?.messages[0]?.content).toBe(`Be careful.\nAlways.\n\n# Policy\n${policy.trim()}`);
});

test("a prompt saved as Windows-1252 is refused by name", async () => {
  const file = join(service.sandbox.folder, "windows.md");
  await writeFile(file, Buffer.from("Sé amable.", "latin1"));
  const { code, stderr } = await service.cli(
    "run",
    "-d",
    "hotel",
    "--agent-llm",
    "openai/agent",
    "--agent-prompt",
    file,
  );
  expect([code, stderr]).toEqual([2, expect.stringContaining("windows.md is not UTF-8 text")]);
});

test("a fork past the conversation's end is refused", async () => {
  await expect(service.client.explanations.fork(failed.run, failed.index, { turn: 999 })).rejects.toThrow(
    "at a turn from 1 to",
  );
});
