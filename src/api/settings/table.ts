// Every setting of a run. Its schemas, flags, defaults, pins and secrets all derive from its row here.
import { DEFAULT_SEED } from "../../core/random.ts";
import { DEFAULT_TIMING, type DefaultModel, type Rules } from "../../core/rules.ts";
import { LIMITS } from "../limits.ts";
import type { SettingType } from "./schemas.ts";

export const DEFAULT_MODEL = "gpt-4.1-2025-04-14";
export const DEFAULT_ARGS: Record<string, unknown> = { temperature: 0 };
export const NO_JUDGE = "none";
/** The prefix of the `agent_llm` of a team's own agent that names no model. */
export const CUSTOM = "custom/";

export const isBuiltin = (model: string): boolean => model.startsWith("builtin/");

/** Whose requests a secret is for. */
export type SecretHolder = "agent" | "user" | "judge" | "retrieval" | "communicate";

/** What a default may depend on: the pack, the request, and the rows above its own. */
export interface DefaultContext {
  rules: Rules;
  /** The defaults that the domain has in place of the usual ones. */
  domain: { simulator?: DefaultModel; callSeconds?: number };
  isOwnAgent: boolean;
  agent: string;
  agent_llm: string;
  agent_url?: string | null;
  user_llm: string;
  judge_llm: string;
  speech_url?: string | null;
}

interface Options {
  default?: string | number | boolean | Record<string, never> | ((context: DefaultContext) => unknown);
  /** The default in words, where it is not a constant. */
  defaultText?: string;
  /** The planner resolves it against the pack or the provider, and `withDefaults` leaves it out. */
  planned?: true;
  min?: number;
  max?: number;
  /** Whether a run's `settings` has it. By default, only when it is set. */
  stored?: "always" | "never";
  /** A run's `controls` has it, so a resume may change it. */
  control?: true;
  /** Whether the whole value is a secret, or some of the arguments in it may be. */
  secret?: "value" | "arguments";
  holder?: SecretHolder;
  /** A fork may change it. */
  fork?: true;
  episode?: false;
  request?: false;
  flag?: false;
  /** The help of its `--no-` flag. */
  negation?: string;
  /** Its description in the API reference, where the flag's help does not serve. */
  description?: string;
}

export interface Setting extends Options {
  /** Runs that differ in a `benchmark` setting are incomparable. An `agent` setting is part of what is under test. */
  defines: "benchmark" | "agent" | "neither";
  type: SettingType;
  help: string;
  /** The settings of `ownAgent` and `voice` apply only to such a run. */
  group: "tasks" | "models" | "conversation" | "ownAgent" | "voice" | "domain" | "label" | "controls";
}

const defining =
  (defines: Setting["defines"]) =>
  <Type extends SettingType, const Given extends Options = Record<never, never>>(
    type: Type,
    help: string,
    options?: Given & Options,
  ): NoInfer<Given & { defines: Setting["defines"]; type: Type; help: string }> => ({
    ...(options as Given),
    defines,
    type,
    help,
  });

const benchmark = defining("benchmark");
const agent = defining("agent");
const neither = defining("neither");

function group<Name extends Setting["group"], Rows extends Record<string, Omit<Setting, "group">>>(
  name: Name,
  rows: Rows,
) {
  const entries = Object.entries(rows).map(([setting, row]) => [setting, { ...row, group: name }]);
  return Object.fromEntries(entries) as { [Row in keyof Rows]: Rows[Row] & { group: Name } };
}

const ALWAYS = { stored: "always" } as const;
const NEVER = { stored: "never" } as const;
const PLANNED = { planned: true } as const;
const CONTROL = { stored: "never", control: true } as const;
const ROLE_ARGUMENTS = { stored: "always", secret: "arguments", fork: true } as const;
const AGENT_ACCESS = { stored: "never", secret: "value", holder: "agent", fork: true } as const;
const LONGEST_CALL = 7200;

const timing = (name: keyof typeof DEFAULT_TIMING, help: string) =>
  benchmark("seconds", help, { default: DEFAULT_TIMING[name], max: LONGEST_CALL });

