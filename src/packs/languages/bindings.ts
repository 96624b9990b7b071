import { z } from "zod";
import { TaskMetadata } from "../../core/language/localisation.ts";
import { Binding, type LanguagePack } from "../../core/language/pack.ts";
import { FieldsSchema } from "../../core/messages.ts";
import { Task } from "../../core/tasks.ts";
import { find } from "../../core/values/value.ts";
import { sha256 } from "../format.ts";
import { readAs, requireText, type Source, SourceError } from "../source.ts";
import { parseLanguage } from "./parse.ts";

export const Metadata = z.record(z.string(), TaskMetadata);

const Extension = z.object({
  schema_version: z.literal(1).optional(),
  name: z.string(),
  language: z.string(),
  base_pack_sha256: z.string(),
  domains: z.record(z.string(), Binding),
});

/** A domain's data for one country. Fields that only record where it came from are not read. */
export const Bundle = z.looseObject({
  domain: z.string(),
  runtime_rules_version: z.literal("regional-tools-v1", "only regional-tools-v1 is known to this version of tau-edge"),
  database: FieldsSchema,
  user_database: FieldsSchema.nullish(),
  tasks: z.array(Task).min(1),
  policies: z.record(z.string(), z.string()),
  metadata: Metadata,
  /** By id, the documents of the knowledge base that name local shops and places. */
  knowledge_document_overrides: z.record(z.string(), FieldsSchema).nullish(),
  airports: z.record(z.string(), z.string()).nullish(),
  settings: z.object({
    language: z.string(),
    currency_code: z.string().regex(/^[A-Z]{3}$/),
    currency_scale: z.coerce.number().positive(),
    time_zone: z.string().min(1),
  }),
});
export type Bundle = z.infer<typeof Bundle>;

const PACKS = "multilingual/";
const EXTENSIONS = "multilingual_extensions/";

/** A language that covers a domain. The binding's paths are relative to `folder`. */
export interface BoundLanguage {
  pack: LanguagePack;
  binding: Binding;
  folder: string;
  isExtension: boolean;
}

/** A checkout with Windows line ends still matches, by its text. */
async function isPinned(data: Source, path: string, pin: string): Promise<boolean> {
  const forms = [(await data.read(path)) ?? [], new TextEncoder().encode(await requireText(data, path))];
  return (await Promise.all(forms.map((bytes) => sha256(new Uint8Array(bytes))))).includes(pin);
}

/** An extension named `NAME-…` revises `NAME`, and is preferred to it. */
async function extensionFor(
  data: Source,
  language: string,
  domain: string,
): Promise<Omit<BoundLanguage, "pack"> | undefined> {
  const paths = (await data.list(EXTENSIONS)).filter(
    (path) => path.replace(/^[^/]*/, "") === `/${language}/extension.json`,
  );
  const all = await Promise.all(
    paths.map(async (path) => ({ ...(await readAs(Extension, data, EXTENSIONS + path)), path: EXTENSIONS + path })),
  );
  const covering = all.filter(({ domains }) => find(domains, domain));
  const [chosen, conflicting] = covering.filter(
    ({ name }) => !covering.some((other) => other.name.startsWith(`${name}-`)),
  );
  const binding = chosen && find(chosen.domains, domain);
  if (!binding) return undefined;
  if (conflicting) throw new SourceError(`${chosen.path} and ${conflicting.path} both add ${domain}.`);
  const packFile = `${PACKS}${language}/pack.yaml`;
  if (!(await isPinned(data, packFile, chosen.base_pack_sha256)))
    throw new SourceError(`${chosen.path} was written for another ${packFile}.`);
  return { binding, folder: chosen.path.replace(/[^/]*$/, ""), isExtension: true };
}

/** Each of a release's languages that covers a domain, by its own binding, its default one or an extension. */
export async function readBindings(data: Source, domain: string): Promise<BoundLanguage[]> {
  const bound: BoundLanguage[] = [];
  for (const path of (await data.list(PACKS)).filter((name) => /^[^/]+\/pack\.yaml$/.test(name)).sort()) {
    const pack = parseLanguage(PACKS + path, await requireText(data, PACKS + path));
    const folder = `${PACKS}${pack.language}/`;
    if (!(PACKS + path).startsWith(folder))
      throw new SourceError(`${PACKS}${path} is for the language ${pack.language}.`);
    const binding = find(pack.domains ?? {}, domain) ?? pack.default_binding;
    const found = binding ? { binding, folder, isExtension: false } : await extensionFor(data, pack.language, domain);
    if (found) bound.push({ ...found, pack });
  }
  return bound;
}
