import { z } from "zod";
import { requestShape } from "./settings/schemas.ts";

/** The model fields of a run. Only the roles that are named are tried; with none, a run's default model is. */
export const DoctorRequest = z
  .strictObject(
    requestShape(["agent_llm", "agent_llm_args", "user_llm", "user_llm_args", "judge_llm", "judge_llm_args"]),
  )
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
