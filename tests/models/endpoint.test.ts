// Nothing here makes a request: the providers' own addresses are only compared.
import { expect, test } from "vitest";
import { resolveEndpoint } from "../../src/models/endpoint.ts";
import { priceOf } from "../../src/models/prices.ts";
import { openAiUrl } from "../../src/models/protocol.ts";
import { millisecondsUntil } from "../../src/models/retries.ts";

const cloud = { AWS_REGION: "eu-west-1", CLOUDFLARE_ACCOUNT_ID: "acct", CLOUDFLARE_GATEWAY_ID: "gate" };

test.for([
  ["gpt-4.1", "OPENAI_API_KEY", "chat", "gpt-4.1", "api.openai.com/v1"],
  ["gpt-5-pro", "OPENAI_API_KEY", "responses", "gpt-5-pro", "api.openai.com/v1"],
  ["claude-opus-4-5", "ANTHROPIC_API_KEY", "anthropic", "claude-opus-4-5", "api.anthropic.com"],
  ["gemini/g", "GOOGLE_API_KEY", "gemini", "g", "generativelanguage.googleapis.com/v1beta"],
  ["bedrock/converse/m", "AWS_BEARER_TOKEN_BEDROCK", "bedrock", "m", "bedrock-runtime.eu-west-1.amazonaws.com"],
  ["xai/grok-4", "XAI_API_KEY", "chat", "grok-4", "api.x.ai/v1"],
  ["moonshot/kimi-k2.5", "MOONSHOT_API_KEY", "chat", "kimi-k2.5", "api.moonshot.ai/v1"],
  ["dashscope/qwen3-max", "DASHSCOPE_API_KEY", "chat", "qwen3-max", "dashscope.aliyuncs.com/compatible-mode/v1"],
  ["zai/glm-5", "ZAI_API_KEY", "chat", "glm-5", "api.z.ai/api/paas/v4"],
  ["groq/openai/m", "GROQ_API_KEY", "chat", "openai/m", "api.groq.com/openai/v1"],
  ["together_ai/a/b", "TOGETHERAI_API_KEY", "chat", "a/b", "api.together.ai/v1"],
  ["fireworks_ai/m", "FIREWORKS_AI_API_KEY", "chat", "accounts/fireworks/models/m", "api.fireworks.ai/inference/v1"],
  ["openrouter/anthropic/m", "OPENROUTER_API_KEY", "chat", "anthropic/m", "openrouter.ai/api/v1"],
  ["cloudflare/@cf/m", "CLOUDFLARE_API_KEY", "chat", "@cf/m", "api.cloudflare.com/client/v4/accounts/acct/ai/v1"],
  ["ai_gateway/openai/m", "AI_GATEWAY_API_KEY", "chat", "openai/m", "gateway.ai.cloudflare.com/v1/acct/gate/compat"],
] as const)("%s is found by its name and %s", ([name, variable, protocol, model, url]) => {
  expect(resolveEndpoint(name, {}, { ...cloud, [variable]: "key\n" })).toMatchObject({
    ...{ protocol, model, baseUrl: `https://${url}`, apiKey: "key" },
    ...{ keySource: "variables", baseUrlSource: "default" },
  });
});

test("arguments win over variables, and one provider's key never goes to another", () => {
  const variables = { OPENAI_API_KEY: "theirs", OPENAI_BASE_URL: "http://a.test/v1" };
  expect(resolveEndpoint("org/m", { api_base: "http://b.test/v1/", api_key: "mine" }, variables)).toMatchObject({
    ...{ model: "org/m", baseUrl: "http://b.test/v1", apiKey: "mine" },
    ...{ keySource: "arguments", baseUrlSource: "arguments" },
  });
  expect(resolveEndpoint("m", {}, variables).baseUrlSource).toBe("variables");
  expect(resolveEndpoint("ollama/m", { api_base: "http://c.test" }, variables)).toMatchObject({
    baseUrl: "http://c.test/v1",
    keySource: "none",
  });
});

test.for([
  ["openai/m", "http://b.test/v1", "none"],
  ["openai/m", "http://a.test/v1x", "none"],
  ["openai/m", "http://api.openai.com/v1", "none"],
  ["openai/m", "https://api.x.ai/v1", "none"],
  ["anthropic/m", "http://a.test/v1", "none"],
  ["bedrock/m", "http://b.test", "none"],
  ["bedrock/m", "https://bedrock-runtime-1.us-east-1.elb.amazonaws.com", "none"],
  ["bedrock/m", "https://bedrock-runtime.s3-us-west-2.amazonaws.com", "none"],
  ["bedrock/m", "https://bedrock-runtime-fips.us-gov-west-1.amazonaws.com", "variables"],
  ["ai_gateway/m", "https://gateway.ai.cloudflare.com/v1/other/gate/compat", "none"],
  ["ai_gateway/m", "https://gateway.ai.cloudflare.com/v1/acct/gate/compat", "variables"],
  ["openai/m", "http://a.test/v1/", "variables"],
  ["openai/m", "https://eu.api.openai.com/v1", "variables"],
  ["bedrock/m", "https://bedrock-runtime.us-east-1.amazonaws.com", "variables"],
] as const)("the key of %s at %s comes from: %s", ([name, api_base, keySource]) => {
  const keys = [
    "OPENAI_API_KEY",
    "ANTHROPIC_API_KEY",
    "AI_GATEWAY_API_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
  ];
  const variables = {
    ...cloud,
    ...Object.fromEntries(keys.map((key) => [key, "k"])),
    OPENAI_BASE_URL: "http://a.test/v1",
  };
  expect(resolveEndpoint(name, { api_base }, variables).keySource).toBe(keySource);
});

