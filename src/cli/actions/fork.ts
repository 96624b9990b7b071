import { ForkRequest } from "../../api/explanations.ts";
import { asPulled } from "../agent/flags.ts";
import { AgentProcess } from "../agent/process.ts";
import type { ForkFlags } from "../commands/explain.ts";
import { withService } from "../connect.ts";
import { CliError, EXIT } from "../errors.ts";
import { findRun } from "../find-run.ts";
import { selectTrials } from "../find-trials.ts";
import { follow } from "../follow.ts";
import { commandLine } from "../invocation.ts";
import { note } from "../output/log.ts";
import { isWhole } from "../output/score.ts";
import { print, printJson } from "../output/text.ts";
import { requestOf } from "../run-request.ts";
import { warnAbout } from "../warnings.ts";

/** Plays a stored conversation on from one of its turns, and says how often it then passes. */
export async function fork(name: string, flags: ForkFlags): Promise<void> {
  const request = requestOf(ForkRequest, asPulled(flags));
  using agent = await AgentProcess.open(flags);
  await withService({ readOnly: false }, async (service) => {
    const { client } = service;
    const run = await findRun(client, name);
    const trials = await selectTrials(client, run, flags);
    const source = trials.find(({ reward }) => reward !== null && reward < 1) ?? trials[0];
    if (!source) throw new CliError(`${run.id} has no finished trial ${flags.trial} of that task.`, EXIT.usage);

    const ended = await follow(service, await client.explanations.fork(run.id, source.index, request), agent);
    if (!isWhole(ended)) process.exitCode = EXIT.incomplete;
    await warnAbout(client, ended);
    if (flags.json) return printJson(ended);
    const { passed, finished } = ended.progress;
    print(`From turn ${flags.turn} of trial ${source.trial}, ${passed} of ${finished} passed.`);
    note(`Read them: ${commandLine(`view ${ended.id}`)}`);
  });
}
