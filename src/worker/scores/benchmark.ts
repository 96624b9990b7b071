import { GRADING_CHANGES } from "../../../domains/official-board.ts";
import type { PinDifference } from "../../api/comparison.ts";
import { type ModelArgs, type Run, UNKNOWN } from "../../api/runs.ts";
import { dumps } from "../../core/values/python.ts";
import { find } from "../../core/values/value.ts";
import { fingerprint } from "../../core/wording.ts";
import { DomainOptions } from "../../elicitation/elicitation.ts";
import { TimingSettings } from "../../voice/timing.ts";

export type Pinned = Pick<Run, "settings" | "pins">;

/** Each pin as text, or null if it is unknown. */
export type PinValues = Record<string, string | null>;

/** Arguments that say how a model is reached, and not how it answers. */
const CONNECTION_ARGS = ["api_base", "base_url", "api_version", "timeout", "num_retries", "max_retries", "stream"];

/** Settings that change what the agent is faced with, where a run has them. */
const BENCHMARK_SETTINGS = [
  "user_persona",
  "language",
  "localize_db",
  "audio_native",
  "speech_complexity",
  ...DomainOptions.keyof().options,
];

/** Settings that change the caller. A results file from elsewhere tells only some of them. */
const CALL_SETTINGS = ["speech_provider", "speech_model", "listener_llm", ...Object.keys(TimingSettings.shape)];

/** Settings that `benchmarkPins` has in another form. */
const ROLE_SETTINGS = [
  "domain",
  "user",
  "user_llm",
  "user_llm_args",
  "judge_llm",
  "judge_llm_args",
  "language_pack",
  "communicate_scorer",
  "communicate_judge",
];

export const NOT_SET = "none";

const known = (value: string | null): string | null => (value === UNKNOWN ? null : value);

function asText(value: unknown): string {
  if (value === null || value === undefined || value === false) return NOT_SET;
  return typeof value === "string" ? value : dumps(value, { sortKeys: true });
}

/** The arguments that bear on a model's answers, as text that is the same for the same arguments. */
export function behaviourOf(args: ModelArgs): string {
  const bearing = Object.entries(args).filter(([name, value]) => value !== null && !CONNECTION_ARGS.includes(name));
  return asText(Object.fromEntries(bearing));
}

