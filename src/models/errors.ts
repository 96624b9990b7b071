/**
 * - `transient`: worth trying again
 * - `fatal`: needs a person, such as a bad key or an unknown model
 * - `context`: the conversation no longer fits the model
 * - `oversize`: the model wrote more than a reply may hold
 * - `rejected`: this one request was refused
 */
export type FailureKind = "transient" | "fatal" | "context" | "oversize" | "rejected";

export interface FailureDetails {
  retryAfterMs?: number | undefined;
  /** The provider asked for fewer requests, as opposed to failing. */
  rateLimited?: boolean | undefined;
  /** Add this to the call's `adaptations` and try again, such as `drop:temperature` or `protocol:responses`. */
  adaptation?: string | undefined;
  /** What the abandoned call cost, in US dollars, if that is known. */
  cost?: number | undefined;
  status?: number | undefined;
}

export class ModelError extends Error {
  readonly kind: FailureKind;
  readonly retryAfterMs: number | undefined;
  readonly rateLimited: boolean;
  readonly adaptation: string | undefined;
  readonly cost: number | undefined;
  readonly status: number | undefined;

  constructor(kind: FailureKind, message: string, details: FailureDetails = {}) {
    super(message);
    this.kind = kind;
    this.retryAfterMs = details.retryAfterMs;
    this.rateLimited = details.rateLimited ?? false;
    this.adaptation = details.adaptation;
    this.cost = details.cost;
    this.status = details.status;
  }
}

/** A model that cannot be reached as it is named or configured. */
export class EndpointError extends Error {}

const QUOTA_SPENT =
  /insufficient_quota|credit balance is too low|insufficient (balance|credits)|billing_(hard_limit|error)|monthly spending limit|reached your specified (workspace )?API usage limits|PerDay/i;
const BAD_SETUP =
  /API_KEY_INVALID|(invalid|incorrect)[ _]api[ _]key|api key (not valid|expired)|model_not_found|model_decommissioned|invalid[ _]model|not a valid model|model identifier is invalid|model not (exist|found)|(unknown|no such) model|on-demand throughput/i;
const TOO_LONG =
  /context.{0,20}(length|window|limit|size)|too many (input )?tokens|(prompt|input) is too long|input token count.{0,40}exceeds|maximum (prompt|model) length|reduce the length of the messages|tokens \+ .?max_new_tokens.? must be/i;
/** The server could not parse what its own model wrote, which another sample may mend. */
const BAD_SAMPLE = /tool_use_failed|output_parse_failed/;
/** Inside a stream, these codes stand for a request that would be refused again. */
const BAD_PROMPT = /"(invalid_prompt|bio_policy|misalignment_policy_violation)"/;
/** 498 is Groq's, for a flex tier that is full. */
const BUSY = [408, 409, 424, 429, 498];

/** Whose failure an answer with this status and text is. There is no status if the failure came inside a stream. */
export function failureKind(status: number | undefined, text: string): FailureKind {
  if (QUOTA_SPENT.test(text)) return "fatal";
  if (status && BUSY.includes(status)) return "transient";
  if (status && ((status >= 300 && status < 400) || [401, 402, 403, 404, 405].includes(status))) return "fatal";
  // Some servers report an overflow as their own failure, but a gateway's page never does.
  if (TOO_LONG.test(text) && (!status || status <= 500)) return "context";
  if (!status && BAD_PROMPT.test(text)) return "rejected";
  if (!status || status >= 500 || BAD_SAMPLE.test(text)) return "transient";
  return BAD_SETUP.test(text) ? "fatal" : "rejected";
}
