import { existsSync, mkdirSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Command } from "commander";
import { LIMITS } from "../../api/limits.ts";
import { isActive } from "../../api/status.ts";
import type { BackupManifest } from "../../client/index.ts";
import { query } from "../command.ts";
import { CliError, EXIT } from "../errors.ts";
import { integer, type JsonFlag, jsonOption } from "../flags/parsers.ts";
import { withClient } from "../host/connect.ts";
import { note, warn } from "../output/log.ts";
import { withProgress } from "../output/progress.ts";
import { commandLine, count, print, printJson } from "../output/text.ts";
import { type Entry, readBackup, writeBackup } from "./file.ts";
import { collect, countInto, deletedRunOf, emptyTally, recordsOf, replay, type Tally } from "./transfer.ts";

interface RestoreFlags extends JsonFlag {
  merge?: boolean;
  dryRun?: boolean;
}

const inWords = ({ runs, rows, objects }: Tally): string =>
  `${count(runs, "run")}, ${count(rows, "other row")} and ${count(objects, "object")}`;

function destination(given: string, force: boolean | undefined): string {
  const isFolder = /[/\\]$/.test(given) || statSync(given, { throwIfNoEntry: false })?.isDirectory();
  const stamp = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  const path = isFolder ? join(given, `tau-edge-${stamp}.jsonl.gz`) : given;
  if (existsSync(path) && !force) throw new CliError(`${path} exists. Give --force to replace it.`, EXIT.usage);
  mkdirSync(dirname(path), { recursive: true });
  return path;
}

/** Writes all that the service stores to one file. */
export async function backup(given: string, { force, json }: JsonFlag & { force?: boolean }): Promise<void> {
  const path = destination(given, force);
  const held = emptyTally();
  await withClient(async (client) => {
    async function* counted(): AsyncGenerator<Entry> {
      for await (const entry of collect(client)) {
        countInto(held, entry);
        yield entry;
      }
    }
    await writeBackup(path, counted());
  });
  if (json) return printJson({ path, bytes: statSync(path).size, ...held });
  print(`Saved ${inWords(held)} to ${path}`);
  note("Stored model keys are in it encrypted, and open only under this deployment's TAU_EDGE_SECRET, which is not.");
}

interface Survey {
  plan: BackupManifest;
  held: Tally;
  entries: number;
  deleted: Set<string>;
  /** What the restore leaves switched off, and how to switch it on. */
  stopped: Set<string>;
}

function stoppedBy(table: string, { status, schedule }: Record<string, unknown>): string | undefined {
  const isUnderWay = isActive({ status });
  if (table === "runs" && isUnderWay)
    return `A run that was under way is paused. To go on with it: ${commandLine("resume RUN")}`;
  if (table === "jobs" && isUnderWay)
    return `A job that was under way is paused. To go on with it: ${commandLine("ci --resume JOB")}`;
  if (table === "suites" && schedule) return `Schedules are off. To turn one on: ${commandLine("suites push FILE")}`;
  if (table === "deliveries" && status === "pending")
    return "Deliveries that were pending are marked as failed, and are sent only if you redeliver them.";
  return undefined;
}

async function survey(path: string): Promise<Survey> {
  const [held, deleted, stopped] = [emptyTally(), new Set<string>(), new Set<string>()];
  const tenants: BackupManifest["tenants"] = [];
  let [manifest, entries]: [BackupManifest | undefined, number] = [undefined, 0];
  for await (const entry of readBackup(path)) {
    if (entry.kind === "manifest") manifest = entry;
    entries++;
    const gone = deletedRunOf(entry);
    if (gone === undefined) countInto(held, entry);
    else deleted.add(gone);
    if (entry.kind !== "rows") continue;
    for (const row of recordsOf(entry)) {
      if (entry.table === "tenants") tenants.push({ name: String(row.name), created_at: String(row.created_at) });
      const advice = stoppedBy(entry.table, row);
      if (advice) stopped.add(advice);
    }
  }
  // Reading fails unless a manifest comes first.
  return { plan: { ...(manifest as BackupManifest), tenants }, held, entries, deleted, stopped };
}

/** Adds a backup to the service, once the whole file has been checked. */
export async function restore(path: string, { merge, dryRun, json }: RestoreFlags): Promise<void> {
  const { plan, held, entries, deleted, stopped } = await survey(path);
  await withClient(async (client) => {
    const { in_use, same_secret } = await client.backups.check(plan);
    if (in_use && !merge) {
      throw new CliError(
        "This deployment has runs or tenants already. Give --merge to add what it lacks, or to finish a restore " +
          "that was cut short.",
        EXIT.usage,
      );
    }
    if (!same_secret) {
      warn(
        "This deployment has another TAU_EDGE_SECRET, so any model keys and webhook secrets in the backup will not " +
          "open. Store them again, or give this deployment the other's secret.",
      );
    }
    let sent = 0;
    const added = dryRun
      ? emptyTally()
      : await withProgress((show) => replay(client, path, deleted, () => show(++sent, entries, "restoring")));
    if (json) return printJson({ held, added, same_secret });
    print(`The backup of ${plan.created_at} holds ${inWords(held)}.`);
    if (dryRun) return print("It is whole, and fits this deployment. Nothing was restored.");
    print(`Restored ${inWords(added)}. Anything else was here already.`);
    for (const advice of stopped) note(advice);
    if (added.runs > 0)
      note(`Any retention of their tenants is suspended until it is set again: ${commandLine("retention DAYS")}`);
  });
}

/** Shows how long runs are kept, having set it if `days` is given. */
const retention = query(
  ({ upkeep }, days: number | "off" | undefined) =>
    days === undefined ? upkeep.retention() : upkeep.setRetention({ days: days === "off" ? null : days }),
  ({ days, suspended }) => {
    if (days === null) print("Runs are kept until they are deleted.");
    else if (suspended)
      print(`A restore suspended retention. To turn it on again: ${commandLine(`retention ${days}`)}`);
    else print(`A run is deleted ${count(days, "day")} after it is over.`);
  },
);

const daysOrOff = (text: string): number | "off" => (text === "off" ? text : integer(1, LIMITS.retentionDays)(text));

export function backupCommand(command: Command): void {
  command
    .argument("[path]", "a file, or a folder for a dated one", ".")
    .option("--force", "replace the file if it exists")
    .addOption(jsonOption())
    .action(backup);
}

export function restoreCommand(command: Command): void {
  command
    .argument("<file>", "what backup wrote")
    .option("--merge", "go on although the service has runs or tenants; they are left as they are")
    .option("--dry-run", "check the file and the service, and change nothing")
    .addOption(jsonOption())
    .action(restore);
}

export function retentionCommand(command: Command): void {
  command
    .argument("[days]", "delete a run this many days after it is over, or off", daysOrOff)
    .addOption(jsonOption())
    .action(retention);
}
