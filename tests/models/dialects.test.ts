// What one provider's SDK or documentation adds to its protocol.
import { expect, test } from "vitest";
import { answer } from "../support/provider.ts";
import { chunk, completion, SIGNATURE } from "../support/provider-replies.ts";
import { after, call, failure, provider, refusal, sent, streamed } from "./support.ts";

const GEMINI = "gemini/gemini-3-flash";
const RESPONSES = "openai/responses/gpt-5";
const ended = (finishReason: string, ...parts: object[]) =>
  streamed({ candidates: [{ content: { parts }, finishReason }] });

test.for([true, false])("Claude's thinking tokens are counted (stream: %s)", async (stream) => {
  expect((await call("claude-sonnet-4-5", { stream })).usage).toMatchObject({
    completion_tokens: 50,
    reasoning_tokens: 20,
  });
});

test("Responses counts cache writes, and a message's phase goes back although nothing was reasoned", async () => {
  const message = {
    type: "message",
    role: "assistant",
    phase: "final_answer",
    content: [{ type: "output_text", text: "Yes." }],
  };
  const usage = {
    input_tokens: 9,
    output_tokens: 1,
    input_tokens_details: { cached_tokens: 0, cache_write_tokens: 8 },
  };
  provider.queue.push(answer(200, { status: "completed", output: [message], usage }));
  const reply = await call(RESPONSES);
  expect(reply.usage?.cache_write_tokens).toBe(8);
  await call(RESPONSES, {}, { prompt: after(reply) });
  expect((sent().input as object[]).at(-1)).toEqual(message);
});

test.for([
  [{ id: "c1" }, { id: "mended_0" }],
  [{}, {}],
])("a Gemini call with %j and its result both go back with %j", async ([given, returned]) => {
  provider.queue.push(
    ended("STOP", { functionCall: { ...given, name: "find", args: {} }, thoughtSignature: SIGNATURE }),
  );
  await call(GEMINI, {}, { prompt: after(await call(GEMINI)) });
  expect((sent().contents as { parts: object[] }[]).slice(-2).flatMap(({ parts }) => parts)).toEqual([
    { function_call: { ...returned, name: "find", args: {} }, thoughtSignature: SIGNATURE },
    { function_response: { ...returned, name: "find", response: { content: "found" } } },
  ]);
});

test("DeepSeek's demand for reasoning on every turn is met", async () => {
  const model = "deepseek/deepseek-flash";
  const prompt = after(await call(model));
  provider.queue.push(refusal(400, "The `reasoning_content` in the thinking mode must be passed back to the API."));
  const { adaptation } = await failure(model, {}, { prompt });
  expect(adaptation).toBe("history:blank_reasoning");
  await call(model, {}, { prompt, adaptations: [`${adaptation}`, "history:user_first"] });
  const turns = (sent().messages as { role: string }[]).filter(({ role }) => role === "assistant");
  expect(turns).toMatchObject([{ reasoning_content: "" }, { reasoning_content: "Hmm." }]);
});

test("Mistral's thinking goes back with its signature", async () => {
  const thought = { type: "thinking", thinking: [{ type: "text", text: "Hmm." }], signature: SIGNATURE };
  const args = { seed: null };
  provider.queue.push(streamed(chunk({ content: [thought] }), chunk({ content: "Yes." }, "stop")));
  await call("mistral/m", args, { prompt: after(await call("mistral/m", args)) });
  expect((sent().messages as object[]).at(-1)).toMatchObject({ content: [thought, { text: "Yes." }] });
});

test("xAI's own figure is the cost", async () => {
  const usage = { prompt_tokens: 9, completion_tokens: 1, cost_in_usd_ticks: 25_000_000 };
  provider.queue.push(answer(200, { ...completion({ content: "Yes." }), usage }));
  expect((await call("xai/grok-4")).cost).toBe(0.0025);
});

test.for([
  ["groq/m", "transient", refusal(498, "capacity_exceeded")],
  ["groq/m", "transient", streamed(chunk({ content: "Half" }), { x_groq: { error: "over capacity" } }, "[DONE]")],
  [
    "fireworks_ai/m",
    "fatal",
    refusal(412, "Account a is suspended, possibly due to reaching the monthly spending limit"),
  ],
  [
    "together_ai/m",
    "context",
    refusal(400, "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4097."),
  ],
  ["claude-sonnet-4-5", "fatal", streamed({ type: "error", error: { type: "billing_error", message: "No." } })],
  [RESPONSES, "rejected", streamed({ type: "response.failed", response: { error: { code: "invalid_prompt" } } })],
  [GEMINI, "fatal", ended("PUP_LIMITED_DISABLED")],
  [GEMINI, "rejected", ended("MISSING_THOUGHT_SIGNATURE")],
] as const)("failure %# of %s is %s", async ([model, kind, reply]) => {
  provider.queue.push(reply);
  expect(await failure(model)).toMatchObject({ kind, adaptation: undefined });
  expect(provider.queue).toEqual([]);
});