test("Azure's routes", () => {
  const at = (args: object) => resolveEndpoint("azure/d", { api_base: "https://r.test/", api_key: "k", ...args }, {});
  expect(openAiUrl(at({ api_version: "2024-10-21" }), "chat/completions")).toBe(
    "https://r.test/openai/deployments/d/chat/completions?api-version=2024-10-21",
  );
  expect(openAiUrl(at({ api_version: "v1" }), "chat/completions")).toBe("https://r.test/openai/v1/chat/completions");
  expect(openAiUrl(at({}), "responses")).toBe("https://r.test/openai/v1/responses");
});

test.for([
  ["gpt-4.1", { temperature: 0, seed: 1, max_tokens: 9 }],
  ["gpt-5", { seed: 1, max_completion_tokens: 9, reasoning_effort: "high" }],
  ["o3", { seed: 1, max_completion_tokens: 9, reasoning_effort: "high" }],
  ["deepseek/deepseek-chat", { temperature: 0, seed: 1, max_tokens: 9, thinking: { type: "enabled" } }],
] as const)("%s gets the settings that LiteLLM sends", ([name, expected]) => {
  const args = { api_key: "k", temperature: 0, seed: 1, max_tokens: 9, reasoning_effort: "high" };
  expect(resolveEndpoint(name, args, {}).parameters).toEqual({
    ...expected,
    stream: true,
    stream_options: { include_usage: true },
  });
});

test("Mistral's seed has its own name", () => {
  expect(resolveEndpoint("mistral/m", { api_key: "k", seed: 1 }, {}).parameters).toEqual({
    random_seed: 1,
    stream: true,
  });
});

test.for([
  ["anthropic/m", {}, "Set ANTHROPIC_API_KEY"],
  ["antropic/m", { api_key: "k" }, "anthropic"],
  ["azure/d", { api_key: "k" }, "Set AZURE_API_BASE"],
  ["bedrock/m", { api_key: "k", aws_region_name: "a.test/" }, "only letters"],
  ["m", { api_base: "localhost:8000" }, "not a URL"],
  ["m", { api_key: "a\nb" }, "line break"],
  ["m", { api_key: "k", timeout: "soon" }, "timeout of m"],
  ["m", { api_key: "k", input_cost_per_token: 1 }, "needs both"],
  ["m", { api_key: "k", messages: [] }, "cannot set messages"],
] as const)("%s with %j is refused with the remedy", ([name, args, remedy]) => {
  expect(() => resolveEndpoint(name, args, {})).toThrow(remedy);
});

test("prices come from the table or the arguments, and are otherwise null", () => {
  const usage = { prompt_tokens: 1000, cached_tokens: 400, completion_tokens: 50 };
  const listed = (600 * 2 + 400 * 0.5 + 50 * 8) / 1e6;
  expect(priceOf("gpt-4.1-2025-04-14", {})?.(usage)).toBeCloseTo(listed, 9);
  expect(priceOf("azure/mine", { base_model: "azure/gpt-4.1" })?.(usage)).toBeCloseTo(listed, 9);
  expect(priceOf("ai_gateway/openai/gpt-4.1", {})?.(usage)).toBeCloseTo(listed, 9);
  expect(
    priceOf("gpt-4.1", { input_cost_per_token: 2, cache_read_input_token_cost: 1, output_cost_per_token: 4 })?.(usage),
  ).toBe(1800);
  expect(["openai/unheard-of", "hosted_vllm/gpt-4.1"].map((name) => priceOf(name, {}))).toEqual([null, null]);
});

test("a wait may be seconds, a duration, a Unix time or a date", () => {
  const now = Date.parse("2026-01-01T00:00:00Z");
  const waits = ["1.5", "20ms", `${now + 3000}`, "Thu, 01 Jan 2026 00:00:04 GMT", "2026-01-01T00:00:05Z", "soon"];
  expect(waits.map((text) => millisecondsUntil(text, now))).toEqual([1500, 20, 3000, 4000, 5000, undefined]);
});
