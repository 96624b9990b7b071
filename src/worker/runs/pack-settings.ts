// The settings that only the run's pack can resolve: tasks, domain options, language and the communication scorer.

import { domains } from "../../../domains/index.ts";
import { BUNDLED_LANGUAGES } from "../../../languages/index.ts";
import type { ModelArgs, ParsedRunRequest, RunSettings } from "../../api/runs.ts";
import type { CommunicateFields } from "../../api/settings/schemas.ts";
import type { Domain, Files, Variant } from "../../core/domain.ts";
import { localisationOf } from "../../core/language/localisation.ts";
import { isEnglish, type LanguagePack } from "../../core/language/pack.ts";
import { rulesOf } from "../../core/rules.ts";
import { splitSecrets } from "../../core/secrets.ts";
import { suggestion } from "../../core/suggest.ts";
import { judgedFacts } from "../../core/tasks.ts";
import { find } from "../../core/values/value.ts";
import { DomainOptions, elicitationOf } from "../../elicitation/elicitation.ts";
import type { TaskEntry } from "../../packs/format.ts";
import type { Pack } from "../../packs/pack.ts";
import { requireEntry, requireSoloMode, requireSplit } from "../packs/catalog.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { readAhead } from "../platform/streams.ts";
import { checkingField, endpointFor } from "../tenants/endpoints.ts";

type TaskChoice = Pick<ParsedRunRequest, "task_set_name" | "task_split_name" | "task_ids" | "num_tasks" | "agent">;

function chosenSplit({ domain }: Pack, { task_set_name, task_split_name }: TaskChoice): string {
  const split = task_split_name ?? "base";
  if (!task_set_name || task_set_name === domain.name) return split;
  const set = find(domain.taskSets ?? {}, task_set_name);
  if (set) return split === "base" ? set.split : split;
  const hint = suggestion(task_set_name, [domain.name, ...Object.keys(domain.taskSets ?? {})]);
  throw invalid("task_set_name", `The domain ${domain.name} has no task set "${task_set_name}". ${hint}`);
}

/** The tasks that a request asks for, in the order of the task file. `split` is null if they were named by id. */
export async function selectTasks(
  pack: Pack,
  choice: TaskChoice,
): Promise<{ tasks: TaskEntry[]; split: string | null }> {
  if (choice.agent === "llm_agent_solo") requireSoloMode(pack, "agent");
  const split = chosenSplit(pack, choice);
  const inSplit = await requireSplit(pack, split, "task_split_name");
  const named = await Promise.all([...new Set(choice.task_ids)].map((id) => requireEntry(pack, id, "task_ids")));
  const chosen = (choice.task_ids ? named.sort((a, b) => a.offset - b.offset) : inSplit).slice(
    0,
    choice.num_tasks ?? undefined,
  );
  if (chosen.length === 0) throw invalid("task_split_name", `The split ${split} has no tasks.`);
  const agent = choice.agent ?? "llm_agent";
  const tasks = chosen.filter((task) => agent === "llm_agent" || task.agents.includes(agent));
  if (tasks.length === 0) {
    const needs = agent === "llm_agent_solo" ? "a ticket and reference actions" : "reference actions";
    throw invalid("agent", `${agent} needs tasks with ${needs}, and none of these has them.`);
  }
  return { tasks, split: choice.task_ids ? null : split };
}

/** The options that a request gives. One that the domain does not take is refused. */
export function givenOptions(domain: Domain, request: DomainOptions): DomainOptions {
  const given = DomainOptions.keyof().options.filter((name) => (request[name] ?? null) !== null);
  for (const name of given) {
    const takes = ({ elicitation }: Domain): boolean =>
      name in (elicitation?.defaults ?? {}) && (name !== "task_seed" || !!elicitation?.draw);
    if (takes(domain)) continue;
    const others = domains.filter(takes).map((other) => other.name);
    throw invalid(name, `The domain ${domain.name} takes no ${name}. It is for ${others.join(", ")}.`);
  }
  return Object.fromEntries(given.map((name) => [name, request[name]]));
}

/** The options of a conversation, with the domain's defaults filled in. */
export function planOptions(domain: Domain, request: Variant & DomainOptions): DomainOptions {
  const options = { ...elicitationOf(domain)?.defaults, ...givenOptions(domain, request) };
  const objection = elicitationOf(domain)?.objection({ ...request, ...options });
  if (objection) throw invalid(objection.option, objection.detail);
  return options;
}

type LanguageSettings = Pick<RunSettings, "language" | "language_pack" | "localize_db">;

async function bundledLanguage(language: string): Promise<LanguagePack> {
  const text = find(BUNDLED_LANGUAGES, language);
  if (text) return (await import("../../packs/languages/parse.ts")).parseLanguage(`${language}.yaml`, text);
  // The nearest code is no guess at the language that was meant.
  const choices = Object.keys(BUNDLED_LANGUAGES).join(", ");
  throw invalid("language", `There is no language "${language}". Choices: ${choices}. You can add one as a file.`);
}

