import { z } from "zod";
import { FieldsSchema, FileMessage, Side } from "./messages.ts";
import { dumps } from "./values/python.ts";
import { type Value, withoutFloats } from "./values/value.ts";

const orNull = <S extends z.ZodType>(schema: S) => schema.nullable().default(null);
const text = orNull(z.string());

export const RewardType = z.enum(["DB", "ENV_ASSERTION", "NL_ASSERTION", "ACTION", "COMMUNICATE"]);
export type RewardType = z.infer<typeof RewardType>;

export const Action = z.object({
  action_id: z.string(),
  requestor: Side.default("assistant"),
  name: z.string(),
  arguments: FieldsSchema,
  info: text,
  compare_args: orNull(z.array(z.string())),
});
export type Action = z.infer<typeof Action>;

export const FunctionCall = z.object({ env_type: Side, func_name: z.string(), arguments: FieldsSchema });
export type FunctionCall = z.infer<typeof FunctionCall>;

export const Assertion = FunctionCall.extend({ assert_value: z.boolean().default(true), message: text });
export type Assertion = z.infer<typeof Assertion>;

const Instructions = z.object({
  domain: z.string(),
  reason_for_call: z.string(),
  known_info: text,
  unknown_info: text,
  task_instructions: z.string(),
});

const InitialState = z.object({
  initialization_data: orNull(z.object({ agent_data: orNull(FieldsSchema), user_data: orNull(FieldsSchema) })),
  initialization_actions: orNull(z.array(FunctionCall)),
  message_history: orNull(z.array(FileMessage)),
});

const Criteria = z.object({
  actions: orNull(z.array(Action)),
  env_assertions: orNull(z.array(Assertion)),
  communicate_info: orNull(z.array(z.string())),
  nl_assertions: orNull(z.array(z.string())),
  reward_basis: z.array(RewardType).default(["DB", "COMMUNICATE"]),
});
export type Criteria = z.infer<typeof Criteria>;

/** An id is part of an address, and must fit in one. */
const MAX_TASK_ID = 1000;

/** A task, with the fields of the reference's task files. */
export const Task = z.object({
  id: z.string().min(1).max(MAX_TASK_ID, `A task's id may have ${MAX_TASK_ID} characters`),
  description: orNull(z.object({ purpose: text, relevant_policies: text, notes: text })),
  user_scenario: z.object({ persona: text, instructions: z.union([z.string(), Instructions]) }),
  ticket: text,
  /** The agent's first words, in place of the greeting. It has no default, which would change every pack's hash. */
  agent_opener: z.string().nullish(),
  initial_state: orNull(InitialState),
  evaluation_criteria: orNull(Criteria),
  issues: orNull(z.array(FieldsSchema)),
  required_documents: orNull(z.array(z.string())),
  user_tools: orNull(z.array(z.string())),
});
export type Task = z.infer<typeof Task>;

export function referenceActions(task: Task): Action[] {
  return task.evaluation_criteria?.actions ?? [];
}

/** The natural-language assertions that count toward the reward, and so need a judge. */
export function judgedAssertions(task: Task): string[] {
  const criteria = task.evaluation_criteria;
  return criteria?.reward_basis.includes("NL_ASSERTION") ? (criteria.nl_assertions ?? []) : [];
}

/** The information that must be communicated, if that counts toward the reward. */
export function judgedFacts(task: Task): string[] {
  const criteria = task.evaluation_criteria;
  return criteria?.reward_basis.includes("COMMUNICATE") ? (criteria.communicate_info ?? []) : [];
}

export const AgentKind = z.enum(["llm_agent", "llm_agent_gt", "llm_agent_solo"]);
export type AgentKind = z.infer<typeof AgentKind>;

/** An agent that is given the plan needs one; an agent that works alone also needs a ticket and no dialogue. */
export function suitsAgent(task: Task, agent: AgentKind): boolean {
  if (agent === "llm_agent") return true;
  if (referenceActions(task).length === 0) return false;
  const history = task.initial_state?.message_history ?? [];
  const dialogue = history.some((item) => item.role === "user" || (item.role === "assistant" && !item.tool_calls));
  return agent === "llm_agent_gt" || (task.ticket !== null && !dialogue);
}

/** When the reference loads a task, it stamps each message of its history with the time and other defaults. */
function messageContent(message: FileMessage): object {
  const calls = message.role === "tool" ? [] : (message.tool_calls ?? []);
  return [message.role, message.content ?? "", calls.map((call) => [call.name, call.arguments])];
}

/**
 * A canonical text of what a task asks and how it is graded, for comparing tasks. It omits notes, key order and the
 * spelling of numbers, which change when another program rewrites a file.
 */
export function taskContent({ description: _description, issues: _issues, ...task }: Task): string {
  const state = task.initial_state;
  const content = {
    ...task,
    initial_state: state && { ...state, message_history: state.message_history?.map(messageContent) ?? [] },
  };
  return dumps(withoutFloats(content as unknown as Value), { sortKeys: true });
}
