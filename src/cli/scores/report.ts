import type { Command } from "commander";
import type { Client, Report } from "../../client/index.ts";
import { integer, type JsonFlag, jsonOption, RUN_ARGUMENT } from "../flags/parsers.ts";
import { findRun } from "../follow/find.ts";
import { warnAbout } from "../follow/warnings.ts";
import { withService } from "../host/connect.ts";
import { note, warn } from "../output/log.ts";
import { fullReport, pinList, taskTable } from "../output/report.ts";
import { headline, tally } from "../output/score.ts";
import { commandLine, print, printable, printJson } from "../output/text.ts";
import { snapshotOf, writeReportFile } from "./html-report.ts";

export interface ReportFlags extends JsonFlag {
  tasks?: boolean;
  pins?: boolean;
  html: boolean;
  output?: string;
  maxConversations: number;
}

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

/** Prints a new link to a run, or revokes the one that it has. */
export async function publish(name: string, { revoke, json }: JsonFlag & { revoke?: boolean }): Promise<void> {
  await withService({ readOnly: true }, async ({ client, hosted }) => {
    const { id } = await findRun(client, name);
    if (revoke) {
      await client.links.revoke(id);
      return json ? printJson({ published_at: null }) : print(`${id} is not published.`);
    }
    const link = await client.links.publish(id);
    if (json) return printJson(link);
    note(`Whoever has this link can read the run, until: ${commandLine(`publish ${id} --revoke`)}`);
    print(printable(link.url));
    if (hosted) warn(`No server is running. The link's path works at the address that ${commandLine("serve")} prints.`);
  });
}

export function publishCommand(command: Command): void {
  command
    .argument("<run>", "a run's id, or latest")
    .option("--revoke", "make its link stop working")
    .addOption(jsonOption())
    .action(publish);
}

export function reportCommand(command: Command): void {
  command
    .argument("[run]", RUN_ARGUMENT, "latest")
    .option("--tasks", "list every task, the least reliable first")
    .option("--pins", "list the run's pins")
    .option("-o, --output <file>", "the HTML file, which opens offline (default: RUN_ARGUMENT.html; none with --json)")
    .option("--max-conversations <n>", "how many it holds, failures first", integer(0), 1000)
    .option("--no-html", "write no file")
    .addOption(jsonOption())
    .action(showReport);
}

export function citeCommand(command: Command): void {
  command.argument("[run]", RUN_ARGUMENT, "latest").addOption(jsonOption()).action(cite);
}
