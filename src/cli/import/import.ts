import type { Command } from "commander";
import type { DomainSummary } from "../../api/domains.ts";
import { BUNDLED, isDefaultPack } from "../../packs/choice.ts";
import { type JsonFlag, jsonOption } from "../flags/parsers.ts";
import { withClient } from "../host/connect.ts";
import { note, warn } from "../output/log.ts";
import { briefReport } from "../output/report.ts";
import { headline, tally, warningsOf } from "../output/score.ts";
import { table } from "../output/table.ts";
import { print, printJson } from "../output/text.ts";
import { importResults, type ResultsOnDisk, resultsAt } from "../results/source.ts";
import { readRelease, storeRelease, unresolvedOf } from "./release.ts";
import { OFFICIAL_RELEASE } from "./sources.ts";

/** Makes a run of a results file or folder, and shows its score. */
async function importRun(results: ResultsOnDisk, { json }: JsonFlag): Promise<void> {
  await withClient(async (client) => {
    const run = await importResults(client, results);
    if (json) return printJson(run);
    print([headline(run), briefReport(await client.scores.report(run.id)), tally(run)].join("\n\n"));
    for (const warning of warningsOf(run)) warn(warning);
  });
}

/** Says where a run that names no release does not get this one, and where it gets other data than before. */
function noteDefaults(
  imported: { domain: string; release: string | null }[],
  before: DomainSummary[],
  after: DomainSummary[],
): void {
  for (const { domain, release } of imported) {
    const [was, is] = [before, after].map((list) => list.find(({ name }) => name === domain));
    const earlier = was?.origin === "bundled" ? BUNDLED : was?.release;
    if (release && is?.release !== release)
      note(`${domain}: the default release is unchanged. For this one, add --release ${release}.`);
    else if (release && earlier && earlier !== release)
      warn(`${domain}: runs and gates that name no release now get ${release} in the place of ${earlier}.`);
  }
}

/** Reads a release and stores its domains. A faulty source stores nothing. */
async function importRelease(source: string, { ref, json }: JsonFlag & { ref?: string }): Promise<void> {
  const results = ref ? undefined : resultsAt(source);
  if (results) return importRun(results, { json });
  const found = await readRelease(source, ref);
  await withClient(async (client) => {
    const before = (await client.domains.list()).domains;
    await storeRelease(client, found);
    const languagesOf = (domain: string): string[] => [
      ...new Set(
        found.packs.flatMap(({ manifest }) => (manifest.domain === domain ? (manifest.language?.code ?? "en") : [])),
      ),
    ];
    const imported = found.packs
      .filter((pack) => isDefaultPack(pack.manifest))
      .map(({ manifest: { domain, release }, hash, taskCount }) => ({
        domain,
        release,
        pack: hash,
        tasks: taskCount,
        ...(languagesOf(domain).length > 1 && { languages: languagesOf(domain) }),
        unresolved_phrases: unresolvedOf(found.packs, domain),
      }));
    noteDefaults(imported, before, (await client.domains.list()).domains);
    if (json) return printJson({ imported, public_entries: found.publicEntries.length });
    const rows = imported.map(({ domain, tasks, release, pack }) => [domain, tasks, release ?? "-", pack.slice(0, 12)]);
    print(table(["Imported", "Tasks", "Release", "Pack"], rows));
    for (const { domain, languages } of imported)
      if (languages) note(`Languages of ${domain}: ${languages.join(", ")}`);
    if (found.publicEntries.length > 0) note(`Public leaderboard entries: ${found.publicEntries.length}`);
  });
}

export function importCommand(command: Command): void {
  command
    .argument(
      "[source]",
      "a τ-bench checkout, its data folder or a git URL; or a results file or folder",
      OFFICIAL_RELEASE.url,
    )
    .option("--ref <ref>", `the tag, branch or commit to take from a repository (default: ${OFFICIAL_RELEASE.ref})`)
    .addOption(jsonOption())
    .action(importRelease);
}
