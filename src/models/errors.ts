import type { Adaptation } from "./departures.ts";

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
  adaptation?: Adaptation | undefined;
  /** What the abandoned call cost, in US dollars, if that is known. */
  cost?: number | undefined;
  status?: number | undefined;
}

export class ModelError extends Error {
  readonly kind: FailureKind;
  readonly retryAfterMs: number | undefined;
  readonly rateLimited: boolean;
  readonly adaptation: Adaptation | undefined;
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
