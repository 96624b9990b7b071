import { z } from "zod";
import { ScoreEstimate } from "./report.ts";

export const LanguageGap = z
  .object({
    ...ScoreEstimate.shape,
    standard_error: z.number().nullable(),
    tasks: z.int().describe("The canonical tasks that both languages have. The gap is over these."),
    unshared_tasks: z.int().describe("Those that only one of them has."),
  })
  .meta({ id: "LanguageGap" });

export const LanguageScore = z
  .object({
    value: z.number().nullable().describe("Null unless the cell, or each cell of a mean, is complete."),
    gap: z.number().nullable().describe("This language minus English. Null for English, and without both scores."),
    paired: LanguageGap.nullable().describe("The gap with its 95% interval. Null too if the job did not record it."),
    run_id: z.string().nullable().describe("Null for a mean, and for a cell that has no run."),
  })
  .meta({ id: "LanguageScore" });
export type LanguageScore = z.infer<typeof LanguageScore>;

/** Scores by language and domain. */
export const LanguageTable = z
  .object({
    k: z.int(),
    domains: z.array(z.string()),
    rows: z
      .array(z.object({ language: z.string(), scores: z.array(LanguageScore), mean: LanguageScore }))
      .describe("English comes first. `mean` is the unweighted mean of the domains."),
  })
  .meta({ id: "LanguageTable" });
export type LanguageTable = z.infer<typeof LanguageTable>;
