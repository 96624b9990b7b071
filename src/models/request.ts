import { tryParseArguments } from "../core/messages.ts";
import type { Prompt, PromptMessage } from "../core/participant.ts";
import { find } from "../core/values/value.ts";
import type { Adaptation, Departure } from "./departures.ts";
import type { Endpoint } from "./endpoint.ts";
import { PROVIDERS } from "./providers.ts";
import { effortOf, forProtocol, renamed, without } from "./settings.ts";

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
const OPENER: PromptMessage = { role: "user", content: "Please continue." };

/** From this model on, chat completions refuses tools together with an effort. */
const TOOLS_NEED_RESPONSES = /^gpt-5\.([4-9]|\d\d)/;

function withEndpoint(request: ModelRequest, changes: Partial<Endpoint>): ModelRequest {
  return { ...request, endpoint: { ...request.endpoint, ...changes } };
}

function withHistory(request: ModelRequest, history: PromptMessage[]): ModelRequest {
  return { ...request, prompt: { ...request.prompt, history } };
}

function overResponses(request: ModelRequest): ModelRequest {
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

// An adaptation is a change to the request that a provider's refusal asks for. A run remembers it and pins it.

const WANTS_RESPONSES = /v1\/responses|responses api/i;
const WANTS_STREAM = /only supports? stream|for non-streaming calls|stream\W{0,3} must be (set to )?true/i;
const WANTS_USER_FIRST =
  /(start|begin) with a user|first message must (use|be)|roles must alternate|at least one (non-system |user )?message|no user (query|message)/i;
const WANTS_REASONING = /reasoning_content.{0,40}must be passed back/;
const NAMES_REASONING = /reasoning_(content|details)|extra_content|messages.{0,60}\breasoning\b/;
const LACKS =
  /unsupported|not (support|permitted|allowed|enabled for)|n't support|unknown|unrecognized|unexpected|extra.forbidden|additional prop/i;
const OUT_OF_RANGE =
  /\brange\b|too (large|small|big)|(less|greater|more) than|at (most|least)|must be (between|[<>])|(above|below)[ _]m(ax|in)/i;
/** A reasoning setting exists, and what is refused is its value or its use beside tools. */
const ABOUT_THE_VALUE = /value|level|adaptive|thinking\.type|budget_tokens|tool|one of|effort parameter/i;

/** How refusals spell a setting that reaches them under another name, or whose name is also a plain word. */
const SPELLINGS: Record<string, string> = {
  reasoning_effort: "reasoning[._ ]?effort|effort|think(ing)?(_?config|[_ ]?budget|[_ ]?level)?",
  thinking: "thinking(_?config|[_ ]?budget|[_ ]?level)?",
  output_config: "output_config|effort",
  prompt_caching: "cache_control|cachePoint|prompt caching",
  stream: "stream|streaming",
  stream_options: "stream_options|include_usage",
  stop: "stop(_?sequences)?(?=['\"`])",
  user: "(?<=param\\w*\\W{1,5})user",
  usage: "(?<=['\"`])usage(?=['\"`])",
  n: "(?<=['\"`])n(?=['\"`])",
};

const isReasoning = (setting: string): boolean => /reasoning|think|^output_config$/.test(setting);
const isMalformed = (call: { arguments: string }): boolean => !tryParseArguments(call.arguments);

function namedSetting({ parameters }: Endpoint, text: string): string | undefined {
  const sent = Object.keys(parameters).filter((name) => parameters.stream || !name.startsWith("stream"));
  const named = sent.flatMap((name) => {
    const spelling = find(SPELLINGS, name) ?? name.replace(/[^a-z\d]/gi, ".?");
    const at = text.search(new RegExp(`\\b(${spelling})\\b`, "i"));
    // A refusal often names reasoning or streaming as the reason for another setting's fault.
    return at < 0 ? [] : [{ name, rank: at + (isReasoning(name) || name === "stream" ? text.length : 0) }];
  });
  return named.sort((a, b) => a.rank - b.rank)[0]?.name;
}

/** Whether the model has the setting, and refuses only what it is set to. Leaving it out would then test another model. */
function refusesValue({ parameters }: Endpoint, setting: string, text: string): boolean {
  if (!isReasoning(setting)) return OUT_OF_RANGE.test(text);
  const effort = effortOf(parameters);
  return !LACKS.test(text) || ABOUT_THE_VALUE.test(text) || text.split(/\W+/).some((word) => word === effort);
}

/** Whether a plain request may be streamed from now on. */
export function mayStream({ endpoint, likeReference }: ModelRequest): boolean {
  return !endpoint.parameters.stream && !endpoint.streamChosen && !likeReference;
}

/** What a refusal asks for: a change that tau-edge may make, or another value of a setting, which only a person may choose. */
export type Demand = { adaptation: Adaptation } | { setting: string };

export function demandIn(request: ModelRequest, refusal: string): Demand | undefined {
  const { endpoint, prompt } = request;
  // Pydantic repeats the input, which would name every setting.
  const text = refusal.replace(/['"]input\\?['"]: ?[{[].*/s, "");
  const turns = prompt.history.filter((message) => message.role === "assistant");
  if (endpoint.protocol === "chat" && WANTS_RESPONSES.test(text)) return { adaptation: "protocol:responses" };
  if (WANTS_STREAM.test(text)) return mayStream(request) ? { adaptation: "add:stream" } : { setting: "stream" };
  if (prompt.history[0]?.role !== "user" && WANTS_USER_FIRST.test(text)) return { adaptation: "history:user_first" };
  if ("max_tokens" in endpoint.parameters && text.includes("max_completion_tokens") && !OUT_OF_RANGE.test(text))
    return { adaptation: "rename:max_tokens" };
  if (WANTS_REASONING.test(text)) return { adaptation: "history:blank_reasoning" };
  if (NAMES_REASONING.test(text) && LACKS.test(text) && turns.some((turn) => turn.raw_data?.reasoning))
    return { adaptation: "history:no_reasoning" };
  const setting = namedSetting(endpoint, text);
  const aboutHistory = /\b(messages|contents)[.[]\d/.test(text) && setting !== "prompt_caching";
  if (setting && !aboutHistory)
    return refusesValue(endpoint, setting, text) ? { setting } : { adaptation: `drop:${setting}` };
  return turns.some((turn) => turn.tool_calls?.some(isMalformed))
    ? { adaptation: "history:valid_arguments" }
    : undefined;
}

function withValidArguments(message: PromptMessage): PromptMessage {
  if (message.role !== "assistant" || !message.tool_calls) return message;
  const tool_calls = message.tool_calls.map((call) => (isMalformed(call) ? { ...call, arguments: "{}" } : call));
  return { ...message, tool_calls };
}

function adapt(request: ModelRequest, adaptation: string): ModelRequest {
  const { parameters } = request.endpoint;
  const { history } = request.prompt;
  if (adaptation.startsWith("drop:"))
    return withEndpoint(request, { parameters: without(parameters, [adaptation.slice("drop:".length)]) });
  switch (adaptation) {
    case "add:stream":
      return withEndpoint(request, { parameters: { ...parameters, stream: true } });
    case "protocol:responses":
      return overResponses(request);
    case "rename:max_tokens":
      return withEndpoint(request, { parameters: renamed(parameters, "max_tokens", "max_completion_tokens") });
    case "history:user_first":
      return history[0]?.role === "user" ? request : withHistory(request, [OPENER, ...history]);
    case "history:no_reasoning":
      return withHistory(
        request,
        history.map((turn) => (turn.role === "assistant" ? { ...turn, raw_data: null } : turn)),
      );
    case "history:blank_reasoning":
      return { ...request, blankReasoning: true };
    case "history:valid_arguments":
      return withHistory(request, history.map(withValidArguments));
    default:
      return request;
  }
}

/** The request as it is sent. In alphabetical order `drop:stream` follows `add:stream`, and so undoes it. */
export function adapted(request: ModelRequest, adaptations: readonly string[]): ModelRequest {
  return adaptations.toSorted().reduce(adapt, request);
}
