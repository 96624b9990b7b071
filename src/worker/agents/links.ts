import { httpLink } from "../../agents/http.ts";
import type { Link } from "../../agents/link.ts";
import { withDeadline } from "../../agents/request.ts";
import type { OwnAgentSecrets } from "../../api/agents.ts";
import { ModelError } from "../../models/errors.ts";
import type { TrialSpec } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { whyNotCallable } from "../tenants/urls.ts";
import { signingSecret } from "./credentials.ts";
import { pullLink } from "./pull.ts";
import { DEFAULT_TIMEOUT } from "./settings.ts";

/** The protocol by which a job's agent is reached. */
export async function linkFor(env: Env, { runId, settings, secrets }: TrialSpec, halt: AbortSignal): Promise<Link> {
  const seconds = settings.agent_timeout ?? DEFAULT_TIMEOUT;
  if (settings.agent_protocol === "pull") return pullLink(env, runId, seconds, halt);
  const { agent_url: url, agent_headers, agent_secret }: OwnAgentSecrets = secrets.agent;
  if (!url) throw new ModelError("fatal", "The run no longer holds its agent's address. Resume it with agent_url.");
  const refusal = whyNotCallable(env, url);
  if (refusal) throw new ModelError("fatal", refusal);
  const target = { url, headers: agent_headers ?? {}, secret: agent_secret ?? signingSecret(env) };
  const linkTo = settings.agent_protocol === "a2a" ? (await import("../../agents/a2a.ts")).a2aLink : httpLink;
  return withDeadline(linkTo(target), seconds);
}

/** All that an agent's error page might echo and nobody may read, longest first. */
export function secretsOf({ secrets }: TrialSpec): string[] {
  const { agent_url, agent_headers, agent_secret }: OwnAgentSecrets = secrets.agent;
  const url = URL.parse(agent_url ?? "");
  const headers = Object.values(agent_headers ?? {}).flatMap((value) => [value, value.split(" ").at(-1) ?? ""]);
  // A short part of an address, such as "agent", is also a word of our messages.
  const parts = [...(url?.pathname.split("/") ?? []), ...(url?.searchParams.values() ?? [])];
  const whole = url ? [url.pathname + url.search, url.pathname, url.search] : [];
  return [...headers, ...whole, ...parts.filter((part) => !/^[a-z]{0,8}$/.test(part)), agent_secret ?? ""].sort(
    (a, b) => b.length - a.length,
  );
}
