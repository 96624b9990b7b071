import { expect, test } from "vitest";
import { priceOf } from "../../src/models/prices.ts";
import { answer } from "../support/provider.ts";
import { completion } from "../support/provider-replies.ts";
import { call, provider } from "./support.ts";

const usage = { prompt_tokens: 1_000_000, completion_tokens: 0 };

async function costWith(model: string, args: object, fields: object) {
  provider.queue.push(answer(200, { ...completion({ content: "Yes." }), usage, ...fields }));
  return (await call(model, args)).cost;
}

test("a call costs what the tier that answered it does, or is unknown", async () => {
  const priority = { service_tier: "priority" };
  expect(await costWith("gpt-4.1", priority, priority)).toBeCloseTo(3.5);
  expect(await costWith("gpt-4.1", priority, {})).toBeCloseTo(3.5);
  expect(await costWith("gpt-4.1", priority, { service_tier: "default" })).toBeCloseTo(2);
  expect(await costWith("gpt-4.1", {}, { service_tier: "scale" })).toBeNull();
  expect(priceOf("gpt-4.1", { service_tier: "scale" })).toBeNull();
});

test("Claude's cache writes for an hour cost more than those for five minutes", async () => {
  const costOf = async (hour: number) => {
    const cache_creation = { ephemeral_5m_input_tokens: 1000 - hour, ephemeral_1h_input_tokens: hour };
    const counts = { input_tokens: 0, output_tokens: 0, cache_creation_input_tokens: 1000, cache_creation };
    provider.queue.push(
      answer(200, { content: [{ type: "text", text: "Yes." }], stop_reason: "end_turn", usage: counts }),
    );
    return (await call("claude-sonnet-4-5")).cost;
  };
  expect(await costOf(0)).toBeCloseTo(3.75e-3, 9);
  expect(await costOf(400)).toBeCloseTo((600 * 3.75 + 400 * 6) / 1e6, 9);
});

test("with the user's own key, OpenRouter's fee is added to the upstream cost", async () => {
  const withKey = (cost_details: object) => ({ usage: { ...usage, is_byok: true, cost: 0.1, cost_details } });
  expect(await costWith("openrouter/openai/gpt-4.1", {}, withKey({ upstream_inference_cost: 2 }))).toBeCloseTo(2.1);
  expect(await costWith("openrouter/openai/gpt-4.1", {}, withKey({}))).toBeNull();
});
