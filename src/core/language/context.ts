import type { Variant, World } from "../domain.ts";
import { DEFAULT_SEED, hashNumber } from "../random.ts";
import type { Task } from "../tasks.ts";
import { find } from "../values/value.ts";
import { fill, type Phrases, placeholdersIn, type Wording } from "../wording.ts";
import { type Localisation, localisationOf, type TaskMetadata } from "./localisation.ts";
import { type Binding, isEnglish, type LanguagePack, type LanguagePersona } from "./pack.ts";

/** The id of a task's persona. It follows from the run's seed, so all trials of the task share it. */
export async function personaFor({ personas }: LanguagePack, task: TaskMetadata, seed: number): Promise<string> {
  if (task.persona_id) return task.persona_id;
  const ids = Object.keys(personas)
    .filter((id) => !task.caller_gender || personas[id]?.gender === task.caller_gender)
    .sort();
  if (ids.length === 0) throw new Error(`The language has no ${task.caller_gender} persona.`);
  return ids[Number((await hashNumber(`${seed}:${task.canonical_task_id}`)) % BigInt(ids.length))] ?? "";
}

/** The settings of a run that decide its language. Without a pack of its own, it has that of its data, if any. */
export interface LanguageChoice extends Pick<Variant, "seed" | "audio_native"> {
  language_pack?: LanguagePack | null;
}

export const PERSONA_PLACEHOLDER = "<PERSONA_GUIDELINES>";

const OUR_UNITS: Record<"text" | "voice", Phrases> = {
  text: { unit: "message", act: "write" },
  voice: { unit: "word", act: "say" },
};

