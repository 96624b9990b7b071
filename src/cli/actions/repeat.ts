import { RepeatRequest } from "../../api/report.ts";
import { AgentProcess } from "../agent/process.ts";
import type { RepeatFlags } from "../commands/scores.ts";
import { withService } from "../connect.ts";
import { CliError, EXIT } from "../errors.ts";
import { findRun } from "../find-run.ts";
import { follow } from "../follow.ts";
import { commandLine } from "../invocation.ts";
import { note, warn } from "../output/log.ts";
import { briefReport } from "../output/report.ts";
import { headline, isWhole, tally } from "../output/score.ts";
import { print, printJson } from "../output/text.ts";
import { prepareFolder, saveResults } from "../results-file.ts";
import { requestOf } from "../run-request.ts";
import { warnAbout } from "../warnings.ts";

/** Runs again from an earlier run's pins. */
export async function repeat(name: string, flags: RepeatFlags): Promise<void> {
  const request = requestOf(RepeatRequest, flags);
  if (flags.saveTo) await prepareFolder(flags.saveTo);
  using agent = await AgentProcess.open(flags);
  await withService({ readOnly: false }, async (service) => {
    const { client } = service;
    const original = await findRun(client, name);
    if ((original.settings.agent_protocol === "pull") !== Boolean(agent))
      throw new CliError(
        `${original.id} was played ${agent ? "without --agent" : "with --agent. Give it again"}.`,
        EXIT.usage,
      );
    const started = await client.scores.repeat(original.id, request);
    note(`${headline(started)}\n`);
    if (started.pins.version !== original.pins.version) {
      warn(`${original.id} was made by tau-edge ${original.pins.version}, and this is ${started.pins.version}.`);
    }
    const ended = await follow(service, started, agent);
    if (!isWhole(ended)) process.exitCode = EXIT.incomplete;
    if (flags.saveTo) note(`Saved to ${await saveResults(client, ended.id, flags.saveTo)}`);
    if (flags.json) printJson(ended);
    else print(briefReport(await client.scores.report(ended.id)));
    note(`\n${tally(ended)}`);
    await warnAbout(client, ended);
    note(`Compare the two: ${commandLine(`compare ${ended.id} ${original.id}`)}`);
  });
}
