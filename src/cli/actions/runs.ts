import type { Run } from "../../client/index.ts";
import type { ListFlags, ShowFlags } from "../commands/runs.ts";
import { withService } from "../connect.ts";
import { findRun, noRunsYet } from "../find-run.ts";
import type { JsonFlag } from "../flags.ts";
import { note } from "../output/log.ts";
import { briefReport } from "../output/report.ts";
import { costOf, figure, headline, tally } from "../output/score.ts";
import { table } from "../output/table.ts";
import { print, printJson } from "../output/text.ts";
import { prepareFolder, saveResults } from "../results-file.ts";
import { warnAbout } from "../warnings.ts";

/** Lists the newest runs. */
export async function listRuns({ limit, cursor, json }: ListFlags): Promise<void> {
  await withService({ readOnly: true }, async ({ client }) => {
    const page = await client.runs.list({ limit, cursor });
    if (json) return printJson(page);
    if (page.runs.length === 0) return note(cursor ? "There are no older runs." : noRunsYet());
    print(table(["Run", "Started (UTC)", "Domain", "Agent", "Status", "Trials", "pass^1", "Cost"], page.runs.map(row)));
    if (page.next) note(`There are older runs; raise --limit to see them, or give --cursor ${page.next}`);
  });
}

/** Shows a run's score so far, and saves its results if asked. */
export async function showRun(name: string, { saveTo, json }: ShowFlags): Promise<void> {
  if (saveTo) await prepareFolder(saveTo);
  await withService({ readOnly: true }, async ({ client }) => {
    const run = await findRun(client, name);
    if (saveTo) note(`Saved to ${await saveResults(client, run.id, saveTo)}`);
    if (json) return printJson(run);
    print([headline(run), briefReport(await client.scores.report(run.id)), tally(run)].join("\n\n"));
    await warnAbout(client, run);
  });
}

/** Cancels a run. One that is already over stays as it is. */
export async function cancelRun(name: string, { json }: JsonFlag): Promise<void> {
  await withService({ readOnly: true }, async ({ client }) => {
    const run = await client.runs.cancel((await findRun(client, name)).id);
    if (json) printJson(run);
    else print(tally(run));
  });
}

function row(run: Run): string[] {
  const { finished, total, unscored } = run.progress;
  return [
    run.id,
    run.created_at.slice(0, 16).replace("T", " "),
    run.settings.domain,
    run.settings.agent_llm,
    run.status,
    `${finished}/${total}`,
    figure(run.metrics.pass_hat_k[1]) + (unscored > 0 ? ` (${unscored} unscored)` : ""),
    costOf(run),
  ];
}
