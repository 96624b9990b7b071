import type { Prompt, PromptMessage } from "../core/participant.ts";
import type { Departure } from "./departures.ts";
import type { Endpoint } from "./endpoint.ts";
import { PROVIDERS } from "./providers.ts";
import { forProtocol, without } from "./settings.ts";

/** One request, before a protocol writes it. */
export interface ModelRequest {
  endpoint: Endpoint;
  prompt: Prompt;
  /** Nothing may differ from the reference's request that need not. */
  likeReference: boolean;
  /** A turn that has no reasoning, such as the greeting, is sent with an empty one. */
  blankReasoning?: boolean;
  /** How it differs from the reference's. Whoever writes the request or reads its reply adds to this. */
  departures: Set<Departure>;
}

/** LiteLLM's words for a server that wants the user to speak first. */
export const OPENER: PromptMessage = { role: "user", content: "Please continue." };

/** From this model on, chat completions refuses tools together with an effort. */
const TOOLS_NEED_RESPONSES = /^gpt-5\.([4-9]|\d\d)/;

export function withEndpoint(request: ModelRequest, changes: Partial<Endpoint>): ModelRequest {
  return { ...request, endpoint: { ...request.endpoint, ...changes } };
}

export function withHistory(request: ModelRequest, history: PromptMessage[]): ModelRequest {
  return { ...request, prompt: { ...request.prompt, history } };
}

export function overResponses(request: ModelRequest): ModelRequest {
  const parameters = forProtocol("responses", request.endpoint.parameters);
  return withEndpoint(request, { protocol: "responses", parameters });
}

/** The request for a prompt, before any adaptation. */
export function requestFor(endpoint: Endpoint, prompt: Prompt, likeReference: boolean): ModelRequest {
  const { provider, protocol, model, parameters } = endpoint;
  let request: ModelRequest = { endpoint, prompt, likeReference, departures: new Set() };
  const leftOut = likeReference ? ["stream", "prompt_caching"] : [];
  const hasEffort = protocol === "chat" && parameters.reasoning_effort !== undefined;
  if (hasEffort && PROVIDERS[provider]?.effortModels?.test(model) === false) {
    request.departures.add(likeReference ? "effort_dropped" : "effort_sent");
    if (likeReference) leftOut.push("reasoning_effort");
  }
  if (likeReference) request = withEndpoint(request, { parameters: without(parameters, leftOut) });
  if (hasEffort && prompt.toolChoice && /^(openai|azure)$/.test(provider) && TOOLS_NEED_RESPONSES.test(model))
    request = overResponses(request);
  // An agent that works alone opens with no message, which these protocols do not allow.
  if (prompt.history.length === 0 && (protocol === "anthropic" || protocol === "bedrock")) {
    request.departures.add("opener_added");
    request = withHistory(request, [OPENER]);
  }
  return request;
}
