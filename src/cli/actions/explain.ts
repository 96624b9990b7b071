import { callsAsTextWarning } from "../../api/differences.ts";
import type { TrialResult } from "../../client/index.ts";
import { isSuccess } from "../../core/grading/reward.ts";
import type { TrialFlags } from "../commands/explain.ts";
import { withService } from "../connect.ts";
import { CliError, EXIT } from "../errors.ts";
import { findRun } from "../find-run.ts";
import { selectTrials } from "../find-trials.ts";
import { commandLine } from "../invocation.ts";
import { renderExplanation, renderFailures } from "../output/explanation.ts";
import { note, warn } from "../output/log.ts";
import { count, print, printJson } from "../output/text.ts";
import { unscoredCauses } from "../warnings.ts";

/** An imported trial may have no reward only because it was never graded. */
const wentWrong = ({ reward, termination_reason }: TrialResult): boolean =>
  reward === null ? termination_reason === "infrastructure_error" : !isSuccess(reward);

/** A run's failures by cause or, with `--task`, each failed or unscored trial of that task in full. */
export async function explain(name: string, flags: TrialFlags): Promise<void> {
  if (flags.trial !== undefined && flags.task === undefined) throw new CliError("--trial needs --task.", EXIT.usage);
  await withService({ readOnly: true }, async ({ client }) => {
    const run = await findRun(client, name);
    if (flags.task !== undefined) {
      const trials = (await selectTrials(client, run, flags)).filter(
        (trial) => flags.trial !== undefined || wentWrong(trial),
      );
      const explanations = await Array.fromAsync(trials, ({ index }) => client.explanations.trial(run.id, index));
      if (flags.json) return printJson({ explanations });
      return trials.length > 0
        ? print(explanations.map(renderExplanation).join("\n\n\n"))
        : note("No failed trial matches.");
    }
    const failures = await client.explanations.failures(run.id);
    if (run.progress.unscored > 0) warn(`This leaves out ${count(run.progress.unscored, "unscored trial")}.`);
    for (const cause of await unscoredCauses(client, run)) warn(cause);
    const unparsed = callsAsTextWarning(run);
    if (unparsed) warn(unparsed);
    if (flags.json) return printJson(failures);
    if (failures.failed === 0)
      return print(`No ${run.progress.unscored > 0 ? "scored " : ""}trial of ${run.id} failed.`);
    print(renderFailures(failures));
    note(`\nIn full: ${commandLine(`explain ${run.id} --task TASK`)}`);
  });
}
