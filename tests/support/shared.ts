import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { gunzipSync } from "node:zlib";
import { findDomain } from "../../domains/index.ts";
import { folderSource } from "../../src/cli/import/sources.ts";
import { bundledFiles } from "../../src/core/domain.ts";
import { buildPack } from "../../src/packs/build.ts";
import { Pack } from "../../src/packs/pack.ts";
import { buildPacks } from "../../src/packs/release.ts";
import { memorySource } from "../../src/packs/source.ts";

export const SHARED = fileURLToPath(new URL("../../../shared/", import.meta.url));
export const hasShared = existsSync(join(SHARED, "conformance"));
if (!hasShared) console.warn("../shared is absent: tests on official data and conformance cases are skipped.");

function domainNamed(name: string) {
  const domain = findDomain(name);
  if (!domain) throw new Error(`No domain is named ${name}`);
  return domain;
}

async function importPack(name: string) {
  const domain = domainNamed(name);
  for await (const built of buildPacks(folderSource(join(SHARED, "tau2")), [domain]))
    return Pack.inMemory(domain, built);
  throw new Error(`The shared data has no ${name}`);
}

const packs = new Map<string, Promise<Pack>>();

export function officialPack(name: string) {
  const pack = packs.get(name) ?? importPack(name);
  packs.set(name, pack);
  return pack;
}

export const officialWorld = async (name: string) => (await officialPack(name)).world();

export async function bundledPack(name: string) {
  const domain = domainNamed(name);
  return Pack.inMemory(domain, await buildPack(domain, memorySource(bundledFiles(domain))));
}

/** The rows of a file under `conformance/`. None if the shared folder is absent. */
export function readCases(path: string) {
  if (!hasShared) return [];
  const text = gunzipSync(readFileSync(join(SHARED, "conformance", path))).toString();
  return text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
}

export const modelServer = () => import(join(SHARED, "tools/model-server.mjs"));
