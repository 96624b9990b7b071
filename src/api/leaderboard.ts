import { z } from "zod";
import { LIMITS } from "./limits.ts";
import { ScoreEstimate } from "./scores.ts";

export const LeaderboardMetric = z.enum(["pass_1", "pass_2", "pass_3", "pass_4", "cost"]);
export type LeaderboardMetric = z.infer<typeof LeaderboardMetric>;

const label = z.string().max(500);
const percent = z.number().min(0).max(100).nullish();

/** One domain of a `submission.json`. Scores are percentages, and `cost` is the agent's dollars a conversation. */
export const DomainResult = z.object({
  pass_1: percent,
  pass_2: percent,
  pass_3: percent,
  pass_4: percent,
  cost: z.number().min(0).nullish(),
  retrieval_config: label.nullish(),
});
export type DomainResult = z.infer<typeof DomainResult>;

/** What ranking needs of a submission to the public leaderboard. */
export const PublicEntry = z
  .object({
    id: label,
    model: label,
    organization: label,
    date: label,
    custom: z.boolean(),
    modality: z.enum(["text", "voice"]),
    release: label.nullable(),
    user_simulator: label.nullable(),
    reasoning_effort: label.nullable(),
    results: z.record(label, DomainResult),
  })
  .meta({ id: "PublicEntry" });
export type PublicEntry = z.infer<typeof PublicEntry>;

export const PublicEntries = z.strictObject({ entries: z.array(PublicEntry) });

export const LeaderboardQuery = z.object({
  domain: z.string().max(200).optional(),
  metric: LeaderboardMetric.default("pass_1"),
  limit: z.coerce.number().int().min(1).max(LIMITS.pageSize).default(100).describe("Entries on each board."),
  cursor: z.string().max(200).optional().describe("The `next` of the page before."),
});
export type LeaderboardQuery = Partial<z.infer<typeof LeaderboardQuery>>;

export const BoardEntry = z.object({
  rank: z.int(),
  source: z.enum(["run", "public"]),
  id: z.string(),
  model: z.string(),
  organization: z.string().nullable(),
  date: z.string(),
  notes: z.array(z.string()),
  score: ScoreEstimate.describe("A share from 0 to 1, or dollars. Only a run's pass^k has an interval."),
});
export type BoardEntry = z.infer<typeof BoardEntry>;

/** Entries that were measured on the same benchmark. */
export const Board = z
  .object({
    domain: z.string(),
    release: z.string().nullable(),
    modality: z.enum(["text", "voice"]),
    user_simulator: z.string().nullable(),
    details: z.array(z.string()).describe("The other pins that this board's runs share."),
    entries: z.array(BoardEntry),
  })
  .meta({ id: "Board" });
export type Board = z.infer<typeof Board>;

export const Leaderboard = z
  .object({
    metric: LeaderboardMetric,
    boards: z.array(Board),
    unranked: z.array(z.object({ id: z.string(), reason: z.string() })).describe("Runs that are on no board."),
    next: z.string().nullable().describe("Set if any board has more entries."),
  })
  .meta({ id: "Leaderboard" });
export type Leaderboard = z.infer<typeof Leaderboard>;

const text = z.string().nullish();
const day = z.iso.date();

/** The public leaderboard's `submission.json`. The reference refuses unknown fields everywhere but at the top. */
export const Submission = z.object({
  model_name: z.string(),
  model_organization: z.string(),
  submitting_organization: z.string(),
  submission_date: day,
  submission_type: z.enum(["standard", "custom"]).default("standard"),
  modality: z.enum(["text", "voice"]).default("text"),
  contact_info: z.strictObject({ email: text, name: text, github: text }),
  results: z.record(z.string(), DomainResult.strict().nullable()),
  is_new: z.boolean().default(false),
  trajectories_available: z.boolean().default(false),
  trajectory_files: z.record(z.string(), z.string()).nullish(),
  references: z.array(z.strictObject({ title: z.string(), url: z.string(), type: text })).nullish(),
  methodology: z
    .strictObject({
      evaluation_date: day.nullish(),
      tau2_bench_version: text,
      user_simulator: text,
      notes: text,
      verification: z
        .strictObject({
          modified_prompts: z.boolean().nullish(),
          omitted_questions: z.boolean().nullish(),
          details: text,
        })
        .nullish(),
    })
    .nullish(),
  voice_config: z
    .looseObject({
      provider: z.string(),
      model: z.string(),
      tick_duration_seconds: z.number().nullish(),
      max_steps_seconds: z.number().nullish(),
      user_tts_provider: text,
    })
    .nullish(),
  interaction_metrics: z.record(z.string(), z.unknown()).nullish(),
  model_release: z
    .strictObject({ release_date: day.nullish(), announcement_url: text, announcement_title: text })
    .refine((release) => !release.announcement_url || release.release_date, "an announcement needs a release_date")
    .nullish(),
  reasoning_effort: text,
});
export type Submission = z.infer<typeof Submission>;