/** `openai/gpt-4.1` and `gpt-4.1` are one model. */
export function modelName(model: string): string {
  return model.replace(/^openai\//, "");
}

function versionOf(release: string): number[] | undefined {
  const parts = /^v?(\d+)\.(\d+)(?:\.(\d+))?/.exec(release);
  return parts?.slice(1).map((part) => Number(part ?? 0));
}

function isAtLeast(version: number[], other: number[] = []): boolean {
  return (version.map((part, at) => part - (other[at] ?? 0)).find((gap) => gap !== 0) ?? 0) >= 0;
}

/** The span of releases whose scores on a domain compare with this one's, such as `1.x`. */
export function editionOf(domain: string, release: string | null): string | null {
  const version = release === null ? undefined : versionOf(release);
  if (!version) return release;
  const changes = (find(GRADING_CHANGES, domain) ?? []).filter((change) => versionOf(change)?.[0] === version[0]);
  const since = changes.findLast((change) => isAtLeast(version, versionOf(change)));
  if (since) return `${version[0]}.x from ${since}`;
  return changes[0] ? `${version[0]}.x before ${changes[0]}` : `${version[0]}.x`;
}

function rolePins(role: string, model: string, args: ModelArgs | null): PinValues {
  if (model === UNKNOWN) return { [role]: null };
  const usesArgs = args && model !== NOT_SET && !model.startsWith("builtin/");
  return { [role]: modelName(model), ...(usesArgs && { [`${role}_settings`]: behaviourOf(args) }) };
}

/** Of the part of a language file that reaches the run's models, so that an edit elsewhere in it spoils no baseline. */
function languagePin({ language_pack, audio_native, elicitation_strategy }: Run["settings"]): string {
  if (!language_pack) return NOT_SET;
  const { voice, personas, caller_greeting, digit_words: _onlyMeasures, ...rest } = language_pack;
  const inText = Object.entries(personas).map(([id, { voice: _voice, ...persona }]) => [id, persona]);
  const channel = audio_native ? { voice, personas } : { personas: Object.fromEntries(inText) };
  return fingerprint(
    asText({ ...rest, ...channel, ...(elicitation_strategy && caller_greeting && { caller_greeting }) }),
  );
}

/** The pins that decide which benchmark a score belongs to. The judge is one only where tasks are `judged`. */
export function benchmarkPins({ settings, pins }: Pinned, judged: boolean): PinValues {
  const all: Record<string, unknown> = settings;
  const semantic = settings.communicate_judge;
  const judge = pins.judged_checks === "not_run" ? NOT_SET : settings.judge_llm;
  return {
    domain: settings.domain,
    release: pins.pack !== null && !pins.official ? NOT_SET : editionOf(settings.domain, pins.release),
    ...rolePins("simulator", settings.user === "dummy_user" ? NOT_SET : settings.user_llm, settings.user_llm_args),
    simulator_kind: pins.imported?.user ?? settings.user,
    fork: asText(pins.fork),
    ...(judged && rolePins("judge", judge, settings.judge_llm_args)),
    ...rolePins("communicate_judge", semantic?.model ?? NOT_SET, semantic?.model_args ?? null),
    language_pack: languagePin(settings),
    ...Object.fromEntries(BENCHMARK_SETTINGS.map((name) => [name, asText(all[name])])),
  };
}

function callPins({ settings, pins }: Pinned): PinValues {
  const given = Object.entries(settings).filter(([name, value]) => CALL_SETTINGS.includes(name) && value);
  return {
    ...Object.fromEntries(given.map(([name, value]) => [name, asText(value)])),
    ...(pins.voice && { generated_noise: pins.voice.generated_noise.length > 0 ? "some" : NOT_SET }),
  };
}

/** The pins that may differ between runs of one benchmark: what is under test, and how much of it was run. */
function otherPins({ settings, pins }: Pinned, judged: boolean): PinValues {
  const rest = Object.entries(settings).filter(
    ([name]) => ![...ROLE_SETTINGS, ...CALL_SETTINGS, ...BENCHMARK_SETTINGS].includes(name),
  );
  return {
    ...Object.fromEntries(rest.map(([name, value]) => [name, known(asText(value))])),
    agent: pins.imported?.agent ?? settings.agent,
    like_reference: asText(settings.like_reference),
    adaptations: asText(pins.adaptations ?? {}),
    // Earlier runs did not record theirs.
    ...(pins.scoring_revision && { departures: asText(pins.departures ?? {}) }),
    regraded_from: pins.regraded?.from ?? NOT_SET,
    agent_llm_args: behaviourOf(settings.agent_llm_args),
    agent_prompt: settings.agent_prompt ? `custom ${fingerprint(settings.agent_prompt)}` : NOT_SET,
    agent_protocol: asText(settings.agent_protocol),
    agent_origin: asText(settings.agent_origin),
    ...(!judged && { judge_llm: known(settings.judge_llm) }),
    exact_release: pins.release,
    pack: pins.pack,
    version: known(pins.version),
  };
}

/** A pin that is unknown on both sides, or that only one side has, is no difference. */
export function differences(run: PinValues, baseline: PinValues, definesBenchmark: boolean): PinDifference[] {
  return Object.entries(run).flatMap(([pin, ours]): PinDifference[] => {
    const theirs = baseline[pin];
    if (theirs === undefined || theirs === ours) return [];
    const effect = ours === null || theirs === null ? "inconclusive" : "incomparable";
    return [{ pin, run: ours, baseline: theirs, effect: definesBenchmark ? effect : "none" }];
  });
}

export function pinDifferences(run: Pinned, baseline: Pinned, judged: boolean): PinDifference[] {
  return [
    ...differences(benchmarkPins(run, judged), benchmarkPins(baseline, judged), true),
    ...differences(callPins(run), callPins(baseline), true),
    ...differences(otherPins(run, judged), otherPins(baseline, judged), false),
  ];
}
