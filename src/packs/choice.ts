import type { Manifest } from "./format.ts";

/** The `release` that names the data which ships with tau-edge. */
export const BUNDLED = "bundled";

/** The fields of a request that choose among a domain's packs. */
export interface PackChoice {
  release?: string | null;
  language?: string | null;
  localize_db?: boolean | null;
  original_tasks?: boolean | null;
  task_seed?: number | null;
}

/** A release without a name predates 2.0, whose layout the importer recognises. */
export function majorOf(release: string | null): number {
  return Number(/^v?(\d+)/.exec(release ?? "")?.[1] ?? 1);
}

/** Whether `wanted` names this release, whole or by its first numbers: `2`, `2.0` and `v2.0.0` all name 2.0.0. */
export function isRelease(release: string | null, wanted: string): boolean {
  return `${release}.`.startsWith(`${wanted.replace(/^v(?=\d)/, "")}.`);
}

/** A domain's English pack, which a request gets unless it asks for another. */
export const isDefaultPack = ({ language, original_tasks }: Manifest): boolean => !language && !original_tasks;

/** The names of the releases that these packs came from, oldest first. */
export function releasesOf(packs: { manifest: Manifest }[]): string[] {
  const names = new Set(packs.flatMap(({ manifest }) => manifest.release ?? []));
  return [...names].sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
}

/**
 * Picks from one domain's packs, given with the most preferred first. Unless a release is named, the oldest major one
 * is taken, so that importing a newer one changes no gate. A language without a pack of its own gets the English one.
 */
export function choosePack<T extends { manifest: Manifest; tenant: string }>(
  packs: T[],
  { release, language, localize_db, original_tasks }: PackChoice,
): T | undefined {
  const [ordinary] = packs
    .filter(({ manifest }) => isDefaultPack(manifest) && (!release || isRelease(manifest.release, release)))
    .sort((a, b) => majorOf(a.manifest.release) - majorOf(b.manifest.release));
  if (!ordinary) return undefined;
  const siblings = packs.filter(
    (pack) => pack.tenant === ordinary.tenant && pack.manifest.release === ordinary.manifest.release,
  );
  const localized = localize_db ?? true;
  return (
    siblings.find(({ manifest: { language: own } }) => own && own.code === language && own.localized === localized) ??
    siblings.find(({ manifest }) => original_tasks && manifest.original_tasks) ??
    ordinary
  );
}
