import { bodyText } from "./body.ts";
import type { Endpoint } from "./endpoint.ts";
import type { WireRequest } from "./protocol.ts";
import { refusalOf } from "./refusal.ts";

/**
 * Sends a request, follows no redirect, and resolves once a successful answer has begun. Any other is thrown as a
 * `Refusal`. The client and the signers load on first use, so that a run which needs neither starts no slower.
 */
export async function send(endpoint: Endpoint, request: WireRequest, signal: AbortSignal): Promise<Response> {
  const { credentials } = endpoint;
  const { url } = request;
  const body = bodyText(request.body);
  // Some gateways refuse a request that lacks either of these, and a Worker's fetch adds neither.
  const headers = {
    "user-agent": "tau-edge",
    accept: request.openAi ? "application/json" : "*/*",
    ...endpoint.headers,
  };
  if (request.openAi) return (await import("./openai-client.ts")).postToOpenAi(url, { headers, body, signal });

  const signing = credentials && (await import("./signing.ts"));
  if (signing) Object.assign(headers, await signing.signedHeaders(credentials, { url, body, signal }));
  const response = await fetch(url, { method: "POST", headers, body, signal, redirect: "manual" });
  if (response.ok) return response;
  if (signing && response.status === 401) signing.forgetToken(credentials);
  throw await refusalOf(response);
}
