import { describe, expect, test } from "vitest";
import { historyFor } from "../../src/core/participant.ts";
import type { Exchange } from "../../src/models/call.ts";
import { KEY, PROMPT } from "../support/provider.ts";
import { awsFrame, SIGNATURE } from "../support/provider-replies.ts";
import { after, call, failure, MODELS, provider, sent } from "./support.ts";

describe.for(MODELS)("%s", (model) => {
  test.for([true, false])("reads text, calls, tokens and cost (stream: %s)", async (stream) => {
    const reply = await call(model, { stream, reasoning_effort: "high", max_tokens: 9000, num_retries: 2 });
    expect(reply).toMatchObject({
      content: "Let me sée.",
      tool_calls: [{ name: "find", arguments: '{"id":"A1"}' }],
      usage: { prompt_tokens: 1000, cached_tokens: 400, completion_tokens: 50 },
      generation_time_seconds: expect.any(Number),
    });
    expect(reply.cost).toBeGreaterThan(0);
  });

  // Azure's documentation does not ask for reasoning back.
  test.skipIf(model.startsWith("azure")).for([true, false])(
    "sends stored reasoning back to the same model only (stream: %s)",
    async (stream) => {
      const reply = await call(model, { stream });
      await call(model, {}, { prompt: after(reply) });
      expect(JSON.stringify(sent())).toContain(SIGNATURE);
      expect(JSON.stringify(sent())).toContain("Hmm.");
      expect(JSON.stringify(sent())).not.toContain('"c1"');

      await call(`${model}-other`, {}, { prompt: after(reply) });
      expect(JSON.stringify(sent())).not.toMatch(new RegExp(`${SIGNATURE}|Hmm`));
      expect(historyFor("user", [{ ...reply, role: "assistant", tool_calls: null }])).toEqual([
        { role: "user", content: "Let me sée." },
      ]);
    },
  );

  test("serves an agent that works alone, and a judge with no tools", async () => {
    await call(model, {}, { prompt: { ...PROMPT, history: [], toolChoice: "required" } });
    expect(JSON.stringify(sent())).toMatch(/"(required|any|ANY)"/);
    await call(model, {}, { prompt: { ...PROMPT, tools: [], toolChoice: null } });
    expect(JSON.stringify(sent())).not.toMatch(/tool/);
  });

  test("a stream that stops, is reset or stalls half-way is a transient failure", async () => {
    provider.queue.push(
      (response, stream) => response.end(Buffer.concat(stream.slice(0, 3))),
      (response, stream) => response.write(Buffer.concat(stream.slice(0, 3)), () => response.destroy()),
      (response, stream) => response.write(Buffer.concat(stream.slice(0, 3))),
    );
    expect(await failure(model)).toMatchObject({ kind: "transient", message: expect.stringContaining("half-way") });
    expect(await failure(model)).toMatchObject({ kind: "transient" });
    expect(await failure(model, { stream_timeout: 0.2 })).toMatchObject({
      kind: "transient",
      message: expect.stringContaining("stalled"),
    });
  });

  test("a whole reply is kept although its connection then breaks", async () => {
    provider.queue.push((response, stream) => response.write(Buffer.concat(stream), () => response.socket?.end()));
    expect((await call(model)).content).toBe("Let me sée.");
  });

  test("a wrong key is fatal, and no key is in an error or a log", async () => {
    const exchanges: Exchange[] = [];
    const onExchange = (exchange: Exchange) => exchanges.push(exchange);
    const error = await failure(model, { api_key: "sk-wrong-key" }, { onExchange });
    await call(model, {}, { onExchange });
    expect(error).toMatchObject({ kind: "fatal", message: expect.stringContaining("[key]") });
    expect(exchanges).toMatchObject([
      { status: 401, error: error.message },
      { status: 200, request: sent() },
    ]);
    expect(JSON.stringify(exchanges)).not.toMatch(new RegExp(`sk-wrong-key|${KEY}`));
  });

  test("a redirect is not followed", async () => {
    provider.queue.push((response) => response.writeHead(307, { location: `${provider.url}/elsewhere` }).end());
    expect(await failure(model)).toMatchObject({ kind: "fatal", message: expect.stringContaining("api_base") });
    expect(provider.requests).toHaveLength(1);
  });
});

test("Claude's thinking follows reasoning_effort, and its prompt is cached", async () => {
  await call("claude-sonnet-4-5", { reasoning_effort: "high" });
  expect(sent()).toMatchObject({
    thinking: { type: "enabled", budget_tokens: 4096 },
    max_tokens: 8192,
    system: [{ cache_control: { type: "ephemeral" } }],
    messages: [{ role: "assistant" }, { content: [{ cache_control: { type: "ephemeral" } }] }],
  });
  await call("claude-opus-4-6", { reasoning_effort: "high", prompt_caching: false });
  expect(sent()).toMatchObject({
    thinking: { type: "adaptive" },
    output_config: { effort: "high" },
    max_tokens: 128_000,
  });
  expect(JSON.stringify(sent())).not.toContain("cache_control");
});

test("Gemini's thinking follows reasoning_effort", async () => {
  await call("gemini/gemini-2.5-flash", { reasoning_effort: "high" });
  expect(sent().generationConfig).toEqual({
    temperature: 0,
    thinkingConfig: { thinkingBudget: 4096, includeThoughts: true },
  });
  await call("gemini/gemini-3-pro-preview", { reasoning_effort: "medium" });
  expect(sent().generationConfig).toMatchObject({ thinkingConfig: { thinkingLevel: "high" } });
});

test("an abandoned call is costed from the usage that had arrived", async () => {
  const overloaded = 'data: {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}\n\n';
  provider.queue.push((response, [start]) => response.end(`${start}${overloaded}`));
  const error = await failure("claude-sonnet-4-5", { input_cost_per_token: 1, output_cost_per_token: 2 });
  expect(error).toMatchObject({ kind: "transient", cost: 1002, message: expect.stringContaining("Overloaded") });
});

test("Bedrock's throttling inside a stream is a rate limit", async () => {
  provider.queue.push((response) =>
    response.end(awsFrame("throttlingException", { message: "Too many tokens" }, "exception")),
  );
  expect(await failure("bedrock/amazon.nova-pro-v1:0")).toMatchObject({ kind: "transient", rateLimited: true });
});

test("a message of Bedrock's that fails its checksum is a transient failure, not a reply", async () => {
  provider.queue.push((response, stream) => {
    const bytes = Buffer.concat(stream);
    bytes.write("Get", bytes.indexOf("Let me"));
    response.end(bytes);
  });
  const error = await failure("bedrock/amazon.nova-pro-v1:0", { stream: true });
  expect(error).toMatchObject({ kind: "transient", message: expect.stringContaining("checksum") });
});
