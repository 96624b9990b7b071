import type { RepeatRequest } from "../../api/report.ts";
import { type Run, RunRequest, UNKNOWN } from "../../api/runs.ts";
import { splitSecrets } from "../../core/secrets.ts";
import { ownAgentSecrets } from "../agents/settings.ts";
import type { Env } from "../platform/env.ts";
import { invalid, Problem } from "../platform/problem.ts";
import { planRun, type RunPlan } from "../runs/plan.ts";
import { requestFields } from "../runs/request.ts";
import { taskIdsOf } from "../storage/runs.ts";
import { behaviourOf } from "./benchmark.ts";
import { pinnedPack } from "./pinned-pack.ts";

const ARGUMENTS = ["agent_llm_args", "user_llm_args", "judge_llm_args"] as const;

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

  const fields = requestFields(run);
  for (const field of ARGUMENTS) {
    const args = { ...settings[field], ...request[field] };
    if (behaviourOf(splitSecrets(args).open) !== behaviourOf(settings[field])) {
      throw invalid(
        field,
        `A run's settings are frozen: ${field} may give only keys and an address, such as api_base.`,
      );
    }
    fields[field] = args;
  }
  const semantic = settings.communicate_judge;
  if (semantic) {
    const { secret } = splitSecrets(request.communicate_judge?.model_args ?? {});
    fields.communicate_judge = { ...semantic, model_args: { ...semantic.model_args, ...secret } };
  }
  if (request.agent_url && !settings.agent_origin)
    throw invalid("agent_url", `A run's settings are frozen, and ${id} called no agent_url.`);
  const { data, error } = RunRequest.safeParse({
    ...fields,
    ...ownAgentSecrets(request),
    task_ids: await taskIdsOf(env, id),
  });
  if (!data) throw refuse(`its ${error.issues[0]?.path.join(".")} is not valid here`);
  const plan = await planRun(env, data, pack);
  return { ...plan, settings: { ...plan.settings, task_split_name: settings.task_split_name } };
}
