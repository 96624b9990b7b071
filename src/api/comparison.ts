import { z } from "zod";
import { LIMITS } from "./limits.ts";
import { ScoreEstimate } from "./report.ts";

export const ComparisonQuery = z.object({
  k: z.coerce.number().int().min(1).max(LIMITS.trialsPerTask).default(1).describe("Compares pass^k."),
});
export type ComparisonQuery = Partial<z.infer<typeof ComparisonQuery>>;

export const ComparisonVerdict = z.enum(["regressed", "improved", "no_clear_change", "inconclusive", "incomparable"]);
export type ComparisonVerdict = z.infer<typeof ComparisonVerdict>;

export const PinDifference = z
  .object({
    pin: z.string(),
    run: z.string().nullable().describe("Null if it is unknown."),
    baseline: z.string().nullable(),
    effect: z
      .enum(["incomparable", "inconclusive", "none"])
      .describe("`inconclusive`: it defines the benchmark, and one side's is unknown."),
  })
  .meta({ id: "PinDifference" });
export type PinDifference = z.infer<typeof PinDifference>;

const Passes = z.object({ passed: z.int(), trials: z.int() });

const Side = z.object({
  id: z.string(),
  agent_llm: z.string(),
  score: ScoreEstimate.nullable().describe("pass^k on the paired tasks."),
  unscored: z.int(),
  unpaired_tasks: z.int(),
});

export const Comparison = z
  .object({
    verdict: ComparisonVerdict,
    summary: z.string().describe("The verdict and its grounds, in words."),
    reasons: z.array(z.string()).describe("Why it is `incomparable` or `inconclusive`."),
    notes: z
      .array(z.string())
      .describe(
        "What qualifies the scores and leaves the verdict as it is: a change of scoring that touched either run, and " +
          "differences from the reference's requests that a model could notice. `summary` ends with these.",
      ),
    k: z.int(),
    run: Side,
    baseline: Side,
    paired_tasks: z.int(),
    difference: ScoreEstimate.nullable().describe(
      "The run's pass^k minus the baseline's. Null if they are incomparable.",
    ),
    detectable_drop: z.number().nullable().describe("The smallest drop that such runs catch 80% of the time."),
    changed_tasks: z
      .array(z.object({ task_id: z.string(), run: Passes, baseline: Passes, difference: z.number() }))
      .describe("Paired tasks whose score moved, largest drop first."),
    retention: z
      .object({ voice: z.number(), text: z.number(), kept: z.number().nullable(), difference: ScoreEstimate })
      .nullish()
      .describe("For a voice run and a text run: each one's pass^k, their ratio, and voice minus text."),
    edited_tasks: z.array(z.string()).describe("Tasks that have the same id in both runs and other content."),
    differing_pins: z.array(PinDifference),
  })
  .meta({ id: "Comparison" });
export type Comparison = z.infer<typeof Comparison>;
