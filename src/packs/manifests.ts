import { z } from "zod";
import type { Files } from "../core/domain.ts";
import { sha256 } from "./format.ts";
import { readAs, readText, type Source, SourceError } from "./source.ts";

const name = z.string().min(1);

const Subset = z.object({ domain: name, task_ids: z.array(name).min(1) });
type Subset = z.infer<typeof Subset>;

const BenchmarkManifest = z.object({
  benchmark_version: name,
  revision: name,
  mode: z.enum(["text", "voice"]),
  task_subsets: z.record(z.string(), z.object({ name, sha256: name })),
  cells: z.array(z.object({ language: name, domain: name, binding_revision: name })).min(1),
});
type BenchmarkManifest = z.infer<typeof BenchmarkManifest>;

/** A named benchmark's manifest with its subsets looked up, as the packs of its domains keep it. */
export interface StoredManifest extends Omit<BenchmarkManifest, "task_subsets"> {
  format: 1;
  /** Canonical ids, by domain. Empty where the source lacks the subset. */
  tasks: Record<string, string[]>;
  /** The subsets whose bytes are not those that the manifest pins. */
  altered: string[];
}

/** A release's task subsets and benchmark manifests. */
export interface Manifests {
  subsets: Map<string, Subset & { sha256: string }>;
  benchmarks: Map<string, StoredManifest>;
}

const fileOf = (benchmark: string): string => `benchmarks/${benchmark}.json`;

async function readAll<T>(data: Source, folder: string, schema: z.ZodType<T>): Promise<[string, T][]> {
  const files = (await data.list(folder)).filter((file) => /^[^./][^/]*\.json$/.test(file)).sort();
  return Promise.all(
    files.map(
      async (file): Promise<[string, T]> => [file.replace(/\.json$/, ""), await readAs(schema, data, folder + file)],
    ),
  );
}

function resolve(
  file: string,
  { task_subsets, ...manifest }: BenchmarkManifest,
  subsets: Manifests["subsets"],
): StoredManifest {
  const pinned = Object.entries(task_subsets);
  const cells = new Set(manifest.cells.map(({ language, domain }) => `${language}/${domain}`));
  const whole = [...new Set(manifest.cells.map((cell) => cell.language))].flatMap((language) =>
    pinned.map(([domain]) => `${language}/${domain}`),
  );
  if (whole.length !== manifest.cells.length || !whole.every((cell) => cells.has(cell)))
    throw new SourceError(`${file}: each language needs exactly one cell for each domain of task_subsets.`);
  const stored: StoredManifest = { format: 1, ...manifest, tasks: {}, altered: [] };
  for (const [domain, pin] of pinned) {
    const subset = subsets.get(pin.name);
    if (subset && subset.sha256 !== pin.sha256) stored.altered.push(pin.name);
    stored.tasks[domain] = subset?.task_ids ?? [];
  }
  return stored;
}

/** Reads `task_subsets/` and `benchmarks/` of a release's data folder. */
export async function readManifests(data: Source): Promise<Manifests> {
  const subsets: Manifests["subsets"] = new Map();
  for (const [subset, content] of await readAll(data, "task_subsets/", Subset)) {
    const file = `task_subsets/${subset}.json`;
    if (new Set(content.task_ids).size < content.task_ids.length) throw new SourceError(`${file} lists a task twice.`);
    // Hashed as text, so that a checkout with Windows line ends still matches its pin.
    const bytes = new TextEncoder().encode(await readText(data, file)) as Uint8Array<ArrayBuffer>;
    subsets.set(subset, { ...content, sha256: await sha256(bytes) });
  }
  const manifests = await readAll(data, "benchmarks/", BenchmarkManifest);
  return { subsets, benchmarks: new Map(manifests.map(([key, value]) => [key, resolve(fileOf(key), value, subsets)])) };
}

/** The manifests that name a domain, as files of its pack. */
export function manifestFiles({ benchmarks }: Manifests, domain: string): Files {
  const own = [...benchmarks].filter(([, { tasks }]) => Object.hasOwn(tasks, domain));
  return Object.fromEntries(own.map(([benchmark, manifest]) => [fileOf(benchmark), JSON.stringify(manifest)]));
}

/** A domain's frozen subsets as splits. One that names a task which the domain lacks is left out. */
export function subsetSplits({ subsets }: Manifests, domain: string, taskIds: string[]): Record<string, number[]> {
  const splits = [...subsets].flatMap(([split, subset]): [string, number[]][] => {
    const members = new Set(subset.task_ids);
    const positions = taskIds.flatMap((id, position) => (members.has(id) ? position : []));
    return subset.domain === domain && positions.length === members.size ? [[split, positions]] : [];
  });
  return Object.fromEntries(splits);
}

export function manifestIn(files: Files, benchmark: string): StoredManifest | undefined {
  const text = files[fileOf(benchmark)];
  return text === undefined ? undefined : JSON.parse(text);
}
