import { type Run, RunRequest, UNKNOWN } from "../../api/runs.ts";
import type { RepeatRequest } from "../../api/scores.ts";
import { OwnAgentSecrets } from "../../api/settings/schemas.ts";
import { ARGUMENTS_SETTINGS, argumentsIn, mergeArguments, requestFields } from "../../api/settings/values.ts";
import { splitSecrets } from "../../core/secrets.ts";
import { behaviourOf } from "../../suites/comparability.ts";
import type { Env } from "../platform/env.ts";
import { invalid, Problem } from "../platform/problem.ts";
import { planRun, type RunPlan } from "../runs/planner.ts";
import { taskIdsOf } from "../storage/runs.ts";
import { pinnedPack } from "../trials/stored.ts";

/** The plan of a run with the same pack, tasks and settings, even if another pack has been imported since. */
export async function planRepeat(env: Env, run: Run, request: RepeatRequest): Promise<RunPlan> {
  const { id, settings, pins } = run;
  const refuse = (cause: string) =>
    new Problem(409, "not_repeatable", `${id} cannot be repeated: ${cause}. Start a new run with "tau-edge run".`);
  const pack = await pinnedPack(env, run);
  if (!pack) throw refuse(`the pack that it was played on is ${pins.pack ? "not imported here" : "unknown"}`);
  const scaffold = pins.imported?.agent ?? settings.agent;
  if (scaffold !== settings.agent) throw refuse(`its agent, ${scaffold}, is not one of tau-edge's`);
  if (pins.fork) throw refuse("it is a fork of one conversation");
  const unknown = Object.entries(settings).find(([, value]) => value === UNKNOWN);
  if (unknown) throw refuse(`its ${unknown[0]} is unknown`);

  const fields: Record<string, unknown> = { ...requestFields(run), ...OwnAgentSecrets.parse(request) };
  for (const name of ARGUMENTS_SETTINGS) {
    if (!settings[name]) continue;
    fields[name] = mergeArguments(name, settings[name], request[name]);
    const { open } = splitSecrets(argumentsIn(name, fields[name]));
    const isOtherJudge =
      name === "communicate_judge" && (request[name]?.model ?? settings[name].model) !== settings[name].model;
    if (isOtherJudge || behaviourOf(open) !== behaviourOf(argumentsIn(name, settings[name])))
      throw invalid(name, `A run's settings are frozen: ${name} may give only keys and an address, such as api_base.`);
  }
  if (request.agent_url && !settings.agent_origin)
    throw invalid("agent_url", `A run's settings are frozen, and ${id} called no agent_url.`);
  const { data, error } = RunRequest.safeParse({
    ...fields,
    task_ids: await taskIdsOf(env, id),
  });
  if (!data) throw refuse(`its ${error.issues[0]?.path.join(".")} is not valid here`);
  const plan = await planRun(env, data, pack);
  return { ...plan, settings: { ...plan.settings, task_split_name: settings.task_split_name } };
}
