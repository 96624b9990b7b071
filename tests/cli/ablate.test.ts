import { existsSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { startStandIn } from "../retrieval/stand-in.ts";
import { createSandbox } from "../support/cli.ts";
import { hasShared, SHARED } from "../support/shared.ts";

const sandbox = createSandbox();
const env = { TAU_EDGE_URL: "", TAU_EDGE_API_KEY: "a-key-for-the-ablation-tests" };
const cli = (...args: string[]) => sandbox.run(args, env);

beforeAll(async () => {
  const server = sandbox.start(["serve", "--port", "0"], { TAU_EDGE_API_KEY: env.TAU_EDGE_API_KEY });
  [env.TAU_EDGE_URL] = await server.waitFor(/http:\/\/127\.0\.0\.1:\d+/);
}, 120_000);
afterAll(() => sandbox.close());

test("runs the three modes on the same tasks, and reports on them again later", { timeout: 120_000 }, async () => {
  const flags = ["-d", "hotel", "--agent-llm", "builtin/flaky", "--num-tasks", "6", "--max-concurrency", "7"];
  const first = await cli("ablate", ...flags, "--save-to", "out", "--json");
  expect(first.code, first.stderr).toBe(0);
  const { job, complete, ablation, runs } = JSON.parse(first.stdout);
  expect([complete, ablation.tasks]).toEqual([true, 4]);
  expect(first.stderr).toMatch(/Left out.*2 tasks/);
  expect(ablation.scores.llm_agent_solo.value).toBeCloseTo(runs.llm_agent_solo.metrics.pass_hat_k[1]);
  for (const agent of ["llm_agent", "llm_agent_solo", "llm_agent_gt"]) {
    expect(runs[agent].settings).toMatchObject({ agent, max_concurrency: 2 });
    expect(existsSync(join(sandbox.folder, "out", agent, "results.json"))).toBe(true);
  }

  const ids = [runs.llm_agent_gt.id, runs.llm_agent.id, runs.llm_agent_solo.id];
  expect((await cli("ablate", "--runs", ...ids)).stdout).toMatch(/to guiding a person.*On 4 tasks/s);
  expect(await cli("ablate", "--runs", ...ids.slice(1))).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("llm_agent_gt"),
  });

  const client = createClient({ url: env.TAU_EDGE_URL, key: env.TAU_EDGE_API_KEY });
  expect([(await client.jobs.get(job)).ablation, await client.scores.ablation(ids)]).toEqual([ablation, ablation]);
  expect(JSON.parse((await cli("ablate", ...flags, "--save-to", "out", "--json")).stdout).job).toBe(job);

  const simulator = await startStandIn();
  onTestFinished(() => simulator.close());
  const user = { user_llm: "openai/agent", user_llm_args: { api_base: simulator.url, api_key: "sk-stand-in" } };
  const other = await client.runs.create({ domain: "hotel", agent_llm: "builtin/flaky", num_tasks: 1, ...user });
  await client.runs.cancel(other.id);
  expect(await cli("ablate", "--runs", runs.llm_agent_gt.id, other.id, runs.llm_agent_solo.id)).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/incomparable.*simulator/),
  });
});

test.skipIf(!hasShared)("a domain without a solo mode is refused", { timeout: 120_000 }, async () => {
  expect((await cli("import", join(SHARED, "tau2"))).code).toBe(0);
  const refused = await cli("ablate", "-d", "airline", "--agent-llm", "builtin/reference");
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining("airline has no solo mode") });
  const response = await fetch(`${env.TAU_EDGE_URL}/v1/envs`, {
    method: "POST",
    headers: { authorization: `Bearer ${env.TAU_EDGE_API_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ domain: "retail", solo: true }),
  });
  expect(await response.json()).toMatchObject({ status: 400, code: "no_solo_mode", field: "solo" });
});

test("a named benchmark is refused, and not ignored", async () => {
  expect(await cli("ablate", "-d", "hotel", "--benchmark", "text", "--agent-llm", "builtin/flaky")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("--benchmark"),
  });
});
