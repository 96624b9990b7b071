// The flag of each setting, made from its row in the table of settings.
import { type Command, InvalidArgumentError, Option } from "commander";
import type { RunRequest } from "../../api/runs.ts";
import type { SettingType } from "../../api/settings/schemas.ts";
import {
  defaultText,
  flagOf,
  type Setting,
  type SettingName,
  settingOf,
  settingsWhere,
} from "../../api/settings/table.ts";
import { integer, seconds } from "./parsers.ts";

type CamelCase<Name> = Name extends `${infer Head}_${infer Tail}` ? `${Head}${Capitalize<CamelCase<Tail>>}` : Name;
type Parsed<Value> = Value extends boolean ? boolean : Value extends unknown[] ? string[] : string;

/** The settings' flags as parsed. One that is not given is left to the service's default. */
export type SettingFlags = {
  [Name in keyof RunRequest as CamelCase<Name>]?: NonNullable<RunRequest[Name]> extends number
    ? number
    : Parsed<NonNullable<RunRequest[Name]>>;
};

interface FlagValue {
  placeholder: string;
  parser?(row: Setting): (text: string) => number;
  /** Marks a value that is a JSON object. */
  example?: string;
}

function amount(example: string): (text: string) => number {
  return (text) => {
    const digits = text.trim().replace(/^\$/, "");
    if (/^(\d+\.?\d*|\.\d+)(e-?\d+)?$/i.test(digits)) return Number(digits);
    throw new InvalidArgumentError(`Give a number, such as ${example}.`);
  };
}

function share(text: string): number {
  const value = text.trim() ? Number(text) : Number.NaN;
  if (value >= 0 && value <= 1) return value;
  throw new InvalidArgumentError("Give a number from 0 to 1.");
}

const json = (example: string): FlagValue => ({ placeholder: "<json>", example });

/** How each type is written. The others are a `<name>`. */
const FLAG_VALUES: Partial<Record<SettingType, FlagValue>> = {
  switch: { placeholder: "" },
  boolean: { placeholder: "" },
  integer: { placeholder: "<n>", parser: ({ min, max }) => integer(min, max) },
  count: { placeholder: "<n>", parser: () => integer(1) },
  seconds: { placeholder: "<seconds>", parser: () => seconds },
  delay: { placeholder: "<seconds>", parser: () => amount("2") },
  dollars: { placeholder: "<dollars>", parser: () => amount("25 or 0.5") },
  price: { placeholder: "<dollars>", parser: () => amount("0.0001 or 0") },
  share: { placeholder: "<share>", parser: () => share },
  model: { placeholder: "<model>" },
  address: { placeholder: "<url>" },
  agentUrl: { placeholder: "<url>" },
  taskIds: { placeholder: "<ids...>" },
  prompt: { placeholder: "<file>" },
  agentKind: { placeholder: "<kind>" },
  userKind: { placeholder: "<kind>" },
  language: { placeholder: "<code>" },
  signingSecret: { placeholder: "<whsec>" },
  complexity: { placeholder: "<level>" },
  providerLimits: { placeholder: "<caps>" },
  logMode: { placeholder: "<mode>" },
  arguments: json('{"temperature": 0.5}'),
  headers: json('{"Authorization": "Bearer …"}'),
  judge: json('{"model": "gpt-5.5", "model_args": {"reasoning_effort": "low"}}'),
  retrievalOptions: json('{"top_k": 5}'),
  persona: json('{"verbosity": "minimal"}'),
};

/** An example of a setting whose flag takes a JSON object. Undefined for any other. */
export const jsonExample = (name: SettingName): string | undefined => FLAG_VALUES[settingOf(name).type]?.example;

/** A setting's flag. `help` replaces the table's, for a command in which the flag means something narrower. */
export function settingOption(name: SettingName, help?: string): Option {
  const row = settingOf(name);
  const { placeholder = "<name>", parser } = FLAG_VALUES[row.type] ?? {};
  const usual = defaultText(row);
  const description = help ?? (usual ? `${row.help} (default: ${usual})` : row.help);
  const option = new Option(`${flagOf(name)} ${placeholder}`.trim(), description);
  return parser ? option.argParser(parser(row)) : option;
}

/** Adds the flags of these settings, apart from any that the command has declared itself. */
export function settingOptions(
  command: Command,
  names: SettingName[],
  helpOf: (name: SettingName) => string | undefined = () => undefined,
): Command {
  for (const name of names) {
    const { flag, request, negation } = settingOf(name);
    if (flag === false || request === false || command.options.some(({ long }) => long === flagOf(name))) continue;
    command.addOption(settingOption(name, helpOf(name)));
    if (negation) command.option(flagOf(`no_${name}`), negation);
  }
  return command;
}

/** Adds the flags that bring a run's secrets. No run keeps those, so a command that goes on from one needs them again. */
export function secretOptions(command: Command): Command {
  command.option("--agent <program>", "your agent on this machine: a module, or a command that speaks JSON lines");
  return settingOptions(command, settingsWhere({ secret: "arguments" }, { secret: "value" }), (name) => {
    const { secret, holder } = settingOf(name);
    if (secret === "value") return undefined;
    if (holder === "communicate") return 'the semantic scorer\'s key, in "model_args"';
    if (holder === "retrieval") return 'the keys of retrieval, such as {"embedding_api_key": "…"}';
    return `the ${holder}'s key, or a new address or timeout, such as {"api_key": "…"}`;
  });
}
