import { z } from "zod";
import { type Database, type Domain, fitDatabase } from "../../core/domain.ts";
import { LANGUAGE_FILE, type Localisation } from "../../core/language/localisation.ts";
import { ENGLISH } from "../../core/language/pack.ts";
import { Task } from "../../core/tasks.ts";
import { type Fields, find } from "../../core/values/value.ts";
import { elicitationOf } from "../../elicitation/elicitation.ts";
import type { Contents } from "../build.ts";
import { wordingFor } from "../pack.ts";
import { type ReadPython, readPhrases } from "../python-text.ts";
import { parseAs, readAs, type Source, SourceError } from "../source.ts";
import { type BoundLanguage, Bundle, Metadata, readBindings } from "./bindings.ts";

/** The contents of one pack: a domain in one language. */
export interface LanguageVariant {
  language: string;
  /** False for the English data in the place of a regional bundle. */
  localized: boolean;
  contents: Contents;
}

/** A domain's data, and what is known of its tasks and its country. */
type Scenario = Pick<Localisation, "tasks" | "region"> & { contents: Contents };

/** Replaces the tasks with a language's published ones, whose only split is `base`. */
const withOnly = (contents: Contents, tasks: Task[]): Contents => ({
  ...contents,
  tasks,
  splits: { base: tasks.map((_, position) => position) },
});

async function regional(
  domain: Domain,
  data: Source,
  path: string,
  language: string,
  english: Contents,
): Promise<Scenario> {
  const { settings, airports, ...bundle } = await readAs(Bundle, data, path);
  if (bundle.domain !== domain.name || settings.language !== language)
    throw new SourceError(
      `${path} is for ${bundle.domain} in ${settings.language}, not ${domain.name} in ${language}.`,
    );
  const fit = (database: Database, records: Fields): Promise<Fields> =>
    fitDatabase(database, records).catch((error: Error) => {
      throw new SourceError(`${path}: ${error.message}`);
    });
  const { userDatabase } = domain;
  // Banking's are copies of its English templates, named as files, and replace nothing.
  const policies = Object.entries(bundle.policies).flatMap(([name, text]) =>
    name.endsWith(".md") ? [] : [[`${name}.md`, text]],
  );
  const documents = Object.entries(bundle.knowledge_document_overrides ?? {}).map(([id, document]) => {
    const file = `documents/${id}.json`;
    if (!find(english.files, file)) throw new SourceError(`${path} replaces ${file}, which does not exist.`);
    return [file, JSON.stringify(document)];
  });
  const parts = Object.entries(elicitationOf(domain)?.regionalParts ?? {}).map(([name, schema]) => [
    `${name}.json`,
    JSON.stringify(parseAs(z.object({ [name]: schema }), bundle, path)[name]),
  ]);
  const contents = {
    ...withOnly(english, bundle.tasks),
    db: await fit(domain.database, bundle.database),
    ...(typeof userDatabase === "object" &&
      bundle.user_database && { user_db: await fit(userDatabase, bundle.user_database) }),
    files: { ...english.files, ...Object.fromEntries([...policies, ...documents, ...parts]) },
  };
  const region = { currency: settings.currency_code, scale: settings.currency_scale, timeZone: settings.time_zone };
  return { contents, tasks: bundle.metadata, region: { ...region, ...(airports && { airports }) } };
}

/** A list of tasks takes the place of the domain's or, with the source `registry`, of those with the same ids. */
async function listed(data: Source, { binding, folder }: BoundLanguage, english: Contents): Promise<Scenario> {
  const { tasks_file, task_metadata_file, source } = binding;
  const tasks = task_metadata_file ? await readAs(Metadata, data, folder + task_metadata_file) : {};
  const own = tasks_file ? await readAs(z.array(Task), data, folder + tasks_file) : [];
  if (source !== "registry") return { contents: withOnly(english, own), tasks, region: null };
  const byId = new Map(own.map((task) => [task.id, task]));
  return {
    contents: { ...english, tasks: english.tasks.map((task) => byId.get(task.id) ?? task) },
    tasks,
    region: null,
  };
}

