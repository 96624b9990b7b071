import type { RunSettings } from "../../api/runs.ts";
import type { CallRules } from "../../core/rules.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import { parseName } from "../../models/names.ts";
import { type AgentSettings, cascadeArguments, isCascaded } from "../../voice/providers/settings.ts";
import type { SpeechSettings } from "../../voice/speech/settings.ts";
import type { TrialSpec } from "../conversations/spec.ts";
import type { Env } from "../platform/env.ts";
import { endpointFor } from "../tenants/endpoints.ts";

type Keyed = Pick<TrialSpec, "settings" | "secrets">;

const CALLER_ROLES = ["user", "judge"] as const;
const CONNECTION_ARGS = ["api_base", "base_url", "api_key", "api_version", "headers", "extra_headers"];

/** Undefined for a built-in agent. */
export function agentSettingsOf(settings: RunSettings): AgentSettings | undefined {
  if (!settings.audio_native_provider) return undefined;
  return {
    provider: settings.audio_native_provider,
    model: settings.audio_native_model ?? settings.agent_llm,
    reasoningEffort: settings.reasoning_effort ?? null,
    cascadedConfig: settings.cascaded_config ?? null,
    url: settings.audio_native_url ?? null,
    openAiVoice: settings.openai_voice,
    transcriptionModel: settings.transcription_model,
    transcriptionUrl: settings.transcription_url,
  };
}

/** Undefined for the generated voice. */
export function speechSettingsOf(settings: RunSettings): SpeechSettings | undefined {
  const { speech_provider: provider, speech_model: model = null, speech_url: url = null } = settings;
  return provider && provider !== "builtin" ? { provider, model, url } : undefined;
}

/** The key that came with the run for its realtime agent. A cascade's is for its text model alone. */
export function agentKeyOf(agent: AgentSettings, { agent: { api_key } }: TrialSpec["secrets"]): string | undefined {
  return typeof api_key === "string" && !isCascaded(agent) ? api_key : undefined;
}

/** The text model of a cascade. */
export function thinkerEndpoint(env: Env, agent: AgentSettings, { settings, secrets }: Keyed): Endpoint {
  return endpointFor(env, agent.model, { ...settings.agent_llm_args, ...cascadeArguments(agent), ...secrets.agent });
}

/** A model that helps the caller. It is reached as the user's or the judge's is, if it has the same provider. */
export function helperEndpoint(env: Env, model: string, { settings, secrets }: Keyed, args: object = {}): Endpoint {
  const argsOf = (role: (typeof CALLER_ROLES)[number]) => ({ ...settings[`${role}_llm_args`], ...secrets[role] });
  const twin = CALLER_ROLES.find((role) => settings[`${role}_llm`] === model);
  if (twin) return endpointFor(env, model, { ...argsOf(twin), ...args });
  const provider = parseName(model, {})?.provider;
  const kin = CALLER_ROLES.find((role) => parseName(settings[`${role}_llm`], argsOf(role))?.provider === provider);
  const shared = Object.entries(kin ? argsOf(kin) : {}).filter(([name]) => CONNECTION_ARGS.includes(name));
  return endpointFor(env, model, { ...Object.fromEntries(shared), ...args });
}

/** The release's arguments are for its own listener, and another model may not take them. */
export function listenerEndpoint(env: Env, model: string, run: Keyed, rules: CallRules): Endpoint {
  return helperEndpoint(env, model, run, model.replace(/^openai\//, "") === rules.listener ? rules.listenerArgs : {});
}
