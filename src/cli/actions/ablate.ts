import { join } from "node:path";
import { allPages, type Client, type Run, type RunRequest } from "../../client/index.ts";
import { isSuccess } from "../../core/grading/reward.ts";
import { ablation } from "../../core/statistics/ablation.ts";
import type { Tally } from "../../core/statistics/pass-k.ts";
import type { AgentKind } from "../../core/tasks.ts";
import type { AblateFlags } from "../commands/ablate.ts";
import { withService } from "../connect.ts";
import { CliError, EXIT } from "../errors.ts";
import { findRun } from "../find-run.ts";
import { follow } from "../follow.ts";
import { commandLine } from "../invocation.ts";
import { ablationText } from "../output/ablation.ts";
import { note, warn } from "../output/log.ts";
import { isWhole } from "../output/score.ts";
import { count, print, printJson } from "../output/text.ts";
import { prepareFolder, saveResults } from "../results-file.ts";
import { runRequest } from "../run-request.ts";
import { warningsFor } from "../warnings.ts";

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
  const traits = {
    domain: ({ settings }: Run) => settings.domain,
    "agent model": ({ settings }: Run) => settings.agent_llm,
    pack: ({ pins }: Run) => pins.pack,
  };
  for (const [name, trait] of Object.entries(traits)) {
    const values = [...new Set(runs.flatMap((run) => trait(run) ?? []))];
    if (values.length > 1) throw new CliError(`The runs differ in ${name}: ${values.join(", ")}.`, EXIT.usage);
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
