import { z } from "zod";
import { meaningOfError } from "./decisions.ts";
import type { Endpoint } from "./endpoint.ts";
import { ModelError } from "./errors.ts";
import { openAiUrl } from "./protocols/openai-url.ts";
import { retryAfter } from "./rate-limits.ts";
import { describe, Refusal, refusalIn } from "./refusal.ts";
import { send } from "./send.ts";

const TIMEOUT_MS = 120_000;

const Usage = z
  .object({ prompt_tokens: z.number(), completion_tokens: z.number().default(0) })
  .nullish()
  .catch(null);
const Embeddings = z.object({
  data: z.array(z.object({ index: z.number().default(0), embedding: z.array(z.number()).min(1) })),
  usage: Usage,
});
const Completion = z.object({
  choices: z.array(z.object({ message: z.object({ content: z.string().nullish() }) })).min(1),
  usage: Usage,
});

/** What a call gave, and what it cost in US dollars as far as that is known. */
export interface Paid<T> {
  value: T;
  cost: number;
}

function failureOf(endpoint: Endpoint, error: unknown): ModelError {
  if (!(error instanceof Refusal)) {
    const cause = error instanceof z.ZodError ? "the answer is not in OpenAI's format" : String(error);
    return new ModelError("transient", describe(endpoint, cause));
  }
  const { status, headers, message } = error;
  const { kind, rateLimited } = meaningOfError(status, message);
  const details = { status, rateLimited, retryAfterMs: retryAfter(headers, message) };
  return new ModelError(kind, describe(endpoint, `${status ?? ""} ${message}`), details);
}

async function post<T>(
  endpoint: Endpoint,
  route: "embeddings" | "chat/completions",
  fields: object,
  signal: AbortSignal,
  read: (answer: unknown) => { value: T; usage?: z.infer<typeof Usage> },
): Promise<Paid<T>> {
  try {
    const body = { model: endpoint.model, ...fields };
    const request = { url: openAiUrl(endpoint, route), body, openAi: true as const };
    const response = await send(endpoint, request, AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]));
    const answer = (await response.json()) as { error?: unknown };
    if (answer.error) throw refusalIn(answer.error);
    const { value, usage } = read(answer);
    return { value, cost: (usage && endpoint.price?.(usage)) || 0 };
  } catch (error) {
    signal.throwIfAborted();
    throw failureOf(endpoint, error);
  }
}

/** One attempt at a vector for each text. Throws a `ModelError`, or the signal's reason. */
export function embed(
  endpoint: Endpoint,
  input: readonly string[],
  signal: AbortSignal,
): Promise<Paid<Float32Array[]>> {
  return post(endpoint, "embeddings", { input }, signal, (answer) => {
    const { data, usage } = Embeddings.parse(answer);
    if (data.length !== input.length) throw new Error(`${data.length} vectors came for ${input.length} texts`);
    if (new Set(data.map(({ embedding }) => embedding.length)).size > 1)
      throw new Error("the vectors differ in length");
    return { value: data.sort((a, b) => a.index - b.index).map(({ embedding }) => new Float32Array(embedding)), usage };
  });
}

/** One attempt at an answer in JSON that fits a schema. Null if the model declines. Throws as `embed` does. */
export function answerInJson(
  endpoint: Endpoint,
  prompt: string,
  format: { name: string; schema: object },
  signal: AbortSignal,
): Promise<Paid<string | null>> {
  const fields = {
    messages: [{ role: "user", content: prompt }],
    response_format: { type: "json_schema", json_schema: { ...format, strict: true } },
    ...(endpoint.model.startsWith("gpt-5") && { reasoning_effort: "low" }),
  };
  return post(endpoint, "chat/completions", fields, signal, (answer) => {
    const { choices, usage } = Completion.parse(answer);
    const value = choices[0]?.message.content || null;
    // A server that ignores the format would otherwise empty every search, and the agent would be blamed.
    if (value !== null) JSON.parse(value);
    return { value, usage };
  });
}
