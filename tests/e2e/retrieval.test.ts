import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import type { RunRequest } from "../../src/api/runs.ts";
import { startStandIn } from "../retrieval/stand-in.ts";
import { startService, type TestService } from "../support/service.ts";
import { hasShared, SHARED } from "../support/shared.ts";

const domain = "banking_knowledge";
const KEY = "sk-embedding-secret";

describe.skipIf(!hasShared)("retrieval in the service", () => {
  let service: TestService;
  let models: Awaited<ReturnType<typeof startStandIn>>;
  beforeAll(async () => {
    [service, models] = await Promise.all([startService(), startStandIn()]);
    await service.cli("import", join(SHARED, "tau2"));
  });
  afterAll(() => Promise.all([service.close(), models.close()]));
  beforeEach(() => {
    Object.assign(models, {
      requests: [],
      fault: () => undefined,
      calls: [["KB_search_dense", { query: "gold card fee" }]],
    });
  });

  const get = (path: string) => fetch(service.url + path, { headers: { authorization: `Bearer ${service.key}` } });
  const embedding = (more = {}) => ({ embedding_api_base: models.url, embedding_api_key: KEY, ...more });

  async function settled(id: string) {
    await (await get(`/v1/runs/${id}/events`)).text();
    const text = await (await get(`/v1/runs/${id}/results`)).text();
    return { run: await service.client.runs.get(id), text, file: JSON.parse(text) };
  }

  async function play(request: Partial<RunRequest>) {
    const args = { api_base: models.url };
    const roles = { agent_llm: "openai/agent", agent_llm_args: args, user_llm: "openai/user", user_llm_args: args };
    const defaults = { domain, task_ids: ["task_001"], retry_delay: 0, retrieval_config_kwargs: embedding() };
    return settled((await service.client.runs.create({ ...defaults, ...roles, ...request })).id);
  }

  async function environment(retrieval_config: string, retrieval_config_kwargs = {}) {
    const { id } = await service.client.envs.create({ domain, retrieval_config, retrieval_config_kwargs });
    return (name: string, sent: object) => service.client.envs.call(id, { name, arguments: JSON.stringify(sent) });
  }

  test("a configuration that lacks its key is refused, naming those that need none", async () => {
    const refused = service.client.runs.create({ domain, agent_llm: "builtin/reference" });
    await expect(refused).rejects.toThrow(
      /alltools.*OPENAI_API_KEY.*embedding_api_key.*golden_retrieval, bm25, bm25_grep, grep_only/,
    );
    await expect(environment("qwen_embeddings")).rejects.toThrow("OPENROUTER_API_KEY");
    await expect(environment("bm52")).rejects.toThrow('Did you mean "bm25"?');
    await expect(service.client.envs.create({ domain: "hotel", retrieval_config: "bm25" })).rejects.toThrow(
      "no documents",
    );
  });

  test("simulations that ask together have the documents embedded once, and the key is never shown", async () => {
    const { run, file, text } = await play({ retrieval_config: "AllTools", num_trials: 12 });
    const batches = models.requests.filter(({ input = [] }) => input.length > 1);
    expect(batches.flatMap(({ input }) => input)).toHaveLength(698);
    expect(models.requests.at(-1)).toMatchObject({
      model: "text-embedding-3-large",
      input: ["gold card fee"],
      key: `Bearer ${KEY}`,
    });
    expect(run.progress).toMatchObject({ finished: 12, unscored: 0 });
    expect(file.info).toMatchObject({
      retrieval_config: "alltools",
      retrieval_config_kwargs: { embedding_api_base: models.url },
    });
    expect(text + JSON.stringify(run)).not.toContain(KEY);

    const [{ messages, reward_info }] = file.simulations;
    const reply = messages.find(({ role }: { role: string }) => role === "tool").content;
    const { seen, not_seen } = reward_info.info.required_documents;
    expect(reply).toMatch(/^1\. .*gold/i);
    expect(seen).toEqual(file.tasks[0].required_documents.filter((id: string) => reply.includes(id)));
    expect(seen.length + not_seen.length).toBe(file.tasks[0].required_documents.length);
  });

  test("a cap needs the embedding model's price, and stops the documents' embedding midway", async () => {
    models.usage = { prompt_tokens: 1, completion_tokens: 0 };
    onTestFinished(() => Object.assign(models, { usage: undefined }));
    const free = { api_base: models.url, input_cost_per_token: 0, output_cost_per_token: 0 };
    const capped = (more = {}) =>
      play({
        ...{ retrieval_config: "AllTools", max_cost: 3, num_trials: 2, judge_llm: "none" },
        ...{ agent_llm_args: free, user_llm_args: free },
        retrieval_config_kwargs: embedding({ embedding_model: "openai/capped", ...more }),
      });
    await expect(capped()).rejects.toThrow("embedding_cost_per_token");
    expect((await capped({ embedding_cost_per_token: 1 })).run).toMatchObject({ pause_reason: "budget" });
    expect(models.requests.filter(({ input }) => input)).toHaveLength(4);
  });

  test("Qwen's queries alone carry an instruction, and the reranker drops and reorders hits", async () => {
    models.rate = (prompt) => [4, 6, 12][prompt.length % 3];
    const call = await environment("qwen_embeddings_reranker", embedding({ reranker_api_base: models.url, top_k: 30 }));
    const { content } = await call("KB_search", { query: "rewards card" });
    const inputs = models.requests.flatMap(({ input = [] }) => input);
    const ratings = models.requests.filter(({ response_format }) => response_format);
    expect(inputs.filter((text) => text.startsWith("Instruct: "))).toEqual([
      expect.stringMatching(/\nQuery:rewards card$/),
    ]);
    expect(ratings).toHaveLength(30);
    expect(ratings[0]).toMatchObject({ model: "gpt-5.2", reasoning_effort: "low" });
    const given = ratings.map(({ messages }) => Math.min(10, models.rate(messages[0].content)));
    expect(new Set(given)).toEqual(new Set([4, 6, 10]));
    expect(content.match(/(?<=Score: ).*/g)?.map(Number)).toEqual(given.filter((n) => n > 4).sort((a, b) => b - a));
  });

  test("an outage leaves a trial unscored, and a resume embeds only what is missing", async () => {
    models.fault = ({ input }) => (input && models.requests.length > 6 ? 503 : undefined);
    const { run, file } = await play({
      max_retries: 1,
      retrieval_config_kwargs: embedding({ embedding_model: "other" }),
    });
    expect(run.progress).toMatchObject({ finished: 1, unscored: 1 });
    expect(file.simulations[0].info.detail).toContain("could not be embedded");

    Object.assign(models, { requests: [], fault: () => undefined });
    await service.client.runs.resume(run.id, { retrieval_config_kwargs: embedding({ embedding_model: "other" }) });
    expect((await settled(run.id)).run.progress).toMatchObject({ finished: 1, unscored: 0 });
    expect(models.requests.flatMap(({ input = [] }) => input)).toHaveLength(698 - 3 * 64 + 1);
  });

  test("a bad key pauses the run, and a query that is too long is the agent's error", async () => {
    models.fault = ({ input }) => input && 401;
    expect((await play({})).run).toMatchObject({ status: "paused", progress: { finished: 0 } });
    const call = await environment("alltools", embedding());
    await expect(call("KB_search_dense", { query: "fee" })).rejects.toThrow("The call was not made");
    models.fault = ({ input }) => (input?.length === 1 ? 400 : undefined);
    expect(await call("KB_search_dense", { query: "fee" })).toMatchObject({ error: true });
  });

  test.each([
    [32, 22],
    [10, 154],
  ])("a server that takes %i texts a request embeds every document, in %i requests", async (limit, count) => {
    const ranking = async (embedding_model: string) => {
      const call = await environment("openai_embeddings", embedding({ embedding_model }));
      return (await call("KB_search", { query: "wire fee" })).content.split("[Timing")[0];
    };
    const unlimited = await ranking("text-embedding-3-large");
    Object.assign(models, { requests: [], fault: ({ input }) => (input.length > limit ? 413 : undefined) });
    expect(await ranking(`at-most-${limit}`)).toBe(unlimited);
    expect(models.requests).toHaveLength(count + 1);
  });

  test("a document that is too long pauses the run, unless its options say to cut it", async () => {
    models.fault = ({ input }) => (input?.some((text) => text.length > 6000) ? 400 : undefined);
    const short = (more = {}) => ({ retrieval_config_kwargs: embedding({ embedding_model: "short", ...more }) });
    const { run, file } = await play(short({ embedding_truncate: true }));
    expect(run.progress).toMatchObject({ finished: 1, unscored: 0 });
    expect(file.info.retrieval_config_kwargs).toMatchObject({ embedding_truncate: true });
    // The vectors of the cut documents must not serve a run that did not ask for them.
    const refused = await play(short());
    expect(refused.run.status).toBe("paused");
    expect(JSON.stringify(refused.run)).toContain("embedding_truncate");
  });

  test("the shell and grep run in the Worker", async () => {
    const [shell, grep] = await Promise.all([environment("terminal_use_write"), environment("grep_only")]);
    await shell("shell", { command: "grep -c '^- ' INDEX.md > count.txt" });
    expect(await shell("shell", { command: "awk '{print $1 + 1}' count.txt" })).toEqual({
      content: "699\n",
      error: false,
    });
    expect((await shell("shell", { command: "cat ../x" })).content).toMatch(
      /^Error \(exit code 1\): .*blocked.*'\.\.'/,
    );
    expect(await grep("grep", { pattern: "(\\w+\\s?)+zq$" })).toMatchObject({ error: true });
  });
});