/** A sentence in quoted capitals, which is how a policy dictates the announcement of a transfer. */
const TRANSFER_ANNOUNCEMENT = /(?<=['"])[A-Z ]*\bTRANSFERRED\b[A-Z .]*(?=['"])/g;

/** The words with which an English scenario has its customer answer the telephone. */
const ENGLISH_PHONE_GREETING = '"Hello?"';

const joined = (parts: (string | false | null | undefined)[], between: string): string =>
  parts.filter(Boolean).join(between);

interface Parts {
  pack: LanguagePack;
  binding: Binding;
  release: Localisation | undefined;
  wording: Wording;
  mode: "text" | "voice";
  canonicalTaskId: string;
  opener: string | undefined;
  personaId: string | null;
  domainGuidance: string | undefined;
}

/** One conversation's language: who the customer is, and what each side's prompt says about it. */
export class LanguageContext {
  readonly pack: LanguagePack;
  /** Undefined where the domain brings its own caller. */
  readonly persona: LanguagePersona | undefined;
  readonly #parts: Parts;

  private constructor(parts: Parts) {
    this.pack = parts.pack;
    this.persona = find(parts.pack.personas, parts.personaId ?? "");
    this.#parts = parts;
  }

  static async of(
    { domain, files, wording }: World,
    task: Task,
    choice: LanguageChoice,
  ): Promise<LanguageContext | undefined> {
    const release = localisationOf(files);
    const own = choice.language_pack;
    const pack = own ?? release?.pack;
    if (!pack) return undefined;
    const binding = (own ? (find(own.domains ?? {}, domain.name) ?? own.default_binding) : release?.binding) ?? {};
    const known = find(release?.tasks ?? {}, task.id);
    const canonical_task_id = known?.canonical_task_id ?? task.id;
    const metadata = { ...(!own && known), canonical_task_id };
    return new LanguageContext({
      pack,
      binding,
      release,
      wording,
      mode: choice.audio_native ? "voice" : "text",
      canonicalTaskId: canonical_task_id,
      opener: task.agent_opener ? (pack.agent_opener ?? task.agent_opener) : undefined,
      personaId: binding.caller === "domain" ? null : await personaFor(pack, metadata, choice.seed ?? DEFAULT_SEED),
      domainGuidance: wording.official.domain_guidance ?? domain.languageGuidance?.ours,
    });
  }

  /** The language's code, unless it is English. */
  get foreign(): string | undefined {
    return isEnglish(this.pack.language) ? undefined : this.pack.language;
  }

  /** The agent's first words. */
  get greeting(): string {
    if (this.#parts.opener) return this.#parts.opener;
    return (this.#parts.mode === "voice" && this.pack.voice?.agent_greeting) || this.pack.agent_greeting;
  }

  /** A customer's scenario. If the agent places the phone call, the customer answers it with this language's greeting. */
  scenario(english: string): string {
    const { caller_greeting, display_name } = this.pack;
    if (!this.#parts.opener || !(caller_greeting || this.foreign)) return english;
    const usual = `the usual words for answering the telephone in ${display_name}`;
    return english.replace(ENGLISH_PHONE_GREETING, () => (caller_greeting ? `"${caller_greeting}"` : usual));
  }

  /** A domain's policy, as the agent is shown it. */
  policy(english: string): string {
    const { pack, release, wording, domainGuidance } = this.#parts;
    const announcement = this.foreign && pack.transfer_announcement;
    const values = wording.named(release?.region ? "regional_values" : "english_values");
    const clauses = [
      this.persona?.agent_background_clause,
      pack.agent_language_clause,
      this.foreign && domainGuidance && fill(domainGuidance, { target_language: pack.display_name }),
    ];
    const onTools = this.foreign ? wording.named("tool_language") + values : "";
    const policy = announcement ? english.replace(TRANSFER_ANNOUNCEMENT, () => announcement) : english;
    return `${policy}\n\n${joined(clauses, "\n")}${onTools}`;
  }

  /**
   * The simulator's guidelines, with a placeholder for the persona: the release's own if it has them, or else `usual`.
   */
  guidelines(usual: string, withTools: boolean): string {
    const { wording, mode } = this.#parts;
    const examples = mode === "voice" ? this.persona?.voice?.voice_examples : {};
    const scaffold = examples && wording.official[`${mode}_guidelines${withTools ? "_tools" : ""}`];
    const directive = this.#toCustomer("directive");
    const language_directive = directive && `${directive}\n\n`;
    const values = { ...examples, language_directive, spellout_section: this.#spelling };
    // A user's own persona may have only some of the examples that the release's guidelines have placeholders for.
    if (scaffold && placeholdersIn(scaffold).every((hole) => Object.hasOwn(values, hole)))
      return fill(scaffold, values);
    const listed = Object.entries(examples ?? {}).map(([name, text]) => `- ${name.replaceAll("_", " ")}: ${text}`);
    return this.extend(listed.length > 0 ? `${usual.trimEnd()}\n\n## How you sound\n${listed.join("\n")}` : usual);
  }

  /** A domain's own guidelines. Over a release's regional data they are written for its language. */
  fromDomain(guidelines: string): string {
    const { pack, release } = this.#parts;
    return release?.region && pack === release.pack ? guidelines : this.extend(guidelines);
  }

  /** Appends the language directive, spelling section and persona to guidelines that have none of them. */
  extend(guidelines: string): string {
    if (!this.persona) return guidelines;
    const rest = guidelines.replaceAll(PERSONA_PLACEHOLDER, "").trimEnd();
    return joined(
      [rest, this.#toCustomer("directive"), this.#spelling, `## Your persona${PERSONA_PLACEHOLDER}`],
      "\n\n",
    );
  }

  get #spelling(): string {
    return (this.#parts.mode === "voice" && this.pack.voice?.spellout_section?.trimEnd()) || "";
  }

  /** The paragraphs that fill the persona's placeholder. */
  get manner(): string[] {
    const { pack, binding, release, mode } = this.#parts;
    const { persona } = this;
    if (!persona) return [];
    const currency = release?.region?.currency ?? "USD";
    // Only a regional bundle, or the English data in its place, says which currency its sums are in.
    const money = release?.binding.regional_bundle_file ? this.#parts.wording.named("currency", { currency }) : "";
    const paragraphs = [
      persona.gender_guidance,
      ...(persona.pragmatics_clauses ?? []),
      ...((mode === "voice" && persona.voice?.pragmatics_clauses) || []),
      joined([pack.user_guidelines, binding.user_guidelines], "\n\n") + money,
      binding[`${mode}_guidelines`],
    ];
    return paragraphs.filter((paragraph): paragraph is string => Boolean(paragraph));
  }

  /** The language reminder that follows the scenario. Empty in English. */
  get reminder(): string {
    return this.#toCustomer("reminder");
  }

  /** What a trial records as its `language_context`. */
  get record(): Record<string, string | null> {
    const { pack, canonicalTaskId, personaId } = this.#parts;
    return {
      language: pack.language,
      canonical_task_id: canonicalTaskId,
      persona_id: personaId,
      agent_greeting: this.greeting,
      pack_revision: pack.revision ?? null,
    };
  }

  #toCustomer(name: "directive" | "reminder"): string {
    const { pack, wording, mode } = this.#parts;
    const { variety = "", language_directive } = this.persona ?? {};
    if (!language_directive) return "";
    const prefix = `medium.${mode}.`;
    const official = Object.entries(wording.official).filter(([key]) => key.startsWith(prefix));
    const units = Object.fromEntries(official.map(([key, word]) => [key.slice(prefix.length), word]));
    const values = { ...OUR_UNITS[mode], ...units, ...language_directive, variety, language: pack.display_name };
    return wording.named(name, values);
  }
}
