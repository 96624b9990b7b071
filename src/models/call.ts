import type { Prompt, Reply } from "../core/participant.ts";
import type { Value } from "../core/values/value.ts";
import { adapted, type Call } from "./adaptations.ts";
import type { Endpoint } from "./endpoint.ts";
import { ModelError } from "./errors.ts";
import { authorOf, type Draft, type Protocol, visibleText, type WireRequest } from "./protocol.ts";
import { anthropic } from "./protocols/anthropic.ts";
import { bedrock } from "./protocols/bedrock.ts";
import { chatCompletions } from "./protocols/chat-completions.ts";
import { gemini } from "./protocols/gemini.ts";
import { responses } from "./protocols/responses.ts";
import type { ProtocolName } from "./providers.ts";
import { type Allowance, type RateLimits, rateLimits } from "./rate-limits.ts";
import { receive } from "./receive.ts";
import { describe, explain, Refusal, redact } from "./refusal.ts";
import { send } from "./send.ts";
import { Watchdog } from "./watchdog.ts";

export type { Allowance, RateLimits };

/** One request and what came back, without secrets. A streamed reply is put together. */
export interface Exchange {
  url: string;
  request: unknown;
  status: number | null;
  response: unknown;
  error: string | null;
  seconds: number;
}

export interface CallOptions {
  signal: AbortSignal;
  adaptations?: readonly string[] | undefined;
  onExchange?: ((exchange: Exchange) => void) | undefined;
  onLimits?: ((limits: RateLimits) => void) | undefined;
}

/** A draft with the status of the answer that it came in. */
type Attempt = Draft<unknown> & { status?: number | undefined };

const PROTOCOLS: Record<ProtocolName, Protocol> = { chat: chatCompletions, responses, anthropic, gemini, bedrock };

function costOf({ price }: Endpoint, { usage, cost }: Draft<unknown>): number | undefined {
  const dollars = cost ?? (usage && price?.(usage));
  return Number.isFinite(dollars) ? dollars : undefined;
}

function replyOf(endpoint: Endpoint, draft: Draft<unknown>): Reply {
  const { text, blank, calls, reasoning } = PROTOCOLS[endpoint.protocol].content(draft.parts);
  return {
    content: visibleText(text) || (blank ? "" : null),
    tool_calls: calls.map((call) => ({
      id: String(call.id),
      name: String(call.name),
      arguments: String(call.arguments),
    })),
    usage: draft.usage ?? null,
    cost: costOf(endpoint, draft) ?? null,
    raw_data: {
      finish_reason: draft.finish ?? null,
      ...(reasoning !== undefined && { reasoning: { author: authorOf(endpoint), data: reasoning as Value } }),
    },
  };
}

async function attempt(endpoint: Endpoint, request: WireRequest, draft: Attempt, options: CallOptions): Promise<Reply> {
  const watchdog = new Watchdog(endpoint, options.signal);
  const noteAnswer = ({ status, headers }: Response | Refusal): void => {
    draft.status ??= status;
    const limits = headers && options.onLimits && rateLimits(headers);
    if (limits) options.onLimits?.(limits);
  };
  try {
    const response = await send(endpoint, request, watchdog.signal);
    noteAnswer(response);
    await receive(response, PROTOCOLS[endpoint.protocol], draft, () => watchdog.progressed(draft));
  } catch (error) {
    if (error instanceof Refusal) noteAnswer(error);
    // A reply that is whole has been paid for, whatever then becomes of its connection.
    if (!draft.finish || error instanceof ModelError) throw watchdog.signal.aborted ? watchdog.signal.reason : error;
  } finally {
    watchdog.stop();
  }
  if (!draft.finish)
    throw new Error(draft.parts.length > 0 ? "the reply stopped half-way" : "the answer holds no reply");
  return replyOf(endpoint, draft);
}

function failureOf(call: Call, error: unknown, draft: Draft<unknown>, adaptations: readonly string[]): ModelError {
  const cost = costOf(call.endpoint, draft);
  if (error instanceof Refusal) return explain(call, error, adaptations, cost);
  const causes = [error, (error as Error | undefined)?.cause].filter((cause) => cause instanceof Error);
  const message = describe(call.endpoint, causes.map((cause) => cause.message).join(": ") || String(error));
  return new ModelError(error instanceof ModelError ? error.kind : "transient", message, { cost });
}

/** One attempt. Throws a `ModelError`, or the signal's reason. */
export async function callModel(endpoint: Endpoint, prompt: Prompt, options: CallOptions): Promise<Reply> {
  const { signal, adaptations = [], onExchange } = options;
  signal.throwIfAborted();
  const call = adapted({ endpoint, prompt }, adaptations);
  const request = PROTOCOLS[call.endpoint.protocol].request(call);
  const draft: Attempt = { parts: [] };
  const started = Date.now();
  const outcome = await attempt(call.endpoint, request, draft, options).catch((error) =>
    failureOf(call, error, draft, adaptations),
  );
  const seconds = (Date.now() - started) / 1000;
  const failed = outcome instanceof ModelError;

  if (onExchange) {
    const shown = (value: unknown): unknown =>
      JSON.parse(JSON.stringify(value), (_, item) => (typeof item === "string" ? redact(endpoint, item) : item));
    onExchange({
      url: redact(endpoint, request.url),
      request: shown(request.body),
      status: draft.status ?? null,
      response: failed ? null : shown(outcome),
      error: failed ? outcome.message : null,
      seconds,
    });
  }
  if (!failed) return { ...outcome, generation_time_seconds: seconds };
  signal.throwIfAborted();
  throw outcome;
}
