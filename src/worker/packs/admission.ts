import { z } from "zod";
import { findDomain } from "../../../domains/index.ts";
import { LIMITS } from "../../api/limits.ts";
import type { Manifest, PartName } from "../../packs/format.ts";
import { Description } from "../../sandbox/protocol.ts";
import type { Env } from "../platform/env.ts";
import { invalid, Problem } from "../platform/problem.ts";
import { blobReader, blobSize } from "./store.ts";

const Index = z.object({
  tasks: z.array(z.object({ id: z.string() })).min(1),
  splits: z.record(z.string(), z.array(z.int())),
});

async function requireShape(env: Env, { parts }: Manifest, name: PartName, schema: z.ZodType): Promise<void> {
  const text = blobReader(env)(parts[name]?.sha256 ?? "");
  if (await text.then((json) => schema.safeParse(JSON.parse(json)).success).catch(() => false)) return;
  throw invalid(`manifest.parts.${name}`, `The part ${name} is missing or malformed. Use "tau-edge domain push".`);
}

/** Every part but the tasks is held whole in an isolate that other tenants' trials share. */
async function requireSmall(env: Env, { parts }: Manifest): Promise<void> {
  const { tasks: _readOneByOne, code, ...data } = parts;
  for (const [what, held, limit] of [
    ["code", [code], LIMITS.domainCodeBytes],
    ["databases and text", Object.values(data), LIMITS.domainDataBytes],
  ] as const) {
    const sizes = await Promise.all(held.map((part) => (part ? blobSize(env, part.sha256) : 0)));
    const bytes = sizes.reduce((sum, size) => sum + size, 0);
    if (bytes > limit) throw new Problem(413, "too_large", `A domain's ${what} may have ${limit} bytes, not ${bytes}.`);
  }
}

/** Refuses a pack that is neither an import of an official domain, nor plainly someone's own under another name. */
export async function admitPack(env: Env, manifest: Manifest): Promise<void> {
  const { domain, pushed, parts } = manifest;
  if (!pushed) {
    if (findDomain(domain)?.official && !parts.code && !parts.outline) return;
    throw invalid("manifest.domain", `This version of the service cannot import a domain named ${domain}.`);
  }
  if (findDomain(domain)) throw invalid("manifest.domain", `${domain} is a built-in domain. Give yours another name.`);
  if (manifest.official || manifest.release !== null)
    throw invalid("manifest.official", "A pushed domain is not official, and has no release.");
  if (pushed.extends === null ? !parts.code : parts.code || !findDomain(pushed.extends))
    throw invalid("manifest.pushed.extends", "A pushed domain either has code or extends a built-in domain.");
  await requireSmall(env, manifest);
  await requireShape(env, manifest, "index", Index);
  if (parts.code) await requireShape(env, manifest, "outline", Description);
}
