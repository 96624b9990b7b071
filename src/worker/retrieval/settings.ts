import type { Domain } from "../../core/domain.ts";
import {
  chooseRetrieval,
  type Retrieval,
  RetrievalError,
  type RetrievalOptions,
  type RetrievalRequest,
  type SearchModels,
} from "../../core/retrieval.ts";
import { splitSecrets } from "../../core/secrets.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import { EndpointError } from "../../models/errors.ts";
import type { Env } from "../platform/env.ts";
import { invalid, priceUnknown } from "../platform/problem.ts";
import { endpointFor } from "../tenants/endpoints.ts";

export type SearchRole = keyof SearchModels;

/** Throws an `EndpointError` that names the remedy. The options must hold their keys. */
export function searchEndpoint(env: Env, { models, options }: Retrieval, role: SearchRole): Endpoint {
  const price = options[`${role}_cost_per_token`];
  const args = {
    ...(typeof price === "number" && { input_cost_per_token: price, output_cost_per_token: price }),
    api_base: options[`${role}_api_base`] ?? undefined,
    api_key: options[`${role}_api_key`] ?? undefined,
  };
  try {
    const endpoint = endpointFor(env, models[role] ?? "", args);
    if (endpoint.protocol === "chat" || endpoint.protocol === "ollama") return endpoint;
    throw new EndpointError(`${models[role]} is not served over OpenAI's protocol. Choose another ${role}_model.`);
  } catch (error) {
    if (!(error instanceof EndpointError)) throw error;
    const remedy = error.message.replace(/\bapi_(key|base)\b/g, `${role}_$&`);
    throw new EndpointError(remedy.replace("the model's arguments", "retrieval_config_kwargs"));
  }
}

/** The configuration that a request names, whether or not its models can be reached. */
export function requireRetrieval(domain: Domain, request: RetrievalRequest): Retrieval | null {
  try {
    return chooseRetrieval(domain, request);
  } catch (error) {
    throw error instanceof RetrievalError ? invalid("retrieval_config", error.message) : error;
  }
}

export interface RetrievalPlan {
  /** What may be stored and shown. Empty for a domain without documents. */
  settings: { retrieval_config?: string; retrieval_config_kwargs?: RetrievalOptions };
  secret: RetrievalOptions;
}

/** Refuses a configuration that the domain lacks, or that lacks its key, or under a cap its price. */
export function planRetrieval(
  env: Env,
  domain: Domain,
  request: RetrievalRequest & { max_cost?: number | null | undefined },
): RetrievalPlan {
  const retrieval = requireRetrieval(domain, request);
  if (!retrieval) return { settings: {}, secret: {} };
  const isCapped = Boolean(request.max_cost) || env.tenant?.quotas.spend !== undefined;
  try {
    for (const role of ["embedding", "reranker"] as const) {
      if (!retrieval.models[role] || searchEndpoint(env, retrieval, role).price || !isCapped) continue;
      const remedy = `Give ${role}_cost_per_token in retrieval_config_kwargs, or 0 if it is free.`;
      throw priceUnknown(retrieval.models[role], remedy);
    }
  } catch (error) {
    if (!(error instanceof EndpointError)) throw error;
    const configs = Object.entries(domain.retrieval?.configs ?? {});
    const keyless = configs.flatMap(([name, { embedding, reranker }]) => (embedding || reranker ? [] : name));
    const detail = `The retrieval configuration ${retrieval.config} calls a model. ${error.message}`;
    throw invalid("retrieval_config", `${detail} These need no key: ${keyless.join(", ")}.`);
  }
  const given = Object.entries(retrieval.options).filter(([, value]) => value !== null);
  const { open, secret } = splitSecrets(Object.fromEntries(given));
  return { settings: { retrieval_config: retrieval.config, retrieval_config_kwargs: open }, secret };
}
