import { adaptationFor, type Call } from "./adaptations.ts";
import type { Endpoint } from "./endpoint.ts";
import { failureKind, ModelError } from "./errors.ts";
import { retryAfter } from "./rate-limits.ts";

const LONGEST_MESSAGE = 600;
/** A shorter value is a placeholder such as `x`, and hiding it would garble every word. */
const SHORTEST_SECRET = 4;

/** A provider's own report of a failure: an error status, or an error inside a stream. */
export class Refusal extends Error {
  readonly status: number | undefined;
  readonly headers: Headers | undefined;

  constructor(body: string, status?: number, headers?: Headers) {
    super(body);
    this.status = status;
    this.headers = headers;
  }
}

/** An error object that came with status 200. Some carry the status that they would have had. */
export function refusalIn(error: unknown): Refusal {
  const code = Number((error as { code?: unknown }).code);
  return new Refusal(JSON.stringify({ error }), code >= 400 && code < 600 ? code : undefined);
}

/** Text without the endpoint's key and extra headers. */
export function redact({ secrets }: Pick<Endpoint, "secrets">, text: string): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)])
    .reduce((rest, secret) => rest.replaceAll(secret, "[key]"), text);
}

function wordsOf(body: string): string {
  try {
    const parsed = [JSON.parse(body)].flat()[0];
    const message = parsed.error?.message ?? parsed.error ?? parsed.message ?? parsed.detail;
    const code = parsed.error?.code;
    if (typeof message !== "string" || parsed.error?.metadata?.raw) return body;
    return typeof code === "string" ? `${message} (${code})` : message;
  } catch {
    return body.replace(/<[^<>]*>/g, " ");
  }
}

/** One line, safe to store and to print. */
export function describe(endpoint: Endpoint, text: string): string {
  const line = redact(endpoint, text)
    .replace(/[\s\p{Cc}]+/gu, " ")
    .trim();
  return `${endpoint.model}: ${line.slice(0, LONGEST_MESSAGE)}`;
}

/** Says whose failure a refusal is, and what to do about it. */
export function explain(call: Call, refusal: Refusal, adaptations: readonly string[], cost?: number): ModelError {
  const { status, headers, message: body } = refusal;
  const kind = failureKind(status, body);
  const mendable = kind === "rejected" || (status === 404 && body.includes("v1/responses"));
  const offered = mendable ? adaptationFor(call, body) : undefined;
  const adaptation = offered && !adaptations.includes(offered) ? offered : undefined;
  const redirected = status !== undefined && status >= 300 && status < 400;
  const words = redirected
    ? "The server redirects, and a key never follows a redirect. Correct api_base."
    : wordsOf(body);
  return new ModelError(adaptation ? "rejected" : kind, describe(call.endpoint, `${status ?? ""} ${words}`), {
    status,
    adaptation,
    cost,
    retryAfterMs: retryAfter(headers, body),
    rateLimited: kind === "transient" && (status === 429 || /rate_limit|throttlingException/i.test(body)),
  });
}
