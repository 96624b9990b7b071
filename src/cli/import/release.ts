import { existsSync, statSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { domains } from "../../../domains/index.ts";
import type { Client, PublicEntry } from "../../client/index.ts";
import { withoutUrlCredentials } from "../../core/secrets.ts";
import { isDefaultPack } from "../../packs/choice.ts";
import { buildPacks, type ImportedPack } from "../../packs/release.ts";
import { SourceError } from "../../packs/source.ts";
import { CliError, EXIT } from "../errors.ts";
import { note, warn } from "../output/log.ts";
import { withProgress } from "../output/progress.ts";
import { count, printable } from "../output/text.ts";
import { readPublicEntries } from "./public-entries.ts";
import { folderSource, isGitUrl, OFFICIAL_RELEASE, withCheckout } from "./sources.ts";

/** What is imported from a τ-bench release. */
export interface Release {
  packs: ImportedPack[];
  publicEntries: PublicEntry[];
}

/** Reads a folder, or a commit of a git repository. */
export async function readRelease(source: string, ref?: string): Promise<Release> {
  if (isGitUrl(source)) return fetchRelease(source, ref ?? OFFICIAL_RELEASE.ref);
  if (!statSync(source, { throwIfNoEntry: false })?.isDirectory()) {
    const remedy = "Give a τ-bench checkout, its data folder, or a git URL.";
    throw new CliError(`${source} is not a folder. ${remedy}`, EXIT.usage);
  }
  return ref ? fetchRelease(pathToFileURL(source).href, ref) : readFolder(releaseRoot(resolve(source)), source);
}

/** The phrases for which ours stand in, in any language of a domain. */
export function unresolvedOf(packs: ImportedPack[], domain: string): string[] {
  return [...new Set(packs.flatMap((pack) => (pack.manifest.domain === domain ? pack.unresolved : [])))];
}

/** Uploads a release, and warns of any pack whose prompts will differ from the official ones. */
export async function storeRelease(client: Client, { packs, publicEntries }: Release): Promise<void> {
  const sent = new Set<string>();
  await withProgress(async (show) => {
    for (const [done, pack] of packs.entries()) {
      show(done, packs.length, `storing ${pack.manifest.domain}`);
      const blobs = new Map([...pack.blobs].filter(([hash]) => !sent.has(hash)));
      await client.packs.upload({ manifest: pack.manifest, blobs });
      for (const hash of blobs.keys()) sent.add(hash);
    }
  });
  // All tenants share the public entries, so only the administrator replaces them.
  if (publicEntries.length > 0 && (await client.keys.whoami()).key_id === null)
    await client.scores.setPublicEntries(publicEntries);
  for (const { manifest } of packs.filter((pack) => isDefaultPack(pack.manifest))) {
    const unresolved = unresolvedOf(packs, manifest.domain);
    if (unresolved.length === 0) continue;
    warn(
      `${manifest.domain}: this source lacks the official text of ${count(unresolved.length, "phrase")}, so ` +
        "tau-edge's own stands in and scores may differ. Import a whole checkout; check-data lists the phrases.",
    );
  }
}

function fetchRelease(url: string, ref: string): Promise<Release> {
  const name = withoutUrlCredentials(url);
  note(`Fetching ${ref} from ${name}…`);
  return withCheckout(url, ref, (folder) => readFolder(folder, name));
}

async function readFolder(folder: string, name: string): Promise<Release> {
  const official = domains.filter((domain) => domain.official);
  const packs: ImportedPack[] = [];
  try {
    await withProgress(async (show) => {
      show(0, official.length, "reading");
      for await (const pack of buildPacks(folderSource(folder), official)) {
        packs.push(pack);
        show(
          new Set(packs.map(({ manifest }) => manifest.domain)).size,
          official.length,
          `read ${pack.manifest.domain}`,
        );
      }
    });
  } catch (error) {
    throw error instanceof SourceError ? new CliError(`${name}: ${error.message}`, EXIT.usage) : error;
  }
  const { entries, faults } = await readPublicEntries(folderSource(folder));
  for (const fault of faults) warn(`Left off the leaderboard: ${printable(fault)}`);
  if (packs.length > 0) return { packs, publicEntries: entries };
  throw new CliError(
    `${name} has none of the domains ${official.map((domain) => domain.name).join(", ")}.`,
    EXIT.usage,
  );
}

// Given a checkout's `data` or `data/tau2`, the official prompts are still to be had from the checkout around it.
function releaseRoot(folder: string): string {
  const data = basename(folder) === "tau2" ? dirname(folder) : folder;
  const root = dirname(data);
  const hasText = ["src/tau2", "text.json"].some((path) => existsSync(join(root, path)));
  return basename(data) === "data" && hasText ? root : folder;
}
