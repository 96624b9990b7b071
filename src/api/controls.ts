import { z } from "zod";

/** One request to a model and what came back, without secrets. */
export const LoggedCall = z
  .object({
    role: z.string(),
    timestamp: z.string(),
    url: z.string(),
    request: z.unknown(),
    status: z.int().nullable(),
    response: z.unknown(),
    error: z.string().nullable(),
    seconds: z.number(),
  })
  .meta({ id: "LoggedCall" });
export type LoggedCall = z.infer<typeof LoggedCall>;

const Range = z.object({ low: z.number(), high: z.number() });

/** What a request would run. */
export const Estimate = z
  .object({
    domain: z.string(),
    task_ids: z.array(z.string()),
    num_trials: z.int(),
    trials: z.int(),
    models: z.array(
      z.object({
        role: z.string(),
        model: z.string(),
        calls: Range,
        cost: Range.nullable().describe("US dollars. Null if the model's price is unknown."),
      }),
    ),
    cost: Range.nullable(),
  })
  .meta({ id: "Estimate" });
export type Estimate = z.infer<typeof Estimate>;
