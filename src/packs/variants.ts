import type { Domain } from "../core/domain.ts";
import { ENGLISH } from "../core/language/pack.ts";
import { RELEASE_FILE } from "../core/rules.ts";
import type { Contents } from "./build.ts";
import type { Manifest } from "./format.ts";
import { readLanguages } from "./languages/read.ts";
import { type Manifests, manifestFiles, subsetSplits } from "./manifests.ts";
import type { Source } from "./source.ts";
import type { ReadPython } from "./wording.ts";

/** One of the packs that a release has for a domain. */
export interface Variant extends Pick<Manifest, "language" | "original_tasks"> {
  contents: Contents;
}

interface SecondRelease {
  name: string | null;
  /** Its `data/tau2`. */
  data: Source;
  python: ReadPython;
  manifests: Manifests;
}

/** A domain's packs from 2.0 on, given the contents of its own folder. The English pack is the first. */
export async function variantsOf(
  domain: Domain,
  own: Contents,
  { name, data, python, manifests }: SecondRelease,
): Promise<Variant[]> {
  const ids = own.tasks.map((task) => task.id);
  const base: Contents = {
    ...own,
    splits: { ...own.splits, ...subsetSplits(manifests, domain.name, ids) },
    files: {
      ...own.files,
      ...manifestFiles(manifests, domain.name),
      [RELEASE_FILE]: JSON.stringify({ release: name }),
    },
  };
  const languages = await readLanguages(domain, data, python, base);
  const english = languages.find(({ language }) => language === ENGLISH)?.contents ?? base;
  const replacesTasks = english.tasks.some((task, position) => task !== base.tasks[position]);
  const original: Variant = { original_tasks: true, contents: { ...english, tasks: base.tasks, splits: base.splits } };
  const others = languages.filter(({ language }) => language !== ENGLISH);
  return [
    { contents: english },
    ...(replacesTasks ? [original] : []),
    ...others.map(({ language, localized, contents }) => ({ language: { code: language, localized }, contents })),
  ];
}