/** The English tasks under the ids of a bundle's, so that the two differ in their data alone. */
async function relabelled(
  data: Source,
  { binding, folder }: BoundLanguage,
  english: Contents,
  local: Scenario,
): Promise<Scenario> {
  const path = folder + (binding.task_metadata_file ?? binding.regional_bundle_file);
  // A bundle's metadata describes its own callers, who need not have the gender of the English ones.
  const tasks = binding.task_metadata_file ? await readAs(Metadata, data, path) : local.tasks;
  const byId = new Map(english.tasks.map((task) => [task.id, task]));
  const chosen = Object.entries(tasks).map(([id, { canonical_task_id }]) => {
    const task = byId.get(canonical_task_id);
    if (!task) throw new SourceError(`${path}: ${id} stands for the task ${canonical_task_id}, which does not exist.`);
    return { ...task, id };
  });
  return { contents: withOnly(english, chosen), tasks, region: null };
}

function checkTasks({ pack, binding, folder }: BoundLanguage, { contents, tasks }: Scenario, domain: string): void {
  const fault = (what: string): SourceError => new SourceError(`${folder}: ${domain} ${what}.`);
  const ids = contents.tasks.map(({ id }) => id);
  if (ids.length === 0 || new Set(ids).size < ids.length) throw fault("has no tasks, or two with one id");
  const bare = binding.source === "registry" ? undefined : ids.find((id) => !find(tasks, id));
  if (bare) throw fault(`has no metadata for the task ${bare}`);
  if (binding.caller === "domain") return;
  for (const [id, { persona_id, caller_gender }] of Object.entries(tasks)) {
    const fits = Object.entries(pack.personas).some(
      ([name, { gender }]) => name === (persona_id ?? name) && gender === (caller_gender ?? gender),
    );
    if (!fits) throw fault(`has no persona for the caller of the task ${id}`);
  }
}

/**
 * A 2.0 domain in each language that covers it. `data` is the release's `data/tau2`, and `english` the domain's own
 * folder. A regional bundle gives two variants, with its data and with the English.
 */
export async function readLanguages(
  domain: Domain,
  data: Source,
  python: ReadPython,
  english: Contents,
): Promise<LanguageVariant[]> {
  const bindings = await readBindings(data, domain.name);
  if (bindings.length === 0) return [];
  const { phrases, unresolved } = await readPhrases(domain, python);
  const wording = wordingFor(domain, english.text);
  const ourParameters = Object.values(domain.regionalParameters ?? {}).filter((ours) => wording.phrase(ours) === ours);
  const inEnglish = bindings.find(({ pack }) => pack.language === ENGLISH);
  const control = inEnglish ? (await listed(data, inEnglish, english)).contents : english;
  const variants: LanguageVariant[] = [];
  for (const bound of bindings) {
    const { binding, folder, isExtension } = bound;
    const { language } = bound.pack;
    const add = (scenario: Scenario, localized: boolean): void => {
      checkTasks(bound, scenario, domain.name);
      const { contents, tasks } = scenario;
      const region = scenario.region && { ...scenario.region, ...(isExtension && { plainTools: true }) };
      const transfer_announcement = isExtension ? undefined : phrases[`transfer.${language}`];
      const pack = { ...bound.pack, transfer_announcement, domains: undefined, default_binding: undefined };
      const ours = region ? [...unresolved, ...ourParameters] : unresolved;
      const localisation: Localisation = { format: 1, pack, binding, tasks, region, phrases, unresolved: ours };
      const files = { ...contents.files, [LANGUAGE_FILE]: JSON.stringify(localisation) };
      variants.push({ language, localized, contents: { ...contents, files } });
    };
    const path = binding.regional_bundle_file && folder + binding.regional_bundle_file;
    const scenario = path ? await regional(domain, data, path, language, english) : await listed(data, bound, english);
    add(scenario, true);
    if (path && !isExtension) add(await relabelled(data, bound, control, scenario), false);
  }
  return variants;
}
