import { join } from "node:path";
import { Command, type Option } from "commander";
import { allPages, type Client, type Run, type RunRequest } from "../../client/index.ts";
import { isSuccess } from "../../core/grading/reward.ts";
import { type Ablation, ablation } from "../../core/statistics/ablation.ts";
import type { ScoreEstimate } from "../../core/statistics/estimate.ts";
import type { Tally } from "../../core/statistics/pass-k.ts";
import type { AgentKind } from "../../core/tasks.ts";
import { confounders } from "../../suites/comparability.ts";
import { CliError, EXIT } from "../errors.ts";
import { integer, jsonOption } from "../flags/parsers.ts";
import { runRequest } from "../flags/request.ts";
import { type RunFlags, runOptions } from "../flags/run.ts";
import { findRun } from "../follow/find.ts";
import { follow } from "../follow/follow.ts";
import { warningsFor } from "../follow/warnings.ts";
import { withService } from "../host/connect.ts";
import { note, warn } from "../output/log.ts";
import { costOf, figure, isWhole } from "../output/score.ts";
import { table } from "../output/table.ts";
import { commandLine, count, print, printJson } from "../output/text.ts";
import { prepareFolder, saveResults } from "../results/save.ts";

export interface AblateFlags extends Omit<RunFlags, "agent" | "user"> {
  runs?: string[];
}

const MODE_LABELS: [AgentKind, string][] = [
  ["llm_agent", "with a person"],
  ["llm_agent_solo", "alone"],
  ["llm_agent_gt", "given the plan"],
];

function cells(estimate: ScoreEstimate | undefined): string[] {
  const interval = estimate?.interval;
  return [figure(estimate?.value), interval ? `${figure(interval.low)} to ${figure(interval.high)}` : "-"];
}

/** The finding in words. A loss is split only where the interval shows that the person makes a difference. */
export function conclusion({ loss: { total, guiding }, tasks }: Ablation): string {
  const scope = `On ${count(tasks, "task")}`;
  if (total.value === 0) return `${scope}, the agent loses nothing with a person.`;
  if (guiding.interval && guiding.interval.high < 0) return `${scope}, the agent does better with a person than alone.`;
  if (!guiding.interval || guiding.interval.low <= 0) {
    return `${scope}, guiding a person has no clear cost. More tasks or trials may show one.`;
  }
  const share = Math.round((100 * guiding.value) / total.value);
  return `${scope}, ${100 - share}% of the loss is reasoning and ${share}% is guiding a person.`;
}

/** The three scores, and the loss in its parts. */
export function ablationText(result: Ablation | null, runs: Record<AgentKind, Run>, complete: boolean): string {
  const scores = table(
    ["Mode", "pass^1", "95% interval", "Cost", "Run", ""],
    MODE_LABELS.map(([mode, label]) => {
      const { total, finished, unscored } = runs[mode].progress;
      const missing = total - finished + unscored;
      const caveat = missing > 0 ? `${missing} of ${total} trials have no score` : "";
      return [label, ...cells(result?.scores[mode]), costOf(runs[mode]), runs[mode].id, caveat];
    }),
  );
  if (!result) return `${scores}\n\nNo task has a score in all three modes.`;
  const { total, reasoning, guiding } = result.loss;
  const parts = table(
    ["Loss", "pass^1", "95% interval", "Measured as"],
    [
      ["in all", ...cells(total), "1 − with a person"],
      ["to reasoning", ...cells(reasoning), "1 − alone"],
      ["to guiding a person", ...cells(guiding), "alone − with a person"],
      ["won back by the plan", ...cells(result.plan_gain), "given the plan − with a person"],
    ],
  );
  return `${scores}\n\n${parts}\n\n${conclusion(result)}${complete ? "" : " The runs are incomplete."}`;
}

type ByMode<T> = Record<AgentKind, T>;

// Solo goes first, since it is the mode that a domain or a choice of tasks may not have.
const MODES = ["llm_agent_solo", "llm_agent", "llm_agent_gt"] as const;

async function eachMode<T>(work: (mode: AgentKind) => Promise<T>): Promise<ByMode<T>> {
  const results: Partial<ByMode<T>> = {};
  for (const mode of MODES) results[mode] = await work(mode);
  return results as ByMode<T>;
}

