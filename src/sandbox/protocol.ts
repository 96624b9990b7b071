// What passes between the service and a pushed domain's code. A pack holds the guest that it was built with,
// so these messages are a stored format: add to them, and never change one.
import { z } from "zod";
import { FieldsSchema } from "../core/messages.ts";
import type { Value } from "../core/values/value.ts";

const value = z.custom<Value>();
const path = z.array(z.string()).min(1);
const Changes = z.array(z.union([z.object({ path, removed: z.literal(true) }), z.object({ path, value })]));
const FunctionOutline = z.object({
  name: z.string().regex(/^[\w-]{1,64}$/, "a name has 1 to 64 letters, digits, _ or -"),
  parameters: z.array(z.string()),
});
const ToolOutline = FunctionOutline.extend({
  description: z.string(),
  kind: z.enum(["read", "write", "think", "generic"]),
  mutates: z.boolean().nullable(),
  hidden: z.boolean().nullable(),
  schema: FieldsSchema,
});

/** Everything that a domain's code declares. */
export const Outline = z.object({
  format: z.literal(1),
  name: z.string(),
  about: z.string(),
  files: z.array(z.string()),
  tasks: z.string().nullable(),
  taskSets: z.record(z.string(), z.object({ split: z.string() })).nullable(),
  database: z.string(),
  userDatabase: z.union([z.literal("shared"), z.object({ file: z.string() })]).nullable(),
  solo: z.boolean(),
  sync: z.boolean(),
  tools: z.array(ToolOutline),
  userTools: z.array(ToolOutline).nullable(),
  functions: z.array(FunctionOutline),
  userFunctions: z.array(FunctionOutline),
});
export type Outline = z.infer<typeof Outline>;

/**
 * The policy and facets that the domain's code computes. They are stored at push time, because the engine reads them
 * synchronously.
 */
export const Brief = z.object({
  policy: z.string(),
  soloPolicy: z.string(),
  facets: z.record(z.string(), z.record(z.string(), z.string())),
});
export type Brief = z.infer<typeof Brief>;

/** A pack's `outline` part. */
export const Description = Outline.extend(Brief.shape);
export type Description = z.infer<typeof Description>;

/** How one state differs from another. `user` is null where the user has no state apart from the agent's. */
export const Delta = z.object({ agent: Changes, user: Changes.nullable(), memory: Changes });
export type Delta = z.infer<typeof Delta>;

export type Listing = "tools" | "userTools" | "functions" | "userFunctions";

export interface CallRequest {
  op: "call";
  /** Null for `sync`. */
  target: { listing: Listing; name: string } | null;
  /** A model's tool call gets the result as text. A task's function call gets the value, and may always write. */
  caller: "model" | "task";
  sent: Value;
  task: Value;
  solo: boolean;
  /** The changes relative to the pack's frozen databases, which the sandbox already has. */
  state: Delta;
}

export type Request =
  | { op: "outline" }
  | { op: "brief"; files: Value; tasks: Value }
  | { op: "fit"; side: "agent" | "user"; changes: Delta["agent"] }
  | CallRequest;

export const Called = z.object({
  outcome: z.union([z.object({ refused: z.string() }), z.object({ result: value })]),
  changes: Delta,
  /** The first use of the clock or of randomness. */
  impurity: z.object({ source: z.string(), stack: z.string() }).nullable(),
});
export type Called = z.infer<typeof Called>;

export const Fitted = z.union([
  z.object({ changes: Changes }),
  z.object({ path: z.array(z.string()), problem: z.string() }),
]);
export type Fitted = z.infer<typeof Fitted>;

/** The answer to any request whose code threw or ran out of steps. */
export const Crash = z.object({ crash: z.string(), stack: z.string() });
