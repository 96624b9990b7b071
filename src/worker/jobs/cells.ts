import type { SuiteFiles } from "../../api/suites.ts";
import { suggestion } from "../../core/suggest.ts";
import { type Cell, type ExpandedSuite, requestOf } from "../../suites/expand.ts";
import type { Env } from "../platform/env.ts";
import { invalid, Problem } from "../platform/problem.ts";
import { planRun, type RunPlan } from "../runs/planner.ts";
import { pinnedRun } from "./baseline.ts";

async function checkGate(env: Env, { name, gate }: Cell, { taskIds, settings }: RunPlan): Promise<void> {
  const [tasks, flaky] = [new Set(taskIds), new Set(gate.flaky)];
  for (const rule of ["must_pass", "flaky"] as const) {
    const stray = gate[rule]?.find((id) => !tasks.has(id));
    if (stray) throw invalid(rule, `${rule} names "${stray}", which it does not run. ${suggestion(stray, taskIds)}`);
  }
  if (flaky.size === tasks.size) throw invalid("flaky", "Every task is listed as flaky, so nothing would count.");
  const baseline = gate.baseline ? await pinnedRun(env, gate.baseline, name) : undefined;
  if (baseline && baseline.settings.domain !== settings.domain) {
    const detail = `Its baseline ${baseline.id} is on ${baseline.settings.domain}. Pin a job, or a run for each cell.`;
    throw invalid("baseline", detail);
  }
}

/** Plans every cell before any starts, so that a fault in the last one costs nothing. */
export async function planCells(env: Env, { cells, maxCost }: ExpandedSuite, files: SuiteFiles): Promise<RunPlan[]> {
  const plans: RunPlan[] = [];
  for (const cell of cells) {
    try {
      const request = requestOf(cell, files);
      const plan = await planRun(env, { ...request, max_cost: request.max_cost ?? maxCost });
      await checkGate(env, cell, plan);
      plans.push(plan);
    } catch (error) {
      if (error instanceof Problem) error.message = error.document.detail = `The cell ${cell.name}: ${error.message}`;
      throw error;
    }
  }
  return plans;
}
