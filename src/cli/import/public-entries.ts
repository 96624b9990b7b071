import { z } from "zod";
import { PublicEntry, Submission } from "../../api/leaderboard.ts";
import { readText, type Source, within } from "../../packs/source.ts";

const FOLDER = "web/leaderboard/public/submissions/";
const FILE = "/submission.json";

const names = z.array(z.string()).default([]);
const Manifest = z.object({ submissions: names, voice_submissions: names });

/** The entries on the public leaderboard now. Those of earlier benchmark versions are left out, as they are there. */
async function entryNames(folder: Source): Promise<string[]> {
  const text = await readText(folder, "manifest.json");
  const present = (await folder.list(""))
    .filter((path) => path.endsWith(FILE))
    .map((path) => path.slice(0, -FILE.length));
  if (text === undefined) return present.filter((name) => !/^(\.|A_EXAMPLE)/.test(name));
  return Object.values(Manifest.parse(JSON.parse(text)))
    .flat()
    .filter((name) => present.includes(name));
}

function entryOf(id: string, submission: Submission): PublicEntry {
  return PublicEntry.parse({
    id,
    model: submission.model_name,
    organization: submission.model_organization,
    date: submission.submission_date,
    custom: submission.submission_type === "custom",
    modality: submission.modality,
    release: submission.methodology?.tau2_bench_version ?? null,
    user_simulator: submission.methodology?.user_simulator ?? null,
    reasoning_effort: submission.reasoning_effort ?? null,
    results: Object.fromEntries(Object.entries(submission.results).filter(([, result]) => result)),
  });
}

/** The public entries of a τ-bench checkout. A file that cannot be read is named in `faults`, and stops nothing. */
export async function readPublicEntries(root: Source): Promise<{ entries: PublicEntry[]; faults: string[] }> {
  const folder = within(root, FOLDER);
  const entries: PublicEntry[] = [];
  const faults: string[] = [];
  const fault = (path: string, error: unknown): [] => {
    const issue = error instanceof z.ZodError ? error.issues[0] : undefined;
    faults.push(`${FOLDER}${path}: ${issue ? `${issue.path.join(".")}: ${issue.message}` : (error as Error).message}`);
    return [];
  };
  for (const name of await entryNames(folder).catch((error) => fault("manifest.json", error))) {
    try {
      entries.push(entryOf(name, Submission.parse(JSON.parse((await readText(folder, name + FILE)) ?? ""))));
    } catch (error) {
      fault(name + FILE, error);
    }
  }
  return { entries, faults };
}
