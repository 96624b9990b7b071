import { expect, test } from "vitest";
import type { Prompt } from "../../src/core/participant.ts";
import { bedrockSchema, geminiSchema } from "../../src/models/protocols/tool-schemas.ts";
import { answer } from "../support/provider.ts";
import { completion, SIGNATURE } from "../support/provider-replies.ts";
import { after, call, MODELS, provider, sent } from "./support.ts";

async function noted(model: string, args: object, options: { prompt?: Prompt; likeReference?: boolean } = {}) {
  const departures: string[] = [];
  const reply = await call(model, args, { ...options, onDeparture: (name) => departures.push(name) });
  return { reply, departures: departures.sort(), text: JSON.stringify(sent()) };
}

test.for([...MODELS, "ollama_chat/m"])(
  "like the reference, %s is sent no stream, cache mark or reasoning",
  async (model) => {
    const prompt = after(await call(model));
    provider.queue.push(...(model.includes("responses") ? [answer(200, { status: "completed", output: [] })] : []));
    const { text, departures } = await noted(model, {}, { prompt, likeReference: true });
    expect(`${provider.requests.at(-1)?.url} ${text}`).not.toMatch(/stream(?!":false)|cache|Hmm|encrypted/i);
    expect(text.includes(SIGNATURE)).toBe(model.includes("gemini"));
    expect(departures).toEqual([]);
  },
);

test.for([
  ["hosted_vllm/m", ["reasoning_returned"]],
  ["deepseek/deepseek-reasoner", ["reasoning_returned"]],
  ["claude-sonnet-4-5", ["prompt_cached", "reasoning_returned"]],
  ["ollama_chat/m", ["calls_returned", "reasoning_returned"]],
  ["xai/grok-4", []],
  ["groq/m", []],
] as const)("the second turn of %s records %j", async ([model, expected]) => {
  const { text, departures } = await noted(model, { stream: null }, { prompt: after(await call(model)) });
  expect(departures).toEqual(expected);
  expect(text.includes("Hmm.")).toBe(expected.length > 0);
});

test("an effort that the reference drops is sent, or like the reference dropped, and either is recorded", async () => {
  const args = { stream: false, reasoning_effort: "high" };
  expect(await noted("openai/qwen", args)).toMatchObject({
    departures: ["effort_sent"],
    text: expect.stringContaining("high"),
  });
  const like = await noted("openai/qwen", args, { likeReference: true });
  expect([like.departures, like.text.includes("high")]).toEqual([["effort_dropped"], false]);
  expect((await noted("hosted_vllm/qwen", args)).departures).toEqual([]);
});

test("thinking that the reference would show is hidden, and recorded", async () => {
  provider.queue.push(...Array(2).fill(answer(200, completion({ content: "Hmm.</think>Yes." }))));
  const plain = { stream: false };
  expect(await noted("m", plain)).toMatchObject({ reply: { content: "Yes." }, departures: ["thinking_hidden"] });
  expect((await noted("m", plain, { likeReference: true })).reply.content).toBe("Hmm.</think>Yes.");
});

test("commentary and the final answer of Responses are kept apart, or like the reference only the first is kept", async () => {
  const said = (phase: string, text: string) => ({ type: "message", phase, content: [{ type: "output_text", text }] });
  const output = [said("commentary", "Let me look."), said("final_answer", "It has shipped.")];
  provider.queue.push(...Array(2).fill(answer(200, { status: "completed", output })));
  expect(await noted("openai/responses/gpt-5", { stream: false })).toMatchObject({
    reply: { content: "Let me look.\n\nIt has shipped." },
    departures: ["reply_kept_whole"],
  });
  expect((await noted("openai/responses/gpt-5", {}, { likeReference: true })).reply.content).toBe("Let me look.");
});

test.for([true, false])("Ollama gets its options, and its reply is read (stream: %s)", async (stream) => {
  const reply = await call("ollama/m", { stream, num_ctx: 32_768, top_k: 20, max_tokens: 9, reasoning_effort: "none" });
  expect(sent()).toMatchObject({ options: { num_ctx: 32_768, top_k: 20, num_predict: 9, seed: 7 }, think: false });
  expect(reply).toMatchObject({
    content: "Let me sée.",
    tool_calls: [{ name: "find", arguments: '{"id":"A1"}' }],
    usage: { prompt_tokens: 1000, completion_tokens: 50 },
  });
});

test("a whole number that Claude writes as a float stays one", async () => {
  const use = '{"type": "tool_use", "id": "a", "name": "pay", "input": {"amount": 25.0}}';
  provider.queue.push(answer(200, `{"content": [${use}], "stop_reason": "tool_use"}`));
  expect((await call("claude-sonnet-4-5")).tool_calls[0]?.arguments).toBe('{"amount":25.0}');
});

test.for([
  ["claude-opus-4-5", 64_000],
  ["claude-opus-4-7", 128_000],
  ["claude-opus-5", 128_000],
  ["claude-opus-4-20250514", 32_000],
] as const)("%s may write %i tokens", async ([model, max_tokens]) => {
  await call(model);
  expect(sent()).toMatchObject({ max_tokens });
});

test("Gemini's schema has no null type, foreign keyword or endless reference", () => {
  const Node = { properties: { next: { $ref: "#/$defs/Node" } }, type: "object", additionalProperties: false };
  const note = { anyOf: [{ type: "string" }, { type: "null" }], default: null, description: "Why." };
  const properties = { note, tree: { $ref: "#/$defs/Node" }, size: { type: "integer", enum: [1, 2] } };
  expect(geminiSchema({ $defs: { Node }, properties, type: "object" })).toEqual({
    type: "object",
    properties: {
      note: { anyOf: [{ type: "string", nullable: true, description: "Why." }] },
      tree: { type: "object", properties: { next: { type: "object" } } },
      size: { type: "integer" },
    },
  });
});

test("Bedrock's schema has its references expanded, and no title", () => {
  const [$defs, items] = [{ Leg: { type: "object", title: "Leg" } }, { $ref: "#/$defs/Leg" }];
  expect(JSON.stringify(bedrockSchema({ $defs, properties: { legs: { items } }, title: "parameters" }))).toBe(
    '{"type":"object","properties":{"legs":{"items":{"type":"object","title":"Leg"}}},"required":[]}',
  );
});
