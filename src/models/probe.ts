import { tryParseArguments } from "../core/messages.ts";
import type { Prompt, Reply } from "../core/participant.ts";
import { callModel } from "./call.ts";
import type { Endpoint } from "./endpoint.ts";
import { ModelError } from "./errors.ts";
import { PROVIDERS } from "./providers.ts";

export interface Probe {
  /** What is wrong, and what to do. Null if the model is fit for its role. */
  fault: { problem: string; remedy: string } | null;
  adaptations: string[];
  reply: Reply | null;
}

const PATIENCE_SECONDS = 90;
const MOST_ADAPTATIONS = 8;
const TOOL = "find_order";

// It opens with the assistant's greeting, as an agent's conversation does.
const WITH_TOOL: Prompt = {
  system: `You help customers. When one gives an order's id, call ${TOOL} at once.`,
  history: [
    { role: "assistant", content: "How can I help?", tool_calls: null },
    { role: "user", content: "Please look up my order A1." },
  ],
  tools: [
    {
      type: "function",
      function: {
        name: TOOL,
        description: "Finds an order by its id.",
        parameters: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
      },
    },
  ],
  toolChoice: "auto",
};

const WITHOUT_TOOL: Prompt = {
  system: "Answer in one word.",
  history: [{ role: "user", content: "Are you ready?" }],
  tools: [],
  toolChoice: null,
};

function remedyFor({ provider, keySource }: Endpoint, { kind, status, rateLimited }: ModelError): string {
  const variable = PROVIDERS[provider]?.keyVariables[0];
  if (status === 401 || status === 403) {
    if (keySource === "none") return `Set ${variable}, or give api_key in the model's arguments.`;
    return `Check ${keySource === "arguments" ? "api_key" : variable}, and that the key may use this model.`;
  }
  if (status === 404) return "Check the model's name and api_base, which often ends in /v1.";
  if (rateLimited) return "The key is at its rate limit. Try again shortly.";
  if (kind === "transient") return "Check api_base and that the server is up, then try again.";
  return kind === "fatal"
    ? "Check the key, the account's credit and the model's name."
    : "Check the model's arguments, and that it takes tools.";
}

function faultIn({ content, tool_calls: [call], raw_data }: Reply, needsTools: boolean): Probe["fault"] {
  if (!call && !content?.trim()) {
    return {
      problem: `The reply is empty (${raw_data?.finish_reason}).`,
      remedy: "Raise max_tokens, or leave it out.",
    };
  }
  if (!needsTools || (call?.name === TOOL && tryParseArguments(call.arguments))) return null;
  return {
    problem: call ? "Its tool call is malformed." : "It answered in text instead of calling the tool.",
    remedy: "Choose a model that calls tools. vLLM needs --enable-auto-tool-choice and the model's --tool-call-parser.",
  };
}

/** Asks a model one small question, adapting the request as a run would, and retrying nothing else. */
export async function probe(given: Endpoint, needsTools: boolean, signal: AbortSignal): Promise<Probe> {
  const endpoint = { ...given, timeout: Math.min(given.timeout, PATIENCE_SECONDS) };
  const adaptations: string[] = [];
  for (;;) {
    try {
      const reply = await callModel(endpoint, needsTools ? WITH_TOOL : WITHOUT_TOOL, { signal, adaptations });
      return { fault: faultIn(reply, needsTools), adaptations, reply };
    } catch (error) {
      if (!(error instanceof ModelError)) throw error;
      if (error.adaptation && adaptations.length < MOST_ADAPTATIONS) adaptations.push(error.adaptation);
      else return { fault: { problem: error.message, remedy: remedyFor(endpoint, error) }, adaptations, reply: null };
    }
  }
}
