import type { Client, Report } from "../../client/index.ts";
import type { ReportFlags } from "../commands/scores.ts";
import { withService } from "../connect.ts";
import { writeReportFile } from "../dashboard/report-file.ts";
import { snapshotOf } from "../dashboard/snapshot.ts";
import { findRun } from "../find-run.ts";
import type { JsonFlag } from "../flags.ts";
import { note } from "../output/log.ts";
import { fullReport, pinList, taskTable } from "../output/report.ts";
import { headline, tally } from "../output/score.ts";
import { print, printable, printJson } from "../output/text.ts";
import { warnAbout } from "../warnings.ts";

function fetchReport(name: string): Promise<Report> {
  return withService({ readOnly: true }, async ({ client }) => client.scores.report((await findRun(client, name)).id));
}

/** Shows a run's full report, and writes its views as one file. */
export async function showReport(name: string, flags: ReportFlags): Promise<void> {
  await withService({ readOnly: true }, async ({ client }) => {
    const { id } = await findRun(client, name);
    const report = await client.scores.report(id);
    printReport(report, flags);
    if (!flags.json) await warnAbout(client, report.run);
    const path = flags.output ?? (flags.json ? undefined : `${id}.html`);
    if (path && flags.html) await writeViews(client, id, path, flags.maxConversations);
  });
}

async function writeViews(client: Client, id: string, path: string, most: number): Promise<void> {
  const { snapshot, kept, of } = await snapshotOf(client, id, most);
  await writeReportFile(path, snapshot);
  note(`Wrote ${path}${kept < of ? `, with ${kept} of the ${of} conversations, failures first` : ""}.`);
}

function printReport(report: Report, { tasks, pins, json }: ReportFlags): void {
  if (json) {
    printJson(report);
    return;
  }
  const { run } = report;
  const sections = [headline(run), fullReport(report), tasks && taskTable(report), pins && pinList(run), tally(run)];
  print(sections.filter(Boolean).join("\n\n"));
}

/** Prints the sentence to quote. */
export async function cite(name: string, { json }: JsonFlag): Promise<void> {
  const { citation, run } = await fetchReport(name);
  if (json) printJson({ citation, date: run.created_at, pins: run.pins, settings: run.settings });
  else print(printable(citation));
}
