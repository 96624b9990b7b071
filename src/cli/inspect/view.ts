import { setTimeout as sleep } from "node:timers/promises";
import { autocomplete, confirm, isCancel } from "@clack/prompts";
import type { Command } from "commander";
import type { TrialResult } from "../../api/runs.ts";
import type { Client, Run } from "../../client/index.ts";
import { route } from "../../client/transport.ts";
import { integer, type JsonFlag, jsonOption } from "../flags/parsers.ts";
import { findRun, selectTrials, type TrialChoice } from "../follow/find.ts";
import { withClient, withService } from "../host/connect.ts";
import { openBrowser, runView, signInLink } from "../host/link.ts";
import type { Service } from "../host/local-service.ts";
import { note } from "../output/log.ts";
import { headline } from "../output/score.ts";
import { commandLine, isInteractive, print, printable, printJson } from "../output/text.ts";
import { outcomeOf, renderTrial, trialTable } from "../output/trial.ts";

interface ViewFlags extends JsonFlag, TrialChoice {
  web?: boolean;
  port?: number;
  maxToolResultChars: number;
  fullToolResults?: boolean;
}

const VISIBLE_CHOICES = 15;

/** In a terminal, menus of runs and trials. Otherwise a table of trials or, with `--task`, their conversations. */
export async function view(name: string | undefined, flags: ViewFlags): Promise<void> {
  const browsing = isInteractive() && !flags.json && flags.task === undefined;
  await withClient(async (client) => {
    const run = name === undefined && browsing ? await chooseRun(client) : await findRun(client, name ?? "latest");
    if (!run) return;
    const trials = await selectTrials(client, run, flags);
    const read = (trial: TrialResult) => client.simulations.get(run.id, trial.index);
    const resultLimit = flags.fullToolResults ? Number.POSITIVE_INFINITY : flags.maxToolResultChars;
    const show = async (trial: TrialResult) => print(`${renderTrial(trial, await read(trial), resultLimit)}\n`);

    if (flags.json) {
      return printJson({ simulations: flags.task === undefined ? trials : await Array.fromAsync(trials, read) });
    }
    if (trials.length === 0) return note(`No finished trial of ${run.id} matches.`);
    if (browsing) return browse(run, trials, show);
    if (flags.task !== undefined) {
      for (const trial of trials) await show(trial);
      return;
    }
    print(trialTable(trials));
    note(`To read one: ${commandLine(`view ${run.id} --task TASK --trial N`)}`);
  });
}

async function chooseRun(client: Client): Promise<Run | undefined> {
  const { runs } = await client.runs.list();
  if (runs.length <= 1) return findRun(client, "latest");
  const options = runs.map((run) => ({ value: run.id, label: `${run.id}  ${headline(run)}`, hint: run.status }));
  const id = await autocomplete({ message: "Which run?", options, maxItems: VISIBLE_CHOICES });
  return runs.find((run) => run.id === id);
}

async function browse(run: Run, trials: TrialResult[], show: (trial: TrialResult) => Promise<void>): Promise<void> {
  const message = `${headline(run)}. Type to search, Esc to leave.`;
  const options = trials.map((trial, position) => ({
    value: position,
    label: printable(`${trial.task_id}  trial ${trial.trial}  ${outcomeOf(trial)}`),
  }));
  for (let next = 0; ; ) {
    const position = await autocomplete({ message, options, initialValue: next, maxItems: VISIBLE_CHOICES });
    if (isCancel(position)) return;
    const trial = trials[position];
    if (!trial) continue;
    await show(trial);
    // The menu would otherwise push the end of the conversation off the screen.
    if ((await confirm({ message: "Read another?" })) !== true) return;
    next = (position + 1) % trials.length;
  }
}

const WATCH_MS = 1000;

/** Opens the dashboard where the flags point. A local service is kept up until a signal ends the command. */
async function viewWeb(name: string | undefined, flags: ViewFlags): Promise<void> {
  await withService({ readOnly: false, port: flags.port }, async (service) => {
    const view = await viewOf(service, name, flags);
    for (;;) {
      const link = await signInLink(service, view);
      const { url } = service;
      print(link);
      if (isInteractive()) await openBrowser(link);
      if (process.env.TAU_EDGE_URL) return;
      note("The link signs in for ten minutes. Ctrl-C stops the dashboard.");
      // If the command that hosts the service ends, a request takes it over, at another address.
      while (service.url === url) {
        await sleep(WATCH_MS);
        if (!service.hosted) await service.client.service.health();
      }
    }
  });
}

async function viewOf({ client }: Service, name: string | undefined, flags: ViewFlags): Promise<string> {
  const show = flags.onlyShowAllFailed ? "never" : flags.onlyShowFailed && "failed";
  if (name === undefined && flags.task === undefined && !show) return "/runs";
  const run = await findRun(client, name ?? "latest");
  const [trial] = flags.task === undefined ? [] : await selectTrials(client, run, flags);
  if (trial) return route`/runs/${run.id}/trials/${trial.index}`;
  return runView(run.id) + (show ? `?show=${show}` : "");
}

export function viewCommand(command: Command): void {
  command
    .argument("[run]", "a run's id, or latest (default: ask, or the latest when piped)")
    .option("--web", "open the dashboard in a browser")
    .option("-p, --port <n>", "with --web, the port of the local service (default: any free one)", integer(0, 65535))
    .option("--task <id>", "print this task's conversations")
    .option("--trial <n>", "only this trial, counted from 0", integer(0))
    .option("--only-show-failed", "only the trials that failed")
    .option("--only-show-all-failed", "only the tasks that failed in every trial")
    .option("--max-tool-result-chars <n>", "shorten longer tool results", integer(1), 500)
    .option("--full-tool-results", "never shorten a tool result")
    .addOption(jsonOption())
    .action((name: string | undefined, flags: ViewFlags) => (flags.web ? viewWeb : view)(name, flags));
}
