// From a request to a run's settings, secrets and controls, and back.
import { drawPersona } from "../../core/persona.ts";
import { type Rules, rulesOf } from "../../core/rules.ts";
import { splitSecrets } from "../../core/secrets.ts";
import { dumps } from "../../core/values/python.ts";
import { isFields } from "../../core/values/value.ts";
import type { Controls, ModelArgs, ParsedRunRequest, Run, RunSettings } from "../runs.ts";
import {
  type DefaultContext,
  type SecretHolder,
  type SettingName,
  type SettingWhere,
  settingOf,
  settingsExcept,
  settingsWhere,
} from "./table.ts";

/** What is kept out of a run's settings, by whose requests it is for. */
export type RunSecrets = Record<"agent" | "user" | "judge", ModelArgs> & Partial<Record<SecretHolder, ModelArgs>>;

export type ArgumentsSetting = SettingWhere<{ secret: "arguments" }>;
type Fields = Partial<Record<SettingName, unknown>>;

export const ARGUMENTS_SETTINGS: ArgumentsSetting[] = settingsWhere({ secret: "arguments" });
const SECRET_SETTINGS = settingsWhere({ secret: "value" }, { secret: "arguments" });
const STORED_SETTINGS = settingsExcept({ stored: "never" });
const CONTROLS = settingsWhere({ control: true });
const UNPLANNED_SETTINGS = settingsExcept({ stored: "never" }, { planned: true });

const isAbsent = (value: unknown): value is null | undefined => value === null || value === undefined;

/** The arguments in a setting's value. The semantic judge has them beside its model. */
export function argumentsIn(name: ArgumentsSetting, value: unknown): ModelArgs {
  const args = name === "communicate_judge" && isFields(value) ? value.model_args : value;
  return isFields(args) ? args : {};
}

function withArguments(name: ArgumentsSetting, value: unknown, args: ModelArgs): ModelArgs {
  return name === "communicate_judge" ? { ...Object(value), model_args: args } : args;
}

/** A setting's value with the arguments of `changes` merged into its own. */
export function mergeArguments(name: ArgumentsSetting, value: unknown, changes: unknown): unknown {
  const added = argumentsIn(name, changes);
  if (Object.keys(added).length === 0) return value;
  return withArguments(name, value, { ...argumentsIn(name, value), ...added });
}

/** Splits a request into what may be stored and shown, and its secrets. */
export function splitRequest(request: Fields): { open: Fields; secrets: RunSecrets } {
  const open = { ...request };
  const secrets: RunSecrets = { agent: {}, user: {}, judge: {} };
  for (const name of SECRET_SETTINGS) {
    const { [name]: value } = request;
    const { holder = "agent" } = settingOf(name);
    delete open[name];
    if (isAbsent(value)) continue;
    const inArguments = ARGUMENTS_SETTINGS.find((other) => other === name);
    const parts = inArguments && splitSecrets(argumentsIn(inArguments, value));
    secrets[holder] = { ...secrets[holder], ...(parts ? parts.secret : { [name]: value }) };
    if (parts)
      open[name] = Object.keys(parts.secret).length > 0 ? withArguments(inArguments, value, parts.open) : value;
  }
  return { open, secrets };
}

/** A request with its defaults filled in and its secrets split off. The `planned` settings are left out. */
export function withDefaults(
  request: ParsedRunRequest,
  rules: Rules = rulesOf(),
  domain: DefaultContext["domain"] = {},
): { settings: RunSettings; secrets: RunSecrets } {
  const isOwnAgent = Boolean(request.agent_url || request.agent_protocol);
  const optionalGroups: Record<string, boolean> = { ownAgent: isOwnAgent, voice: Boolean(request.audio_native) };
  const { open, secrets } = splitRequest(request);
  const values: Fields = {};
  for (const name of UNPLANNED_SETTINGS) {
    const row = settingOf(name);
    const applies = optionalGroups[row.group];
    if (applies === false) continue;
    // The table lists a setting after those that its default depends on.
    const context = () => ({ ...request, ...values, rules, domain, isOwnAgent }) as DefaultContext;
    const value = open[name] ?? (typeof row.default === "function" ? row.default(context()) : row.default) ?? null;
    const isSet = value !== null && !(row.type === "switch" && value === false);
    if (isSet || applies || row.stored === "always") values[name] = value;
  }
  const settings = values as RunSettings;
  return { settings: { ...settings, user_persona: drawPersona(request.user_persona, settings.seed) }, secrets };
}

/** `controls`, with whatever `changes` gives in its place. */
export function changedControls(controls: Controls, changes: Fields): Controls {
  return Object.fromEntries(CONTROLS.map((name) => [name, changes[name] ?? controls[name]])) as Controls;
}

export function defaultControls(max_concurrency: number): Controls {
  const defaults = Object.fromEntries(CONTROLS.map((name) => [name, settingOf(name).default ?? null]));
  return { ...defaults, max_concurrency } as Controls;
}

/** A run's settings, and its controls if given, as the fields of a request. They hold no secret and no task. */
export function requestFields({ settings, controls }: Pick<Run, "settings" | "controls">): Fields {
  const values: Fields = { ...settings, ...controls };
  return Object.fromEntries(
    settingsExcept({ request: false }).flatMap((name) => (name in values ? [[name, values[name]]] : [])),
  );
}

/** A setting's value in a run. An absent switch is off. */
export function storedValue(settings: RunSettings, name: keyof RunSettings): unknown {
  return settings[name] ?? (settingOf(name).type === "switch" ? false : null);
}

/** The settings that two runs store different values for. Controls do not count. */
export function differingSettings(ours: RunSettings, theirs: RunSettings): (keyof RunSettings)[] {
  const text = (settings: RunSettings, name: keyof RunSettings) =>
    dumps(storedValue(settings, name), { sortKeys: true });
  return STORED_SETTINGS.filter((name) => !settingOf(name).control && text(ours, name) !== text(theirs, name));
}
