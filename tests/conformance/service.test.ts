import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { domains } from "../../domains/index.ts";
import { startService, type TestService } from "../support/service.ts";
import { hasShared, modelServer, readCases, SHARED } from "../support/shared.ts";

// The recorded cases are of release 1.0.1.
const official = domains.filter(({ official }) => official && !("since" in official.map)).map((domain) => domain.name);
const sampleOf = <Case>(cases: Case[], size: number) =>
  cases.filter((_, index) => index % Math.ceil(cases.length / size) === 0);
const episodes = official.flatMap((name) => sampleOf(readCases(`episodes/${name}.jsonl.gz`), 12));
const callCases = official
  .filter((name) => name !== "telecom-workflow")
  .flatMap((name) =>
    sampleOf(
      readCases(`calls/${name}.jsonl.gz`).filter((item) => item.typed && !item.volatile),
      8,
    ),
  );

describe.skipIf(!hasShared)("recorded cases, through the whole service", () => {
  let service: TestService;
  let models: { url: string; report: { mismatches: { episode: string }[] }; close(): void };

  beforeAll(async () => {
    models = await (await modelServer()).startModelServer({ episodes });
    service = await startService({ OPENAI_BASE_URL: models.url, OPENAI_API_KEY: "unused" });
    expect((await service.cli("import", join(SHARED, "tau2"))).code).toBe(0);
  });

  afterAll(async () => {
    await service?.close();
    models?.close();
  });

  // Plain HTTP, as a program written against the contract would use.
  async function request(path: string, body?: object) {
    const headers = { authorization: `Bearer ${service.key}`, "content-type": "application/json" };
    const response = await fetch(service.url + path, {
      method: body ? "POST" : "GET",
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.text();
    expect(response.ok, text).toBe(true);
    return path.endsWith("/events") ? text : JSON.parse(text);
  }

  test.concurrent.for(episodes)("episode $id", async (episode) => {
    const { domain, agent, max_steps, max_errors, retrieval_config } = episode;
    const { id } = await request("/v1/runs", {
      ...{ domain, agent, max_steps, max_errors, retrieval_config: retrieval_config ?? undefined },
      ...Object.fromEntries(["agent", "user", "judge"].map((role) => [`${role}_llm`, `openai/${episode.id}.${role}`])),
      task_ids: [episode.task_id],
    });
    await request(`/v1/runs/${id}/events`);
    const { simulations } = await request(`/v1/runs/${id}/results`);

    expect(models.report.mismatches.filter((mismatch) => mismatch.episode === episode.id)).toEqual([]);
    expect(simulations).toMatchObject([
      { termination_reason: episode.termination_reason, reward_info: { reward: episode.reward_info.reward } },
    ]);
    expect(simulations[0].messages).toHaveLength(episode.messages.length);
  });

  test.concurrent.for(callCases)("calls $id", async ({ domain, task_id, solo, retrieval_config, steps, changes }) => {
    const { id } = await request("/v1/envs", {
      domain,
      task_id,
      solo,
      retrieval_config: retrieval_config ?? undefined,
    });
    for (const step of steps) {
      const expected = { error: step.error, ...(step.exact && { content: step.content }) };
      expect(await request(`/v1/envs/${id}/calls`, step)).toMatchObject(expected);
    }
    const { agent, user } = await request(`/v1/envs/${id}/changes`);
    expect([new Set(agent), new Set(user)]).toEqual([new Set(changes.agent), new Set(changes.user ?? [])]);
  });

  const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), "utf8"));

  test("recorded voice calls give their interaction metrics, imported or as a folder", async () => {
    const folder = join(SHARED, "conformance/voice");
    const { counts, ...figures } = readJson(folder, "expected_metrics.json");
    const close = Object.entries(figures).map(([name, value]) => [
      name,
      value === null ? null : expect.closeTo(value, 9),
    ]);
    const expected = { ...Object.fromEntries(close), counts };
    const simulations = readdirSync(join(folder, "simulations")).map((name) => readJson(folder, "simulations", name));
    const { id } = await request("/v1/runs/import", { ...readJson(folder, "results.json"), simulations });
    const { metrics, settings } = await request(`/v1/runs/${id}`);
    expect(metrics.interaction).toEqual(expected);
    expect(settings).toMatchObject({ audio_native: true, audio_native_provider: "openai", tick_duration: 0.2 });
    const { stdout } = await service.cli("submit", "interaction-metrics", folder, "--json");
    expect(JSON.parse(stdout).overall).toEqual(expected);
  });

  test("a voice run is saved as a folder of calls, with their sound", async () => {
    const flags = ["--audio-native", "--agent-llm", "builtin/reference", "--verbose-logs", "--save-to", "calls"];
    const { code, stdout } = await service.cli("run", "-d", "airline", "--task-ids", "7", ...flags);
    expect([code, stdout]).toEqual([0, expect.stringContaining("Response latency")]);
    const folder = join(service.sandbox.folder, "calls");
    const [{ id, reward }] = readJson(folder, "results.json").simulation_index;
    const { ticks } = readJson(folder, "simulations", `${id}.json`);
    const sound = readFileSync(join(folder, `artifacts/task_7/sim_${id}/audio/both.wav`));
    expect([reward, sound.length]).toEqual([1, 44 + ticks.length * 6400]);
  });
});
