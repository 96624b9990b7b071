import { z } from "zod";
import { Side } from "../core/messages.ts";
import { ToolDocument } from "./domains.ts";
import { requestShape, TaskId } from "./settings/schemas.ts";
import { settingsWhere } from "./settings/table.ts";

export const EnvRequest = z.strictObject({
  domain: z.string().min(1).max(200),
  ...requestShape(["release", "original_tasks"]),
  task_id: TaskId.nullish().describe("Starts from this task's initial state, not the bare database."),
  solo: z.boolean().nullish(),
  ...requestShape(["retrieval_config", "retrieval_config_kwargs"]),
  ...requestShape(settingsWhere({ group: "domain" })),
});
export type EnvRequest = z.input<typeof EnvRequest>;

export const EnvInfo = z.object({
  id: z.string(),
  domain: z.string(),
  task_id: z.string().nullable(),
  policy: z.string(),
  tools: z.array(ToolDocument),
  user_tools: z.array(ToolDocument),
});
export type EnvInfo = z.infer<typeof EnvInfo>;

export const CallRequest = z.object({
  requestor: Side.nullish().describe("By default `assistant`."),
  name: z.string().max(1000),
  arguments: z.string().nullish().describe("JSON text, as a model sends it."),
});
export type CallRequest = z.input<typeof CallRequest>;

export const CallResult = z.object({ content: z.string(), error: z.boolean() });
export type CallResult = z.infer<typeof CallResult>;

const Change = z.object({
  path: z.array(z.string()),
  value: z.unknown().optional(),
  removed: z.literal(true).optional(),
});

export const Changes = z.object({ agent: z.array(Change), user: z.array(Change) });
export type Changes = z.infer<typeof Changes>;