async function chooseLanguage(pack: Pack, request: ParsedRunRequest): Promise<LanguageSettings> {
  const { language, language_pack: own } = request;
  if (own && language && language !== own.language)
    throw invalid("language", `language is ${language}, but language_pack is for ${own.language}. Leave out language.`);
  if (own) return { language: own.language, language_pack: own };
  const release = localisationOf(await pack.files());
  if (!release) return language ? { language, language_pack: await bundledLanguage(language) } : {};
  const held = release.pack.language;
  if (language && language !== held) {
    const lacking = `Release ${pack.manifest.release} has no ${pack.domain.name} in "${language}"`;
    if (request.localize_db === false)
      throw invalid("localize_db", `${lacking} over English data. Try it with its regional data.`);
    throw invalid("language", `${lacking}. Give the language as a file, or choose a 1.x release for a bundled one.`);
  }
  return { language: held, ...(!isEnglish(held) && { localize_db: release.region !== null }) };
}

/** A run's language. A pack that is not the release's is frozen whole, so a later edit never reaches the run. */
export async function planLanguage(pack: Pack, request: ParsedRunRequest): Promise<LanguageSettings> {
  const settings = await chooseLanguage(pack, request);
  if (request.localize_db && settings.language_pack)
    throw invalid("localize_db", "Regional data comes only with the languages of an imported 2.0 release.");
  const spoken = settings.language_pack ?? localisationOf(await pack.files())?.pack;
  if (request.audio_native && spoken && !spoken.voice)
    throw invalid("language", `${spoken.display_name} has no voice sections, so it runs only in text.`);
  if (request.agent === "llm_agent_solo" && !isEnglish(settings.language ?? "en"))
    throw invalid("language", "An agent that works alone holds no conversation. Leave out language.");
  return settings;
}

export interface Scoring {
  settings: Pick<RunSettings, "communicate_scorer" | "communicate_judge">;
  secret: ModelArgs;
}

async function hasFacts(pack: Pack, tasks: TaskEntry[]): Promise<boolean> {
  for await (const facts of readAhead(tasks, async ({ id, facts }) => facts ?? judgedFacts(await pack.task(id)).length))
    if (facts > 0) return true;
  return false;
}

interface ScoredRun {
  tasks: TaskEntry[];
  /** The language that the agent answers in. */
  language: string;
  isUnjudged: boolean;
}

/** How communicated information is checked. A substring cannot find `1628` in `1.628 €`, so it must be asked for there. */
export async function scoringOf(pack: Pack, request: CommunicateFields, run: ScoredRun): Promise<Scoring> {
  const files = await pack.files();
  const isChosen = request.communicate_scorer ?? request.communicate_judge;
  const needsMeaning = !isChosen && !isEnglish(run.language) && (await hasFacts(pack, run.tasks));
  if (needsMeaning && run.isUnjudged) {
    throw invalid(
      "communicate_scorer",
      `These tasks have facts to communicate, and in "${run.language}" only a model can tell whether they were. ` +
        'Give "--communicate-scorer semantic", or "substring" to require their English form.',
    );
  }
  const scorer = run.isUnjudged ? "substring" : "semantic";
  const isByMeaning = needsMeaning || rulesOf(files).communicate === "semantic";
  return overriddenScoring(request, isByMeaning ? { communicate_scorer: scorer } : {}, files);
}

/** A request's choices laid over the `usual` ones. */
export function overriddenScoring(
  { communicate_scorer, communicate_judge }: CommunicateFields,
  usual: Scoring["settings"],
  files?: Files,
): Scoring {
  const fallback = rulesOf(files).communicateJudge;
  const usualJudge = usual.communicate_judge ?? { model: fallback.model, model_args: fallback.args };
  const scorer = communicate_scorer ?? (communicate_judge ? "semantic" : usual.communicate_scorer);
  if (scorer !== "semantic") {
    if (communicate_judge) throw invalid("communicate_judge", "The substring scorer uses no model. Leave one out.");
    return { settings: scorer ? { communicate_scorer: scorer } : {}, secret: {} };
  }
  const model = communicate_judge?.model ?? usualJudge.model;
  const { open, secret } = splitSecrets(communicate_judge?.model_args ?? {});
  // Arguments that are only a key leave the usual ones in place. Another model may not know them.
  const model_args = model === usualJudge.model && Object.keys(open).length === 0 ? usualJudge.model_args : open;
  return { settings: { communicate_scorer: scorer, communicate_judge: { model, model_args } }, secret };
}

/** Refuses a judge that cannot be reached. */
export function checkScoring(env: Env, { settings, secret }: Scoring): void {
  const judge = settings.communicate_judge;
  if (!judge) return;
  const advice = ' This model judges what the agent communicated; "--communicate-scorer substring" needs none.';
  checkingField("communicate_judge", () => endpointFor(env, judge.model, { ...judge.model_args, ...secret }), advice);
}