export const SETTINGS = {
  // A comparison pairs runs by task and checks each task's content, so the choice of tasks defines nothing.
  ...group("tasks", {
    domain: benchmark("name", "the domain", ALWAYS),
    release: benchmark("release", "the data's release, such as 2.0, or bundled", {
      ...NEVER,
      defaultText: "the oldest major one",
    }),
    original_tasks: benchmark("switch", "leave out the English tasks that 2.0 puts in the place of others"),
    task_set_name: neither("name", "the set to take tasks from", { ...ALWAYS, defaultText: "the domain's own" }),
    task_split_name: neither("name", "the split of that set", { ...ALWAYS, defaultText: "base" }),
    task_ids: neither("taskIds", "only these tasks, from any split", NEVER),
    num_tasks: neither("count", "only the first n tasks", { ...NEVER, max: LIMITS.trialsPerRun }),
    num_trials: neither("count", "conversations for each task", {
      ...ALWAYS,
      default: 1,
      max: LIMITS.trialsPerTask,
      fork: true,
    }),
  }),

  ...group("models", {
    agent: agent("agentKind", "llm_agent, llm_agent_gt, llm_agent_solo, or your own: a module or a command", {
      ...ALWAYS,
      default: "llm_agent",
      description: "The agent's mode",
    }),
    agent_llm: agent("model", "the agent's model", {
      ...ALWAYS,
      default: ({ isOwnAgent, agent_url }) =>
        isOwnAgent ? CUSTOM + (URL.parse(agent_url ?? "")?.host ?? "agent") : DEFAULT_MODEL,
      defaultText: DEFAULT_MODEL,
      fork: true,
    }),
    agent_llm_args: agent("arguments", "the agent's arguments, with api_base and api_key", {
      ...ROLE_ARGUMENTS,
      holder: "agent",
      default: ({ isOwnAgent }) => (isOwnAgent ? {} : DEFAULT_ARGS),
      defaultText: '{"temperature": 0}',
    }),
    agent_prompt: agent("prompt", "your own instructions for the agent, pinned as a custom scaffold", { fork: true }),
    user_llm: benchmark("model", "the user's model", {
      ...ALWAYS,
      default: ({ agent_llm, domain }) =>
        isBuiltin(agent_llm) ? "builtin/scripted" : (domain.simulator?.model ?? DEFAULT_MODEL),
      defaultText: `${DEFAULT_MODEL}; gpt-5.5 in intake; builtin/scripted with builtin/`,
      fork: true,
    }),
    user_llm_args: benchmark("arguments", "the user's arguments", {
      ...ROLE_ARGUMENTS,
      holder: "user",
      default: ({ user_llm, domain: { simulator } }) => (user_llm === simulator?.model ? simulator.args : DEFAULT_ARGS),
      defaultText: '{"temperature": 0}',
    }),
    user: benchmark("userKind", "user_simulator, or dummy_user with llm_agent_solo", {
      ...ALWAYS,
      default: ({ agent }) => (agent === "llm_agent_solo" ? "dummy_user" : "user_simulator"),
      defaultText: "the one that goes with the agent",
    }),
    user_persona: benchmark("persona", 'how the user talks, such as {"verbosity": "minimal"}', ALWAYS),
    judge_llm: benchmark("model", "the judge's model, or none to leave judged checks out", {
      ...ALWAYS,
      default: ({ agent_llm, rules }) => (isBuiltin(agent_llm) ? NO_JUDGE : rules.judge.model),
      defaultText: "the release's; none with builtin/",
      fork: true,
    }),
    judge_llm_args: benchmark("arguments", "the judge's arguments", {
      ...ROLE_ARGUMENTS,
      holder: "judge",
      default: ({ judge_llm, rules: { judge } }) => (judge_llm === judge.model ? judge.args : DEFAULT_ARGS),
      defaultText: "the release's",
    }),
    like_reference: agent("switch", "send models the reference's requests, to reproduce a published figure", {
      fork: true,
    }),
    communicate_scorer: benchmark("scorer", "how communicated information is checked: substring or semantic", {
      ...PLANNED,
      defaultText: "substring; semantic outside English and from release 2.0",
    }),
    communicate_judge: benchmark("judge", 'the semantic scorer\'s {"model": …, "model_args": …}', {
      ...PLANNED,
      defaultText: "gpt-5.5",
      secret: "arguments",
      holder: "communicate",
    }),
  }),

  ...group("conversation", {
    language: benchmark("language", "en, es, pt, hi, zh, ko, or a file with a language of your own (may repeat)", {
      ...PLANNED,
      description: "Such as `es`. By default the release's English, with no pack of ours",
    }),
    language_pack: benchmark("languagePack", "a language of your own", { ...PLANNED, flag: false }),
    localize_db: benchmark("boolean", "use the language's regional data, where the release has it (default)", {
      ...PLANNED,
      negation: "keep the English data",
    }),
    retrieval_config: agent("name", "how the agent reaches a domain's documents, such as bm25", {
      ...PLANNED,
      defaultText: "alltools",
    }),
    retrieval_config_kwargs: agent("retrievalOptions", 'the options of retrieval, such as {"top_k": 5}', {
      ...PLANNED,
      secret: "arguments",
      holder: "retrieval",
    }),
    max_steps: benchmark("count", "end a conversation after this many steps", {
      ...ALWAYS,
      default: 200,
      max: LIMITS.steps,
    }),
    max_errors: benchmark("count", "end a conversation after this many failed tool calls", {
      ...ALWAYS,
      default: 10,
      max: LIMITS.steps,
    }),
    timeout: benchmark("seconds", "end a conversation once its replies have taken this long", {
      ...ALWAYS,
      defaultText: "no limit",
    }),
    enforce_communication_protocol: benchmark("switch", "end a conversation at a message with text and tool calls", {
      ...ALWAYS,
      default: false,
    }),
    seed: neither("integer", "the seed that each trial's seed is drawn from", {
      ...ALWAYS,
      default: DEFAULT_SEED,
      fork: true,
    }),
  }),

  ...group("ownAgent", {
    agent_url: agent("agentUrl", "your agent's endpoint; only its origin is shown", AGENT_ACCESS),
    agent_headers: neither("headers", 'secret headers for it, such as {"Authorization": "Bearer …"}', AGENT_ACCESS),
    agent_secret: neither("signingSecret", "signs the requests to your agent", {
      ...AGENT_ACCESS,
      defaultText: "that of `tau-edge agent secret`",
    }),
    agent_protocol: agent("agentProtocol", "what --agent-url speaks: http or a2a", {
      default: "http",
      description: "What `agent_url` speaks. With `pull`, your agent asks for its turns",
      fork: true,
    }),
    agent_origin: agent("name", "the scheme, host and port of --agent-url", {
      default: ({ agent_url }) => URL.parse(agent_url ?? "")?.origin,
      request: false,
    }),
    // A turn must end within the alarm that began it.
    agent_timeout: agent("seconds", "how long your agent has for one attempt at a turn", { default: 300, max: 600 }),
  }),

  ...group("voice", {
    audio_native: benchmark("switch", "play each task as a full-duplex call; with a builtin/ agent it needs no key"),
    audio_native_provider: agent("voiceProvider", "openai, gemini, xai, or cascaded (also called livekit)", {
      ...PLANNED,
      defaultText: "openai",
    }),
    audio_native_model: agent("model", "the agent's model", { ...PLANNED, defaultText: "the provider's" }),
    audio_native_url: agent("address", "another address for the provider, such as your own Realtime endpoint", PLANNED),
    openai_voice: agent("name", "how an agent of the provider openai sounds", {
      ...PLANNED,
      defaultText: "alloy; marin in a benchmark",
    }),
    cascaded_config: agent("cascade", "a preset of the cascade: default, openai-thinking or openai", PLANNED),
    transcription_model: agent("model", "a cascade's speech-to-text model", {
      ...PLANNED,
      defaultText: "the preset's",
    }),
    transcription_url: agent("address", "another address for a cascade's speech to text alone", PLANNED),
    transcription_cost_per_second: neither("price", "the price of a cascade's speech to text, if it is not listed"),
    reasoning_effort: agent("name", "for a model that thinks, such as low or high", PLANNED),
    xml_prompt: agent("boolean", "put the agent's instructions and policy in XML tags", {
      default: false,
      negation: "leave them as plain text (default)",
    }),
    speech_complexity: benchmark("complexity", "regular, control, or control_ with audio, accents or behavior", {
      default: "regular",
    }),
    speech_provider: benchmark("speechProvider", "the caller's voice: elevenlabs, openai, or builtin", {
      default: ({ speech_url, agent_llm, user_llm }) =>
        speech_url ? "openai" : isBuiltin(agent_llm) || isBuiltin(user_llm) ? "builtin" : "elevenlabs",
      defaultText: "elevenlabs; builtin with builtin/",
    }),
    speech_model: benchmark("model", "the model of the caller's voice", { defaultText: "the provider's" }),
    speech_url: neither("address", "the base URL of an OpenAI-compatible speech service"),
    speech_cost_per_character: neither("price", "the price of the caller's voice, if it is not listed"),
    listener_llm: benchmark("model", "decides when the caller cuts in or murmurs", {
      default: ({ user_llm, rules }) => (isBuiltin(user_llm) ? user_llm : rules.calls.listener),
      defaultText: "the release's",
    }),
    hallucination_retries: benchmark("integer", "how often to call again if the caller invents facts", {
      default: ({ user_llm }) => (isBuiltin(user_llm) ? 0 : 3),
      defaultText: "3",
      min: 0,
      max: 20,
    }),
    hallucination_llm: benchmark("model", "looks for facts that the caller invented", { default: "claude-opus-4-5" }),
    tick_duration: benchmark("seconds", "the step of a call's clock", {
      default: DEFAULT_TIMING.tick_duration,
      min: 0.02,
      max: 1,
    }),
    max_steps_seconds: benchmark("seconds", "the longest call", {
      default: ({ domain }) => domain.callSeconds ?? DEFAULT_TIMING.max_steps_seconds,
      defaultText: `${DEFAULT_TIMING.max_steps_seconds}; 240 in intake`,
      max: LONGEST_CALL,
    }),
    wait_to_respond_other: timing("wait_to_respond_other", "the agent's silence before the caller speaks"),
    wait_to_respond_self: timing("wait_to_respond_self", "the caller's own silence before it speaks"),
    yield_when_interrupted: timing("yield_when_interrupted", "the overlap it talks through when the agent cut in"),
    yield_when_interrupting: timing("yield_when_interrupting", "the overlap it talks through when it cut in itself"),
    interruption_check_interval: timing("interruption_check_interval", "how often the caller thinks of cutting in"),
    integration_duration: timing("integration_duration", "speech with gaps no longer than this is one segment"),
    silence_annotation_threshold: timing("silence_annotation_threshold", "a shared silence this long is noted"),
  }),

  // A domain lists those that it takes, with their defaults, in `Elicitation.defaults`.
  ...group("domain", {
    elicitation_strategy: benchmark("strategy", "how a value is taken down: agent_directed or scaffolded", {
      ...PLANNED,
      defaultText: "agent_directed, which is for voice only",
    }),
    complication_rate: benchmark("share", "from 0 to 1, how often the user makes a scripted slip", {
      ...PLANNED,
      defaultText: "1",
    }),
    task_seed: benchmark("integer", "generate fresh tasks from this seed; never an official score", PLANNED),
  }),

  ...group("label", {
    name: neither("name", "a label for listings; runs with one name are a series in the dashboard", {
      ...NEVER,
      fork: true,
    }),
  }),

  ...group("controls", {
    max_concurrency: neither("count", "conversations at once", {
      ...ALWAYS,
      control: true,
      default: 32,
      max: LIMITS.concurrency,
      fork: true,
    }),
    max_cost: neither("dollars", "pause the run once it has spent this many US dollars", {
      ...CONTROL,
      fork: true,
      episode: false,
    }),
    provider_limit: neither("providerLimits", 'calls at once for each provider, such as "openai=40,gemini=20"', {
      ...CONTROL,
      default: {},
      episode: false,
    }),
    max_retries: neither("integer", "retries of a failed model call", {
      ...CONTROL,
      defaultText: "the model's num_retries, or 10",
      min: 0,
      max: LIMITS.retries,
    }),
    retry_delay: neither("delay", "the wait before the first retry, which then doubles", { ...CONTROL, default: 1 }),
    verbose_logs: neither("switch", "keep model requests and replies, without secrets", {
      ...CONTROL,
      default: false,
      episode: false,
    }),
    llm_log_mode: neither("logMode", "which to keep: all, or each role's latest in a trial", {
      ...CONTROL,
      default: "latest",
      episode: false,
    }),
    workers: neither("integer", "not needed: --max-concurrency alone sets how much runs at once", { ...NEVER, min: 0 }),
  }),
} satisfies Record<string, Setting>;

