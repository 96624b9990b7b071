import { find } from "../core/values/value.ts";
import { PROVIDERS, type ProtocolName, type Provider } from "./providers.ts";

export interface ModelName {
  provider: string;
  row: Provider;
  /** What the provider calls the model. */
  model: string;
  protocol: ProtocolName;
  /** A prefix that is no provider's. At a compatible server it is part of the model's name. */
  unknownPrefix?: string | undefined;
}

const RESPONSES_ONLY = /^(codex-|gpt-5[\d.]*-(pro|codex)|o\d(-mini)?-(pro|deep-research))/;

function providerOfBare(name: string): string {
  if (name.startsWith("claude-")) return "anthropic";
  if (name.startsWith("gemini-")) return "gemini";
  return /^((us|eu|apac|global)\.)?(anthropic|amazon)\./.test(name) ? "bedrock" : "openai";
}

/** Reads a name as LiteLLM does. Undefined if `custom_llm_provider` names no provider. */
export function parseName(name: string, args: Record<string, unknown>): ModelName | undefined {
  const prefix = name.includes("/") ? name.slice(0, name.indexOf("/")) : undefined;
  const named = args.custom_llm_provider ?? (find(PROVIDERS, prefix) && prefix);
  const provider = String(named ?? providerOfBare(name));
  const row = find(PROVIDERS, provider);
  if (!row) return undefined;

  let model = prefix === provider ? name.slice(provider.length + 1) : name;
  let protocol = row.protocol ?? "chat";
  if (
    protocol === "chat" &&
    (model.startsWith("responses/") || (provider === "openai" && RESPONSES_ONLY.test(model)))
  ) {
    protocol = "responses";
    model = model.replace(/^responses\//, "");
  }
  if (provider === "vertex_ai" && model.startsWith("claude-")) protocol = "anthropic";
  if (provider === "bedrock") model = model.replace(/^converse\//, "");
  if (provider === "fireworks_ai" && !model.startsWith("accounts/")) model = `accounts/fireworks/models/${model}`;
  return { provider, row, model, protocol, unknownPrefix: named || prefix === "responses" ? undefined : prefix };
}
