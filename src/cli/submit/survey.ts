import { z } from "zod";
import type { DomainResult } from "../../api/leaderboard.ts";
import { ModelArgs, Pins } from "../../api/runs.ts";
import { isSuccess } from "../../core/grading/reward.ts";
import { splitSecrets } from "../../core/secrets.ts";
import { allPass } from "../../core/statistics/pass-k.ts";
import { numpyMean } from "../../core/statistics/sample.ts";
import { Task } from "../../core/tasks.ts";
import { FileError, fitted } from "../../results/errors.ts";
import { parsed } from "../../results/pieces.ts";
import { readRecord } from "../../results/record.ts";
import { fingerprintOf, Repeats } from "../../results/repeats.ts";
import type { Input } from "./inputs.ts";

const Role = z.object({
  implementation: z.string(),
  llm: z.string().nullish(),
  llm_args: ModelArgs.transform((args) => splitSecrets(args).open).nullish(),
});

const Synthesis = z.object({
  provider: z.string(),
  provider_config: z.object({ model_id: z.string().nullish() }).nullish(),
});

const Calls = z.object({
  provider: z.string().nullish(),
  model: z.string().nullish(),
  reasoning_effort: z.string().nullish(),
  tick_duration_seconds: z.coerce.number().nullish(),
  max_steps_seconds: z.coerce.number().nullish(),
});

// An import forgives missing fields. The reference's validator needs these.
const Info = z.object({
  git_commit: z.string(),
  num_trials: z.int(),
  max_steps: z.int(),
  max_errors: z.int(),
  agent_info: Role,
  user_info: Role.extend({ voice_settings: z.object({ synthesis_config: Synthesis }).nullish().catch(null) }),
  environment_info: z.object({ domain_name: z.string(), policy: z.string() }),
  retrieval_config: z.string().nullish(),
  audio_native_config: Calls.nullish(),
  speech_complexity: z.string().nullish(),
  tau_edge: z
    .object({
      pins: Pins,
      settings: z.object({
        agent_prompt: z.string().nullish(),
        agent_protocol: z.string().nullish(),
        speech_provider: z.string().nullish(),
        speech_model: z.string().nullish(),
      }),
    })
    .nullish()
    .catch(null),
});
const Needed = z.object({ id: z.string(), start_time: z.string(), end_time: z.string(), duration: z.number() });

interface Trial {
  taskId: string;
  /** Null if the trial is unscored. */
  passed: boolean | null;
  cost: number | null;
}

/** What a submission needs to know of one results file. Its conversations are checked and let go. */
export interface Survey {
  input: Input;
  domain: string;
  date: string | undefined;
  info: z.infer<typeof Info>;
  tasks: Map<string, Task>;
  trials: Trial[];
}

function trialOf(text: string, place: string, repeats: Repeats): Trial {
  const value = parsed(text, place);
  fitted(Needed, value, place);
  const record = readRecord(value, place);
  // The file is submitted as it is, and the reference would count both.
  if (repeats.isRepeat(fingerprintOf(record, text), place))
    throw new FileError(`${place} repeats an earlier simulation. Import the file, and submit that run.`);
  const { task_id, termination_reason, reward_info, agent_cost } = record;
  const passed = termination_reason === "infrastructure_error" ? null : isSuccess(reward_info?.reward ?? 0);
  return { taskId: task_id, passed, cost: agent_cost ?? null };
}

/** Throws a `FileError` if the input is not a results file. */
export async function survey(input: Input): Promise<Survey> {
  const found = { tasks: new Map<string, Task>(), trials: [] as Trial[] };
  const repeats = new Repeats();
  let info: Survey["info"] | undefined;
  let date: string | undefined;
  for await (const { key, item, text } of input.open()) {
    if (key === "info") info = fitted(Info, parsed(text, key), key);
    if (key === "timestamp") date = /\d{4}-\d\d-\d\d/.exec(text)?.[0];
    if (key === "tasks" && item) {
      const place = `tasks.${found.tasks.size}`;
      const task = fitted(Task, parsed(text, place), place);
      found.tasks.set(task.id, task);
    }
    if (key === "simulations" && item) {
      const place = `simulations.${found.trials.length}`;
      found.trials.push(trialOf(text, place, repeats));
    }
  }
  if (!info) throw new FileError("It has no info, so it is not a results file.");
  return { input, domain: info.environment_info.domain_name, date, info, ...found };
}

/** The figures of `submission.json`, as the reference works them out. */
export function resultOf({ info, trials }: Survey): DomainResult {
  const scored = trials.filter((trial) => trial.passed !== null);
  const tallies = [...Map.groupBy(scored, (trial) => trial.taskId).values()].map((ofTask) => ({
    passed: ofTask.filter((trial) => trial.passed).length,
    trials: ofTask.length,
  }));
  const percent = (k: number) =>
    tallies.length > 0 && k <= info.num_trials && tallies.every((tally) => tally.trials >= k)
      ? (numpyMean(tallies.map((tally) => allPass(tally, k))) ?? 0) * 100
      : undefined;
  return {
    pass_1: percent(1),
    pass_2: percent(2),
    pass_3: percent(3),
    pass_4: percent(4),
    cost: numpyMean(scored.map((trial) => trial.cost)),
    retrieval_config: info.retrieval_config ?? undefined,
  };
}
