import { z } from "zod";
import { endpointKeyOf, type ModelCaller } from "./caller.ts";
import type { Endpoint } from "./endpoint.ts";
import { ModelError, meaningOfError } from "./errors.ts";
import { openAiUrl } from "./protocol.ts";
import { describe, Refusal, refusalIn } from "./refusal.ts";
import { retryAfter } from "./retries.ts";
import { send } from "./send.ts";

const TIMEOUT_MS = 120_000;

type Route = "embeddings" | "chat/completions";

const Usage = z
  .object({ prompt_tokens: z.number(), completion_tokens: z.number().default(0) })
  .nullish()
  .catch(null);
const Embeddings = z.object({
  data: z.array(z.object({ index: z.number().default(0), embedding: z.array(z.number()).min(1) })),
});
const Completion = z.object({
  choices: z.array(z.object({ message: z.object({ content: z.string().nullish() }) })).min(1),
});

/** What a call gave, and what it cost in US dollars, if that is known. */
interface Paid<T> {
  value: T;
  cost: number | undefined;
}

function failureOf(endpoint: Endpoint, error: unknown, cost: number | undefined): ModelError {
  if (!(error instanceof Refusal)) {
    const cause = error instanceof z.ZodError ? "the answer is not in OpenAI's format" : String(error);
    return new ModelError("transient", describe(endpoint, cause), { cost });
  }
  const { status, headers, message } = error;
  const { kind, rateLimited } = meaningOfError(status, message);
  const details = { status, rateLimited, retryAfterMs: retryAfter(headers, message) };
  return new ModelError(kind, describe(endpoint, `${status ?? ""} ${message}`), details);
}

async function attempt<T>(
  endpoint: Endpoint,
  route: Route,
  fields: object,
  signal: AbortSignal,
  read: (answer: unknown) => T,
): Promise<Paid<T>> {
  let cost: number | undefined;
  try {
    const body = { model: endpoint.model, ...fields };
    const request = { url: openAiUrl(endpoint, route), body, openAi: true as const };
    const response = await send(endpoint, request, AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]));
    const answer = (await response.json()) as { error?: unknown; usage?: unknown };
    if (answer.error) throw refusalIn(answer.error);
    const usage = Usage.parse(answer.usage);
    const dollars = usage ? endpoint.price?.(usage) : undefined;
    cost = Number.isFinite(dollars) ? dollars : undefined;
    return { value: read(answer), cost };
  } catch (error) {
    signal.throwIfAborted();
    throw failureOf(endpoint, error, cost);
  }
}

/** A search is part of a turn that is already paid for, so a halt does not bar it. A refused permit does. */
async function post<T>(
  caller: ModelCaller,
  endpoint: Endpoint,
  route: Route,
  fields: object,
  read: (answer: unknown) => T,
): Promise<T> {
  const signal = caller.signals.abandon;
  const { value } = await caller.send({
    endpointKey: endpointKeyOf(endpoint),
    signal,
    attempt: () => attempt(endpoint, route, fields, signal, read),
    costOf: ({ cost }) => cost,
  });
  return value;
}

/** A vector for each text. */
export function embed(caller: ModelCaller, endpoint: Endpoint, input: readonly string[]): Promise<Float32Array[]> {
  return post(caller, endpoint, "embeddings", { input }, (answer) => {
    const { data } = Embeddings.parse(answer);
    if (data.length !== input.length) throw new Error(`${data.length} vectors came for ${input.length} texts`);
    if (new Set(data.map(({ embedding }) => embedding.length)).size > 1)
      throw new Error("the vectors differ in length");
    return data.sort((a, b) => a.index - b.index).map(({ embedding }) => new Float32Array(embedding));
  });
}

/** An answer in JSON that fits a schema. Null if the model declines. */
export function answerInJson(
  caller: ModelCaller,
  endpoint: Endpoint,
  prompt: string,
  format: { name: string; schema: object },
): Promise<string | null> {
  const fields = {
    messages: [{ role: "user", content: prompt }],
    response_format: { type: "json_schema", json_schema: { ...format, strict: true } },
    ...(endpoint.model.startsWith("gpt-5") && { reasoning_effort: "low" }),
  };
  return post(caller, endpoint, "chat/completions", fields, (answer) => {
    const { choices } = Completion.parse(answer);
    const value = choices[0]?.message.content || null;
    // A server that ignores the format would otherwise empty every search, and the agent would be blamed.
    if (value !== null) JSON.parse(value);
    return value;
  });
}
