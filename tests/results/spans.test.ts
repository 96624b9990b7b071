import { expect, test } from "vitest";
import { spansOf } from "../../src/results/spans.ts";

function chatSpan(agent_llm: string, agent_llm_args: object, turn: object = {}) {
  const run = {
    id: "run",
    created_at: "2026-01-01T00:00:00Z",
    settings: { agent_llm, agent_llm_args, user_llm: "gpt-4.1", user_llm_args: {} },
  };
  const row = { reward: 1, termination_reason: "user_stop" };
  const record = {
    messages: [
      { role: "user", content: "Hi." },
      { role: "assistant", content: "Hello.", ...turn },
    ],
  };
  return spansOf(run, row, record)[2].attributes;
}

test.each([
  ["gpt-4.1", {}, "openai", "gpt-4.1"],
  ["gemini-2.5-pro", {}, "gcp.gemini", "gemini-2.5-pro"],
  ["vertex_ai/gemini-2.5-pro", {}, "gcp.vertex_ai", expect.stringContaining("gemini-2.5-pro")],
  ["bedrock/converse/amazon.nova-pro-v1:0", {}, "aws.bedrock", "amazon.nova-pro-v1:0"],
  ["azure/mine", {}, "azure.ai.openai", "mine"],
  ["grok-4", { custom_llm_provider: "xai" }, "x_ai", "grok-4"],
  ["openrouter/z-ai/glm-5", {}, "openrouter", "z-ai/glm-5"],
  ["Qwen/Qwen3-8B", { api_base: "http://localhost:8000/v1" }, "openai", "Qwen/Qwen3-8B"],
  ["builtin/reference", {}, "builtin", "builtin/reference"],
])("the span of %s names its provider and model", (name, args, provider, model) => {
  expect(chatSpan(name, args)).toMatchObject({ "gen_ai.provider.name": provider, "gen_ai.request.model": model });
});

test.each([
  ["ours", { finish_reason: "MAX_TOKENS" }, "MAX_TOKENS"],
  ["the reference's", { id: "1", choices: [{ finish_reason: "length" }] }, "length"],
  ["no", null, undefined],
])("the finish reason is the provider's, from %s data", (_, raw_data, reason) => {
  const attributes = chatSpan("gpt-4.1", {}, { raw_data });
  expect(attributes["gen_ai.response.finish_reasons"]).toEqual(reason && [reason]);
  expect(JSON.parse(attributes["gen_ai.output.messages"])[0].finish_reason).toBe(reason ?? "unknown");
});
