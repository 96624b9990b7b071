import type { Command } from "commander";
import { allPages, type CheckReport, type Client, type RetrievalQuery, type TaskQuery } from "../../client/index.ts";
import { CliError, EXIT } from "../errors.ts";
import { type JsonFlag, jsonOption } from "../flags/parsers.ts";
import { settingOption } from "../flags/settings.ts";
import { withClient } from "../host/connect.ts";
import { withProgress } from "../output/progress.ts";
import { table } from "../output/table.ts";
import { commandLine, print, printJson } from "../output/text.ts";

interface CheckFlags extends JsonFlag {
  taskSplitName: string;
  release?: string;
  language?: string[];
  retrievalConfig?: string;
}

type Finding = CheckReport["findings"][number];

interface Checked {
  domain: string;
  language?: string | undefined;
  imported: boolean;
  tasks: number;
  findings: Finding[];
}

type Choice = Pick<TaskQuery & RetrievalQuery, "release" | "language" | "retrieval_config">;

const EVERY_LANGUAGE = "all";

const labelOf = ({ domain, language }: Checked): string => (language ? `${language}-${domain}` : domain);

// The other kinds occur in the official release itself, and its scores depend on them.
const isFault = ({ kind }: Finding): boolean => kind === "broken_task" || kind === "unresolved_phrase";

/** Checks one domain or all of them. It fails if a task cannot be run, or official text is missing. */
async function checkData(
  name: string | undefined,
  { taskSplitName, retrievalConfig, release, language, json }: CheckFlags,
): Promise<void> {
  if (retrievalConfig && !name) throw new CliError("--retrieval-config needs a domain to check.", EXIT.usage);
  if (release && !name) throw new CliError("--release needs a domain to check.", EXIT.usage);
  if (language && !name) throw new CliError("--language needs a domain to check.", EXIT.usage);
  await withClient(async (client) => {
    const checked = name
      ? await checkIn(client, name, taskSplitName, { release, retrieval_config: retrievalConfig }, language)
      : await checkAll(client, taskSplitName);
    if (checked.some(({ findings }) => findings.some(isFault))) process.exitCode = EXIT.failed;
    if (json) return printJson({ domains: checked });

    print(table(["Domain", "Tasks", "Faults", "Remarks", "State"], checked.map(summary)));
    const listed = checked.flatMap((one) =>
      one.findings
        .filter((finding) => name || isFault(finding))
        .map(({ task_id, kind, detail }) => [labelOf(one), task_id ?? "-", kind, detail]),
    );
    if (listed.length > 0) print(`\n${table(["Domain", "Task", "Finding", "Detail"], listed)}`);
    if (!name) print(`\nTo read a domain's remarks: ${commandLine("check-data DOMAIN")}`);
    if (checked.some(({ imported }) => !imported)) print(`To get the official domains: ${commandLine("import")}`);
  });
}

async function checkAll(client: Client, split: string): Promise<Checked[]> {
  const checked: Checked[] = [];
  for (const { name, pack, splits } of (await client.domains.list()).domains) {
    const unchecked = { domain: name, imported: pack !== null, tasks: 0, findings: [] };
    checked.push(!pack || !(split in splits) ? unchecked : await check(client, name, split));
  }
  return checked;
}

/** Checks a domain in each of the languages asked for, or else in English. */
async function checkIn(
  client: Client,
  domain: string,
  split: string,
  choice: Choice,
  asked?: string[],
): Promise<Checked[]> {
  const languages = asked?.includes(EVERY_LANGUAGE) ? (await client.domains.get(domain, choice)).languages : asked;
  const checked: Checked[] = [];
  for (const language of languages ?? [undefined])
    checked.push(await check(client, domain, split, { ...choice, language }));
  return checked;
}

async function check(client: Client, domain: string, split: string, choice: Choice = {}): Promise<Checked> {
  const { release, language } = choice;
  const { total } = await client.domains.tasks(domain, { split, release, language, limit: 1 });
  const checked: Checked = { domain, language, imported: true, tasks: 0, findings: [] };
  await withProgress(async (show) => {
    show(0, total, labelOf(checked));
    for await (const page of allPages((cursor) =>
      client.domains.check(domain, { ...choice, split, cursor, limit: 50 }),
    )) {
      checked.tasks += page.tasks;
      checked.findings.push(...page.findings);
      show(checked.tasks, total, labelOf(checked));
    }
  });
  return checked;
}

function summary(checked: Checked): (string | number)[] {
  const { imported, tasks, findings } = checked;
  if (tasks === 0) return [labelOf(checked), "-", "-", "-", imported ? "has no such split" : "not imported"];
  const faults = findings.filter(isFault).length;
  return [labelOf(checked), tasks, faults, findings.length - faults, faults > 0 ? "faulty" : "ready"];
}

export function checkDataCommand(command: Command): void {
  command
    .argument("[domain]", "check only this domain, and list every finding")
    .addOption(settingOption("release"))
    .option(
      "--language <code>",
      "check a 2.0 release's data in this language, or in all (may repeat)",
      (code, earlier: string[] = []) => [...earlier, code],
    )
    .option("--task-split-name <name>", "the tasks to check", "base")
    .option("--retrieval-config <name>", "for a named domain with documents; no model is called")
    .addOption(jsonOption())
    .action(checkData);
}
