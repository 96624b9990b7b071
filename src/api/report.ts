import { z } from "zod";
import { SpellingTally } from "../elicitation/spelling.ts";
import { Run } from "./runs.ts";
import { requestShape } from "./settings/schemas.ts";
import { settingsWhere } from "./settings/table.ts";

export const ScoreEstimate = z
  .object({
    value: z.number(),
    interval: z
      .object({ low: z.number(), high: z.number() })
      .nullable()
      .describe("95%, clustered by task. Null with fewer than two tasks."),
  })
  .meta({ id: "ScoreEstimate" });
export type ScoreEstimate = z.infer<typeof ScoreEstimate>;

export const TaskOutcome = z
  .object({
    task_id: z.string(),
    outcome: z.enum(["always_pass", "flaky", "always_fail", "unscored"]),
    passed: z.int(),
    trials: z.int().describe("Scored trials."),
    unscored: z.int(),
    do_nothing_passes: z.boolean().nullable().describe("Null if it is not known, or would be up to the judge."),
    facets: z.record(z.string(), z.string()),
  })
  .meta({ id: "TaskOutcome" });
export type TaskOutcome = z.infer<typeof TaskOutcome>;

export const Distribution = z
  .object({ mean: z.number(), median: z.number(), p95: z.number(), max: z.number() })
  .meta({ id: "Distribution" });
export type Distribution = z.infer<typeof Distribution>;

const dollars = z.number().nullable();

export const Report = z
  .object({
    run: Run,
    scores: z.array(
      z.object({
        k: z.int(),
        pass_hat_k: ScoreEstimate.nullable().describe("Null if some task has fewer than k scored trials."),
        pass_at_k: ScoreEstimate.nullable(),
        unscored_as_failures: ScoreEstimate.nullable().describe(
          "pass^k again. Null when every finished trial is scored.",
        ),
      }),
    ),
    do_nothing: z
      .object({
        value: z.number().describe("The share of tasks that an agent passes by doing nothing, for every k."),
        tasks: z.int(),
        undecided: z.int().describe("Further tasks that it would pass if the judge agreed."),
      })
      .nullable()
      .describe("Null for a run without a pack to play."),
    components: z
      .array(z.object({ name: z.string(), checked: z.int(), mean: z.number() }))
      .describe("Each check of the reward, over the trials that it counted in."),
    endings: z.array(z.object({ reason: z.string(), trials: z.int() })),
    cost: z
      .object({ total: dollars, agent: dollars, user: dollars, judge: dollars, per_trial: dollars })
      .describe("US dollars. Null if any call's cost is unknown."),
    tokens: z.object({ prompt: z.int(), completion: z.int() }),
    turns: Distribution.nullable(),
    seconds: Distribution.nullable().describe("The duration of a conversation."),
    seconds_per_turn: z.number().nullable(),
    spelling: z
      .object({ calls: z.int(), calls_with_spelling: z.int(), ...SpellingTally.shape })
      .nullish()
      .describe("How much the callees spelled, summed over the scored calls. Null where that is not measured."),
    outcomes: z.record(TaskOutcome.shape.outcome, z.int()).describe("How many tasks have each outcome."),
    facets: z.array(
      z.object({
        name: z.string(),
        groups: z.array(z.object({ value: z.string(), tasks: z.int(), pass_1: ScoreEstimate.nullable() })),
      }),
    ),
    tasks: z.array(TaskOutcome),
    citation: z.string().describe("The sentence for a paper or model card."),
  })
  .meta({ id: "Report" });
export type Report = z.infer<typeof Report>;

export const RepeatRequest = z
  .strictObject({
    ...requestShape(settingsWhere({ group: "label" }, { secret: "value" }, { secret: "arguments" })),
  })
  .meta({
    id: "RepeatRequest",
    description: "A run's keys are not kept, so give them again. Arguments may change only how a model is reached.",
  });
export type RepeatRequest = z.infer<typeof RepeatRequest>;
