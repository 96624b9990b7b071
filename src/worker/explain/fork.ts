import type { z } from "zod";
import type { ForkRequest } from "../../api/explanations.ts";
import { type Run, RunRequest } from "../../api/runs.ts";
import { Simulation, stepsOf } from "../../core/simulation.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { planRun } from "../runs/plan.ts";
import { requestFields } from "../runs/request.ts";
import { createRun } from "../runs/service.ts";
import { openTrial, requireRunPack } from "./trials.ts";

/** The settings of a run as a request, with `changes` laid over. A new model does not inherit the old one's arguments. */
function changed(run: Run, taskId: string, changes: object): z.output<typeof RunRequest> {
  const given = Object.fromEntries(
    Object.entries(changes).filter(([, value]) => value !== null && value !== undefined),
  );
  const kept = Object.entries(requestFields({ settings: run.settings })).filter(
    ([name]) => !(name.endsWith("_args") && name.replace(/_args$/, "") in given),
  );
  // An agent of one's own takes the place of the run's agent, and so does a model that comes without one.
  const isOwn = "agent_url" in given || "agent_protocol" in given;
  const isReplaced = isOwn ? !run.settings.agent_origin : "agent_llm" in given;
  return RunRequest.parse({
    ...Object.fromEntries(kept),
    ...(isReplaced && { agent_llm: null, agent_llm_args: null, agent_protocol: null, agent_timeout: null }),
    task_ids: [taskId],
    num_trials: 1,
    max_concurrency: null,
    ...given,
  });
}

/** A new run whose trials all keep a stored conversation up to `turn`, and play on from there. */
export async function fork(
  env: Env,
  run: Run,
  index: number,
  { turn, ...changes }: z.output<typeof ForkRequest>,
): Promise<Run> {
  if (run.settings.audio_native) throw invalid("turn", "A call cannot be taken up part-way. Run its task again.");
  const pack = await requireRunPack(env, run);
  const { outcome } = await openTrial(env, run, pack, index);
  const { task, messages } = outcome;
  const plan = await planRun(env, changed(run, task.id, changes), pack);

  const { openingLength } = await Simulation.open(await pack.world(), await pack.task(task.id), plan.settings);
  if (turn < openingLength || turn >= messages.length) {
    throw invalid("turn", `This conversation can be forked at a turn from ${openingLength} to ${messages.length - 1}.`);
  }
  if (messages[turn]?.role === "tool") {
    const call = messages.slice(0, turn).findLastIndex((message) => message.role !== "tool");
    throw invalid(
      "turn",
      `Turn ${turn} is a tool's result. Fork at turn ${call}, which made the call, or after the results.`,
    );
  }
  const origin = { runId: run.id, index, steps: stepsOf(messages.slice(openingLength, turn)).length };
  const pins = { ...plan.pins, fork: { run: run.id, index, turn } };
  return createRun(env, { ...plan, pins, origin }, changes.name ?? `fork of trial ${index} at turn ${turn}`);
}
