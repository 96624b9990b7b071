import { z } from "zod";
import type { Files, Setting, World } from "../domain.ts";
import type { ToolSpec } from "../tool-spec.ts";
import { fixed } from "../values/python.ts";
import { type Fields, find, isFields, type Value } from "../values/value.ts";
import type { NamedText } from "../wording.ts";
import { type Binding, Gender, type LanguagePack } from "./pack.ts";

/** Where the pack of a 2.0 domain keeps its `Localisation`. */
export const LANGUAGE_FILE = "language.json";

export const TaskMetadata = z.object({
  canonical_task_id: z.string().min(1),
  caller_gender: Gender.nullish(),
  persona_id: z.string().nullish(),
});
export type TaskMetadata = z.infer<typeof TaskMetadata>;

/** The country whose data a pack holds. Amounts in that data are already scaled. */
export interface Region {
  currency: string;
  scale: number;
  timeZone: string;
  /** The tools are described as in English, as in a domain that an extension adds. */
  plainTools?: boolean;
  /** Cities by IATA code. */
  airports?: Record<string, string>;
}

/** What a release says about one domain in one language. */
export interface Localisation extends NamedText {
  format: 1;
  pack: LanguagePack;
  binding: Binding;
  tasks: Record<string, TaskMetadata>;
  /** Null where the data is the English one. */
  region: Region | null;
}

const parsed = new WeakMap<Files, Localisation>();

export function localisationOf(files: Files): Localisation | undefined {
  const text = files[LANGUAGE_FILE];
  if (text !== undefined && !parsed.has(files)) parsed.set(files, JSON.parse(text));
  return parsed.get(files);
}

/** Whether the release fixes the database and policy together, whatever kind of agent runs. */
export function hasFixedScenario({ files }: { files: Files }): boolean {
  const binding = localisationOf(files)?.binding;
  return Boolean(binding?.canonical_scenario || binding?.regional_bundle_file);
}

/** The id that a task has in English. */
export function canonicalId(files: Files, taskId: string): string {
  return find(localisationOf(files)?.tasks ?? {}, taskId)?.canonical_task_id ?? taskId;
}

export function regionOf({ files }: { files: Files }): Region | null {
  return localisationOf(files)?.region ?? null;
}

type HasFiles = Pick<Setting, "files">;

/** A fee that a tool fixes in dollars, in the currency of the data. */
export function localFee(setting: HasFiles, dollars: number): number {
  return dollars * (regionOf(setting)?.scale ?? 1);
}

/** A tool's reply with the data's currency in the place of `$` and `USD`. `worth` converts each `$` amount. */
export function inLocalCurrency(setting: HasFiles, text: string, worth = (amount: number): number => amount): string {
  const currency = regionOf(setting)?.currency;
  if (!currency) return text;
  return text
    .replace(/\$(\d+(?:\.\d+)?)/g, (_, amount) => `${currency} ${fixed(worth(Number(amount)), 2)}`)
    .replace(/\bUSD\b/g, currency);
}

function withUnits(value: Value, region: Region): Value {
  if (Array.isArray(value)) return value.map((item) => withUnits(item, region));
  if (!isFields(value)) return value;
  const local = (text: string): string =>
    text.replace(/\b(?:USD|dollars?|EST)\b/g, (unit) => (unit === "EST" ? region.timeZone : region.currency));
  const fields = Object.entries(value).map(([key, item]) => [
    key,
    key === "description" && typeof item === "string" ? local(item) : withUnits(item, region),
  ]);
  return Object.fromEntries(fields);
}

function reworded(parameters: Fields, { domain, wording }: World): Fields {
  if (!isFields(parameters.properties)) return parameters;
  const properties = Object.entries(parameters.properties).map(([name, property]) => {
    const ours = find(domain.regionalParameters ?? {}, name);
    return [name, ours && isFields(property) ? { ...property, description: wording.phrase(ours) } : property];
  });
  return { ...parameters, properties: Object.fromEntries(properties) };
}

/** Adapts a tool's spec to regional data. Without a region it returns the same object. */
export function regionalSpec(world: World, spec: ToolSpec): ToolSpec {
  const region = regionOf(world);
  if (!region || region.plainTools) return spec;
  const { name, description, parameters } = spec.function;
  const units = world.wording.named("tool_units", { currency: region.currency, time_zone: region.timeZone });
  const local = withUnits(reworded(parameters, world), region) as Fields;
  return { ...spec, function: { name, description: `${description}\n\n${units}`, parameters: local } };
}
