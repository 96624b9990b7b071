import type { Report, TaskOutcome } from "../../api/report.ts";
import type { Run } from "../../api/runs.ts";
import { estimatePassAtK, estimatePassHatK } from "../../core/statistics/pass-k.ts";
import { find } from "../../core/values/value.ts";
import type { Env } from "../platform/env.ts";
import { type TaskTally, taskTallies, totalsOf } from "./aggregates.ts";
import { citation } from "./citation.ts";
import { pinnedPack } from "./pinned-pack.ts";
import { spellingOf } from "./spelling.ts";
import { type TaskFacts, taskFacts } from "./task-facts.ts";

function outcomeOf({ passed, trials }: TaskTally): TaskOutcome["outcome"] {
  if (trials === 0) return "unscored";
  return passed === trials ? "always_pass" : passed === 0 ? "always_fail" : "flaky";
}

function scoresOf(tallies: TaskTally[]): Report["scores"] {
  const [allPass, anyPasses] = [estimatePassHatK(tallies), estimatePassAtK(tallies)];
  const strict = tallies.some(({ unscored }) => unscored > 0)
    ? estimatePassHatK(tallies.map(({ passed, trials, unscored }) => ({ passed, trials: trials + unscored })))
    : [];
  return Array.from({ length: Math.max(allPass.length, strict.length) }, (_, at) => ({
    k: at + 1,
    pass_hat_k: allPass[at] ?? null,
    pass_at_k: anyPasses[at] ?? null,
    unscored_as_failures: strict[at] ?? null,
  }));
}

function breakdown(tasks: TaskOutcome[]): Report["facets"] {
  return [...new Set(tasks.flatMap((task) => Object.keys(task.facets)))].map((name) => {
    const groups = [...Map.groupBy(tasks, (task) => task.facets[name])].flatMap(([value, members]) =>
      value === undefined ? [] : { value, tasks: members.length, pass_1: estimatePassHatK(members, 1)[0] ?? null },
    );
    return { name, groups: groups.sort((a, b) => a.value.localeCompare(b.value, "en", { numeric: true })) };
  });
}

function floorOf(idle: TaskFacts["idle"][]): Report["do_nothing"] {
  if (idle.length === 0 || idle.includes("unknown")) return null;
  const tasks = idle.filter((result) => result === "passes").length;
  return { value: tasks / idle.length, tasks, undecided: idle.filter((result) => result === "if_judged").length };
}

/** How many tasks the run's split has, where that is known. */
async function splitSize(env: Env, run: Run): Promise<number | undefined> {
  const pack = await pinnedPack(env, run);
  return pack && find((await pack.index()).splits, run.settings.task_split_name)?.length;
}

/** A run's scores and all that goes into them, from its result rows. No trajectory is read. */
export async function reportOf(env: Env, run: Run): Promise<Report> {
  const [tallies, totals] = await Promise.all([taskTallies(env, run.id), totalsOf(env, run.id)]);
  const facts = await taskFacts(env, run, [...tallies.keys()]);
  const unjudged = run.pins.judged_checks === "not_run";
  const idle = facts.map((fact) => (fact.idle === "if_judged" && unjudged ? "passes" : fact.idle));
  const tasks = [...tallies].map(([task_id, tally], at) => ({
    task_id,
    outcome: outcomeOf(tally),
    ...tally,
    do_nothing_passes: idle[at] === "passes" ? true : idle[at] === "fails" ? false : null,
    facets: facts[at]?.facets ?? {},
  }));
  const outcomes = { always_pass: 0, flaky: 0, always_fail: 0, unscored: 0 };
  for (const { outcome } of tasks) outcomes[outcome]++;
  const scores = scoresOf(tasks);
  return {
    run,
    scores,
    do_nothing: floorOf(idle),
    ...totals,
    spelling: run.settings.elicitation_strategy ? await spellingOf(env, run.id) : null,
    outcomes,
    facets: breakdown(tasks),
    tasks,
    citation: citation(run, scores, await splitSize(env, run)),
  };
}
