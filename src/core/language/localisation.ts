import { z } from "zod";
import type { Files } from "../domain.ts";
import { find } from "../values/value.ts";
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
