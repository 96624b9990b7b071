import { z } from "zod";
import { ModelArgs } from "./runs.ts";

const model = z.string().min(1).max(200).nullish();

/** The model fields of a run. Only the roles that are named are tried; with none, a run's default model is. */
export const DoctorRequest = z
  .strictObject({
    agent_llm: model,
    agent_llm_args: ModelArgs.nullish(),
    user_llm: model,
    user_llm_args: ModelArgs.nullish(),
    judge_llm: model,
    judge_llm_args: ModelArgs.nullish(),
  })
  .meta({ id: "DoctorRequest" });
export type DoctorRequest = z.infer<typeof DoctorRequest>;

export const ModelCheck = z.object({
  role: z.enum(["agent", "user", "judge"]),
  model: z.string(),
  ok: z.boolean(),
  problem: z.string().nullable(),
  remedy: z.string().nullable(),
  base_url: z.string().nullable(),
  adaptations: z.array(z.string()).describe("The changes to the request that the provider asked for."),
  seconds: z.number().nullable().describe("How long its first reply took."),
  cost: z
    .number()
    .nullable()
    .describe("In US dollars, for all its replies. Null if the usage or the price is unknown."),
  remarks: z.array(z.string()),
});
export type ModelCheck = z.infer<typeof ModelCheck>;

export const DoctorReport = z.object({ ok: z.boolean(), models: z.array(ModelCheck) }).meta({ id: "DoctorReport" });
export type DoctorReport = z.infer<typeof DoctorReport>;
