import { afterAll, beforeEach } from "vitest";
import type { Prompt, Reply } from "../../src/core/participant.ts";
import { type CallOptions, callModel } from "../../src/models/call.ts";
import { resolveEndpoint } from "../../src/models/endpoint.ts";
import { ModelError } from "../../src/models/errors.ts";
import { type Answer, answer, KEY, PROMPT, startProvider } from "../support/provider.ts";
import { sse } from "../support/provider-replies.ts";

export const provider = await startProvider();
afterAll(provider.close);
beforeEach(() => {
  provider.queue.length = 0;
  provider.requests.length = 0;
});

export const MODELS = [
  "openai/gpt-4.1",
  "azure/gpt-4.1",
  "openai/responses/gpt-5",
  "anthropic/claude-sonnet-4-5",
  "gemini/gemini-2.5-flash",
  "vertex_ai/gemini-2.5-pro",
  "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
];

export function call(model: string, args: object = {}, options: Partial<CallOptions> & { prompt?: Prompt } = {}) {
  const endpoint = resolveEndpoint(
    model,
    { api_base: provider.url, vertex_project: "shop", api_key: KEY, temperature: 0, seed: 7, stream: true, ...args },
    {},
  );
  return callModel(endpoint, options.prompt ?? PROMPT, { signal: new AbortController().signal, ...options });
}

export async function failure(...args: Parameters<typeof call>) {
  const outcome = await call(...args).catch((error) => error);
  if (outcome instanceof ModelError) return outcome;
  throw new Error(`Expected a ModelError, not ${JSON.stringify(outcome)}`);
}

export const streamed =
  (...events: unknown[]): Answer =>
  (response) =>
    response.end(Buffer.concat(sse(...events)));
export const refusal = (status: number, message: string) => answer(status, { error: { message } });

export const sent = () => provider.requests.at(-1)?.body ?? {};

/** The prompt after a reply, once that has been stored as JSON and its call ids mended. */
export function after({ content, tool_calls, raw_data }: Reply): Prompt {
  const calls = tool_calls.map((made, index) => ({ ...made, id: `mended_${index}`, requestor: "assistant" as const }));
  const turn = { role: "assistant" as const, content, tool_calls: calls.length ? calls : null, raw_data };
  const results = calls.map(({ id }) => ({ role: "tool" as const, id, content: "found", error: false }));
  return { ...PROMPT, history: [...PROMPT.history, JSON.parse(JSON.stringify(turn)), ...results] };
}
