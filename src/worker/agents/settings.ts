import type { z } from "zod";
import { CUSTOM, type OwnAgentFields, OwnAgentSecrets } from "../../api/agents.ts";
import type { ModelArgs, RunSettings } from "../../api/runs.ts";
import { storeOrigin } from "../http/service-origin.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { requireCallable } from "../tenants/urls.ts";
import { signingSecret } from "./credentials.ts";

export const DEFAULT_TIMEOUT = 300;

type Fields = z.output<typeof OwnAgentFields> & { agent_llm?: string | null; agent_llm_args?: ModelArgs | null };

const SECRET_FIELDS = Object.keys(OwnAgentSecrets.shape) as (keyof OwnAgentSecrets)[];

/** The fields of a request that are sealed with the agent's keys. */
export function ownAgentSecrets(request: OwnAgentSecrets): ModelArgs {
  return Object.fromEntries(SECRET_FIELDS.flatMap((name) => (request[name] ? [[name, request[name]]] : [])));
}

/** What a team's own agent adds to a run's settings, and the defaults that it changes. Nothing for a model. */
export function ownAgentSettings(request: Fields): Partial<RunSettings> {
  if (!request.agent_url && !request.agent_protocol) return {};
  const url = URL.parse(request.agent_url ?? "");
  return {
    agent_protocol: request.agent_protocol ?? "http",
    agent_origin: url?.origin ?? null,
    agent_timeout: request.agent_timeout ?? DEFAULT_TIMEOUT,
    agent_llm: request.agent_llm ?? CUSTOM + (url?.host ?? "agent"),
    ...(!request.agent_llm_args && { agent_llm_args: {} }),
  };
}

/** Refuses fields that do not go together, and an address that this tenant may not have us call. */
export async function checkOwnAgent(env: Env, request: Fields): Promise<void> {
  const { agent_protocol: protocol } = ownAgentSettings(request);
  const unused = SECRET_FIELDS.find((name) => request[name]);
  if (!protocol) {
    const stray = unused ?? (request.agent_timeout ? "agent_timeout" : undefined);
    if (stray) throw invalid(stray, `${stray} is for an agent of your own. Give its agent_url too.`);
    return;
  }
  if (request.agent_llm?.startsWith("builtin/"))
    throw invalid("agent_llm", `The agent is either your own or ${request.agent_llm}. Leave one out.`);
  if (protocol === "pull" && unused)
    throw invalid(unused, `An agent that pulls its turns is never called, so it has no ${unused}.`);
  if (protocol !== "pull" && !request.agent_url)
    throw invalid("agent_url", "Give the agent's agent_url, and any agent_headers. No run keeps them once it ends.");
  if (request.agent_url) requireCallable(env, request.agent_url, "agent_url");
  // A deployment without a secret says so now, and not at the first turn.
  signingSecret(env);
  await storeOrigin(env);
}
