import { z } from "zod";
import { LIMITS } from "./limits.ts";

const ChatCall = z.object({
  id: z.string(),
  type: z.literal("function"),
  function: z.object({ name: z.string(), arguments: z.string() }),
});

export const AgentMessage = z.discriminatedUnion("role", [
  z.object({ role: z.literal("user"), content: z.string() }),
  z.object({ role: z.literal("assistant"), content: z.string().nullable(), tool_calls: z.array(ChatCall).optional() }),
  z.object({ role: z.literal("tool"), tool_call_id: z.string(), content: z.string() }),
]);
export type AgentMessage = z.infer<typeof AgentMessage>;

/** What an agent is asked. Messages and tools have the form of OpenAI's chat completions. */
export const AgentTurn = z
  .object({
    id: z.string().describe("The idempotency key: the same for every attempt at this turn."),
    conversation_id: z.string(),
    domain: z.string(),
    seed: z.int(),
    model: z.string().nullable().describe("The run's `agent_llm`, if it was given."),
    model_args: z.record(z.string(), z.unknown()).describe("Its `agent_llm_args`, without keys."),
    policy: z.string(),
    system: z.string().describe("The system prompt that a bare model gets, with the policy in it."),
    messages: z.array(AgentMessage),
    tools: z.array(
      z.object({
        type: z.literal("function"),
        function: z.object({
          name: z.string(),
          description: z.string(),
          parameters: z.record(z.string(), z.unknown()),
        }),
      }),
    ),
    tool_choice: z.enum(["auto", "required"]).nullable(),
    mcp: z
      .object({ url: z.string(), token: z.string() })
      .nullable()
      .describe("The same tools over MCP. Null if the deployment does not know its own address."),
  })
  .meta({ id: "AgentTurn" });
export type AgentTurn = z.infer<typeof AgentTurn>;

const Call = z.object({
  name: z.string().min(1),
  arguments: z.union([z.string(), z.record(z.string(), z.unknown())], "expected JSON text or an object").nullish(),
});

/** OpenAI's form, with the name and arguments under `function`, is read too. */
const AnswerCall = z.preprocess(
  (call) => (call && typeof call === "object" && "function" in call ? { ...call, ...Object(call.function) } : call),
  Call.extend({ id: z.string().nullish() }),
);

/** What an agent answers: text for the customer, or tool calls. */
export const AgentAnswer = z.object({
  content: z.string().nullish(),
  tool_calls: z.array(AnswerCall).nullish(),
  usage: z.object({ prompt_tokens: z.int().min(0), completion_tokens: z.int().min(0) }).nullish(),
  cost: z.number().min(0).nullish().describe("US dollars for this turn."),
});
export type AgentAnswer = z.input<typeof AgentAnswer>;

const TurnId = z.string().min(1).max(300);

export const PullRequest = z.strictObject({
  puller: z.string().min(1).max(100).describe("A random name that this process keeps."),
  holding: z.array(TurnId).max(LIMITS.concurrency).default([]).describe("The turns that it is still working on."),
});
export type PullRequest = z.input<typeof PullRequest>;

export const Pulled = z
  .object({
    turns: z.array(AgentTurn),
    expired: z.array(z.string()).describe("Held turns whose time is up. Stop holding them."),
    over: z.boolean().describe("Whether the run has ended."),
  })
  .meta({ id: "Pulled" });
export type Pulled = z.infer<typeof Pulled>;

export const AnswerRequest = z.strictObject({
  id: TurnId,
  answer: z.unknown().optional().describe("As an agent over HTTP answers. A malformed one ends the trial."),
  error: z.string().max(2000).nullish().describe("In place of an answer: why there is none. The turn is asked again."),
});
export type AnswerRequest = z.input<typeof AnswerRequest>;

export const AnswerReceipt = z.object({ accepted: z.boolean().describe("False if nothing waits for this turn.") });
export type AnswerReceipt = z.infer<typeof AnswerReceipt>;

export const AgentSecret = z.object({ secret: z.string() });
export type AgentSecret = z.infer<typeof AgentSecret>;