export type Settings = typeof SETTINGS;
export type SettingName = keyof Settings;

/** The names of the settings whose rows match a pattern. */
export type SettingWhere<Pattern> = {
  [Name in SettingName]: Settings[Name] extends Pattern ? Name : never;
}[SettingName];

export const SETTING_NAMES = Object.keys(SETTINGS) as SettingName[];

/** A setting's row, with every optional column. */
export const settingOf = (name: SettingName): Setting => SETTINGS[name];

/** The settings whose rows match any of these patterns, in the table's order. */
export function settingsWhere<const Patterns extends Partial<Setting>[]>(
  ...patterns: Patterns
): SettingWhere<Patterns[number]>[] {
  const matches = (name: SettingName, pattern: object): boolean =>
    Object.entries(pattern).every(([column, value]) => Reflect.get(SETTINGS[name], column) === value);
  return SETTING_NAMES.filter((name): name is SettingWhere<Patterns[number]> =>
    patterns.some((pattern) => matches(name, pattern)),
  );
}

/** The settings whose rows match none of these patterns, in the table's order. */
export function settingsExcept<const Patterns extends Partial<Setting>[]>(
  ...patterns: Patterns
): Exclude<SettingName, SettingWhere<Patterns[number]>>[] {
  const excluded: SettingName[] = settingsWhere(...patterns);
  return SETTING_NAMES.filter(
    (name): name is Exclude<SettingName, SettingWhere<Patterns[number]>> => !excluded.includes(name),
  );
}

/** A setting's default as help shows it. Undefined if there is none worth saying. */
export function defaultText({ default: value, defaultText: text }: Setting): string | undefined {
  return text ?? (typeof value === "string" || typeof value === "number" ? String(value) : undefined);
}

export const flagOf = (field: string): string => `--${field.replaceAll("_", "-")}`;