/** Runs an agent as usual, alone and with the plan, and says what it loses to reasoning and to guiding a person. */
export async function ablate({ runs: named, saveTo, json, ...flags }: AblateFlags): Promise<void> {
  if (named ? Object.keys(flags).length > 0 : flags.domain === undefined) {
    throw new CliError("Give either --domain and the flags of a run, or --runs with three runs.", EXIT.usage);
  }
  const request = named ? undefined : runRequest(flags);
  if (saveTo) await eachMode((mode) => prepareFolder(join(saveTo, mode)));

  await withService({ readOnly: false }, async (service) => {
    const { client } = service;
    const started = request ? await startModes(client, request) : await findModes(client, named ?? []);
    const again = `--runs ${MODES.map((mode) => started[mode].id).join(" ")}`;
    if (request) note(`Started three runs. To come back to this report: ${commandLine(`ablate ${again}`)}`);
    const runs = await eachMode((mode) => follow(service, started[mode]));
    if (saveTo) await eachMode((mode) => saveResults(client, runs[mode].id, join(saveTo, mode)));

    const result = ablation(await eachMode((mode) => talliesOf(client, runs[mode])));
    const complete = MODES.every((mode) => isWhole(runs[mode]));
    if (!complete) process.exitCode = EXIT.incomplete;
    if (json) printJson({ complete, ablation: result, runs });
    else print(ablationText(result, runs, complete));

    for (const mode of MODES) for (const warning of await warningsFor(client, runs[mode])) warn(`${mode}: ${warning}`);
    const leftOut = runs.llm_agent.progress.tasks - (result?.tasks ?? 0);
    if (leftOut > 0) warn(`Left out, for want of a score in all three modes: ${count(leftOut, "task")}.`);
  });
}

/** All three are submitted at once, so that a setting that only one mode needs is refused before much is spent. */
async function startModes(client: Client, request: RunRequest): Promise<ByMode<Run>> {
  const max_concurrency = request.max_concurrency && Math.floor(request.max_concurrency / MODES.length);
  const started: Run[] = [];
  try {
    return await eachMode(async (agent) => {
      const run = await client.runs.create({ ...request, agent, max_concurrency });
      started.push(run);
      return run;
    });
  } catch (error) {
    await Promise.allSettled(started.map(({ id }) => client.runs.cancel(id)));
    throw error;
  }
}

async function findModes(client: Client, names: string[]): Promise<ByMode<Run>> {
  const runs = await Promise.all(names.map((name) => findRun(client, name)));
  const differences = runs.flatMap((run, at) => runs.slice(at + 1).flatMap((other) => confounders(run, other, "mode")));
  const fault = differences.find(({ effect }) => effect === "incomparable");
  if (fault) {
    const name = fault.pin.replace("_llm", " model").replaceAll("_", " ");
    throw new CliError(`The runs differ in ${name}: ${fault.run}, ${fault.baseline}.`, EXIT.usage);
  }
  return eachMode(async (mode) => {
    const [run, ...others] = runs.filter(({ settings }) => settings.agent === mode);
    if (run && others.length === 0) return run;
    throw new CliError(`--runs needs exactly one run made with --agent ${mode}.`, EXIT.usage);
  });
}

async function talliesOf(client: Client, { id }: Run): Promise<Map<string, Tally>> {
  const tallies = new Map<string, Tally>();
  for await (const page of allPages((cursor) => client.simulations.list(id, { cursor }))) {
    for (const { task_id, reward } of page.simulations) {
      if (reward === null) continue;
      const { passed, trials } = tallies.get(task_id) ?? { passed: 0, trials: 0 };
      tallies.set(task_id, { passed: passed + Number(isSuccess(reward)), trials: trials + 1 });
    }
  }
  return tallies;
}

const EXAMPLES = `
Examples:
  tau-edge ablate -d telecom --agent-llm gpt-4.1 --user-llm gpt-4.1 --num-trials 4
  tau-edge ablate --runs RUN RUN RUN --json`;

const SHARED_GROUPS = ["Tasks:", "Models:", "Conversation:", "Your own agent:"];
const OWN_FLAGS = ["--domain", "--benchmark", "--agent", "--agent-kind", "--user"];

/** The flags of `run` that mean the same in all three modes. */
function sharedOptions(): Option[] {
  const { options } = runOptions(new Command());
  return options.filter(
    ({ helpGroupHeading = "", long = "" }) => SHARED_GROUPS.includes(helpGroupHeading) && !OWN_FLAGS.includes(long),
  );
}

export function ablateCommand(command: Command): void {
  command.optionsGroup("Tasks:").option("-d, --domain <name>", "a domain that has a solo mode");
  for (const option of sharedOptions()) command.addOption(option);
  command
    .optionsGroup("Running:")
    .option("--runs <runs...>", "start nothing, and report on these three runs, one of each mode")
    .option("--max-concurrency <n>", "conversations at once, shared by the modes (default: 32 each)", integer(3))
    .option("--save-to <path>", "write <path>/<mode>/results.json in the reference's format")
    .addOption(jsonOption())
    .addHelpText("after", EXAMPLES)
    .action(ablate);
}
