import { type CallRules, rulesOf } from "../../core/rules.ts";
import { CASCADED_CONFIGS, type VOICE_PROVIDERS } from "../../core/voice.ts";
import { EndpointError } from "../../models/errors.ts";
import { type Service, SPEECH_SERVICES, serviceAt } from "../speech/service.ts";

export interface AgentSettings {
  provider: (typeof VOICE_PROVIDERS)[number];
  /** For a cascade, the text model. */
  model: string;
  reasoningEffort: string | null;
  cascadedConfig: string | null;
  /** In place of the provider's address. For a cascade, that of its speech service. */
  url: string | null;
  openAiVoice?: string | null | undefined;
  /** A cascade's speech to text, where it is not its config's. */
  transcriptionModel?: string | null | undefined;
  transcriptionUrl?: string | null | undefined;
  /** US dollars, in place of the listed price. */
  transcriptionCostPerSecond?: number | null | undefined;
}

export interface Cascade {
  speech: "deepgram" | "openai";
  listens: string;
  listensCostPerSecond?: number | null | undefined;
  speaks: string;
  /** If set, `speaks` is a model of ElevenLabs, and this its voice. */
  elevenLabsVoice?: string;
  model: string;
  effort: string | null;
}

const DEEPGRAM = { speech: "deepgram", listens: "nova-3", speaks: "aura-asteria-en" } as const;
const CASCADES: Record<(typeof CASCADED_CONFIGS)[number], Cascade> = {
  default: { ...DEEPGRAM, model: "gpt-4.1", effort: null },
  "openai-thinking": { ...DEEPGRAM, model: "gpt-5.2", effort: "high" },
  openai: { speech: "openai", listens: "gpt-4o-transcribe", speaks: "tts-1", model: "gpt-4.1", effort: null },
};

const LEVELS = ["minimal", "low", "medium", "high"];
/** Models that take fewer efforts than their provider, and refuse a session with any other. The first match counts. */
const MODEL_EFFORTS: [RegExp, string[]][] = [
  [/gemini-3\.8-live-extended-thinking/, ["low", "medium", "high"]],
  [/gemini-(3\.8-live|(live-)?2\.)/, []],
  [/grok-voice-fast-/, []],
];
const realtimeUnder = (rules: CallRules) => ({
  openai: { model: "gpt-realtime-1.5", effort: null, efforts: [...LEVELS, "xhigh"], service: SPEECH_SERVICES.openai },
  gemini: {
    model: rules.gemini.model,
    effort: "high",
    efforts: LEVELS,
    service: {
      provider: "gemini",
      names: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
      url: "https://generativelanguage.googleapis.com",
    },
  },
  xai: {
    model: "grok-voice-think-fast-2.0",
    effort: "high",
    efforts: ["none", "high"],
    service: { provider: "xai", names: ["XAI_API_KEY"], url: "https://api.x.ai/v1" },
  },
});

const realtimeOf = (provider: AgentSettings["provider"], rules = rulesOf().calls) =>
  provider === "cascaded" || provider === "livekit" ? undefined : realtimeUnder(rules)[provider];

export function isCascaded({ provider }: Pick<AgentSettings, "provider">): boolean {
  return !realtimeOf(provider);
}

export function cascadeOf(config: string | null | undefined, { cascadeVoice }: CallRules = rulesOf().calls): Cascade {
  const name = CASCADED_CONFIGS.find((known) => known === (config ?? "default"));
  if (!name) throw new EndpointError(`There is no cascaded config "${config}". Use ${CASCADED_CONFIGS.join(", ")}.`);
  const cascade = CASCADES[name];
  if (!cascadeVoice || cascade.speech !== "deepgram") return cascade;
  return { ...cascade, speaks: cascadeVoice.model, elevenLabsVoice: cascadeVoice.id };
}

type Given = { [Field in keyof AgentSettings]?: AgentSettings[Field] | null | undefined };

/** Fills in the provider's defaults. Throws an `EndpointError` for a setting that does not fit it. */
export function resolveAgentSettings(given: Given, rules?: CallRules): AgentSettings {
  const provider = given.provider ?? "openai";
  const realtime = realtimeOf(provider, rules);
  if (realtime && given.cascadedConfig)
    throw new EndpointError(`A cascaded config needs the provider cascaded, and the provider is ${provider}.`);
  const usual = realtime ?? cascadeOf(given.cascadedConfig);
  const model = given.model ?? usual.model;
  const efforts = realtime && (MODEL_EFFORTS.find(([pattern]) => pattern.test(model))?.[1] ?? realtime.efforts);
  if (efforts && given.reasoningEffort && !efforts.includes(given.reasoningEffort))
    throw new EndpointError(
      efforts.length > 0
        ? `The reasoning effort of ${model} must be one of ${efforts.join(", ")}.`
        : `${model} takes no reasoning effort. Leave it out.`,
    );
  return {
    provider,
    model,
    reasoningEffort: given.reasoningEffort ?? (efforts?.length === 0 ? null : usual.effort),
    cascadedConfig: realtime ? null : (given.cascadedConfig ?? "default"),
    url: given.url ?? null,
  };
}

/** The arguments of a cascade's text model. */
export function cascadeArguments({ reasoningEffort }: AgentSettings): Record<string, unknown> {
  return reasoningEffort ? { reasoning_effort: reasoningEffort } : {};
}

/** What the agent connects to: a realtime provider, or a cascade's speech to text. */
export function agentService({ provider, cascadedConfig, url, transcriptionUrl }: AgentSettings): Service {
  const usual = realtimeOf(provider)?.service ?? SPEECH_SERVICES[cascadeOf(cascadedConfig).speech];
  if (transcriptionUrl) return serviceAt(usual, transcriptionUrl, "TRANSCRIPTION_API_KEY");
  return serviceAt(usual, url, "AUDIO_NATIVE_API_KEY");
}

/** A cascade's text-to-speech service, if it is not the same as its speech-to-text service. */
export function cascadeVoiceService(agent: AgentSettings, rules: CallRules): Service | undefined {
  if (!isCascaded(agent)) return undefined;
  const { speech, elevenLabsVoice } = cascadeOf(agent.cascadedConfig, rules);
  if (!elevenLabsVoice && !agent.transcriptionUrl) return undefined;
  return serviceAt(SPEECH_SERVICES[elevenLabsVoice ? "elevenlabs" : speech], agent.url, "AUDIO_NATIVE_API_KEY");
}

// Each service has its own code for a language. A code without a region gets the most likely one.

const baseOf = (code: string): string => code.split("-")[0] ?? code;

function withRegion(code: string): string {
  try {
    const { language, region } = new Intl.Locale(code).maximize();
    return region ? `${language}-${region}` : code;
  } catch {
    return code;
  }
}

export function geminiLanguage(code: string): string {
  return withRegion(code).replace(/^zh-CN$/, "cmn-CN");
}

/** Undefined for English, which needs no hint. */
export function xaiLanguage(code: string): string | undefined {
  const base = baseOf(code);
  if (base === "en") return undefined;
  return ["ar", "es", "pt"].includes(base) ? withRegion(code) : base;
}

export function deepgramLanguage(code: string): string {
  return ["pt", "zh"].includes(code) ? withRegion(code) : code;
}
