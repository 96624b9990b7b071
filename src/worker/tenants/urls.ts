import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";

/** Names that are reserved for, or in practice only resolve on, a private network. */
const PRIVATE_SUFFIX =
  /\.(localhost|localdomain|local|internal|intranet|private|corp|home|lan|arpa|svc|onion|test|invalid|example)$/;

/** Why a URL is not public HTTPS, if it is not. Nothing is looked up or sent. */
export function whyNotPublic(text: string): string | undefined {
  const url = URL.parse(text);
  if (!url) return "it is not a URL";
  if (url.protocol !== "https:") return "it does not begin with https://";
  if (url.username || url.password) return "it holds a user name or a password";
  const host = url.hostname.replace(/\.+$/, "");
  // The parser has written every form of an address, such as 0x7f.1, in one of these two. A Worker can call neither.
  if (host.startsWith("[") || /^[\d.]*$/.test(host)) return "it names an IP address, not a host";
  if (!host.includes(".") || PRIVATE_SUFFIX.test(host)) return `${host} is not a public host`;
  return undefined;
}

type Rules = Pick<Env, "tenant" | "TAU_EDGE_LOCAL">;

/** Why this tenant may not have the service call a URL, if it may not. The administrator and a local service may. */
export function whyNotCallable(env: Rules, url: string): string | undefined {
  const cause = env.tenant && !env.TAU_EDGE_LOCAL ? whyNotPublic(url) : undefined;
  return cause && `This deployment calls only public HTTPS addresses, and ${cause}.`;
}

/** For every URL that a request supplies. Whoever calls it must follow no redirect. */
export function requireCallable(env: Rules, url: string, field: string): void {
  const refusal = whyNotCallable(env, url);
  if (refusal) throw invalid(field, `${field}: ${refusal}`);
}
