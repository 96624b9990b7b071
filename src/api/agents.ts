import { z } from "zod";
import { LIMITS } from "./limits.ts";

export const AgentProtocol = z.enum(["http", "a2a", "pull"]);
export type AgentProtocol = z.infer<typeof AgentProtocol>;

/** Begins the `agent_llm` of a team's own agent that names no model. */
export const CUSTOM = "custom/";

/** A turn must end within the alarm that began it. */
const LONGEST_TURN_SECONDS = 600;
const OUR_HEADERS = /^(host|content-(type|length)|transfer-encoding|connection|idempotency-key|webhook-.*)$/i;

const AgentUrl = z
  .string()
  .trim()
  .max(LIMITS.secretCharacters)
  .refine((text) => /^https?:$/.test(URL.parse(text)?.protocol ?? ""), "Give an http:// or https:// address")
  .refine((text) => !URL.parse(text)?.username && !URL.parse(text)?.password, "Put credentials in agent_headers");

const AgentHeaders = z
  .record(
    z.string(),
    z
      .string()
      .trim()
      .max(LIMITS.secretCharacters)
      .regex(/^[\t\x20-\x7e]*$/, "A header's value is one line of ASCII"),
  )
  .refine((headers) => Object.keys(headers).length <= 32, "Give at most 32 headers")
  .refine(
    (headers) => Object.keys(headers).every((name) => /^[\w!#$%&'*+.^`|~-]{1,200}$/.test(name)),
    "A header's name has only letters, digits and dashes",
  )
  .refine(
    (headers) => !Object.keys(headers).some((name) => OUR_HEADERS.test(name)),
    "Host, Content-Type, Content-Length, Connection, Idempotency-Key and Webhook-* are set by tau-edge",
  );

/** How a team's own agent is reached. These are encrypted, never shown, and deleted when the run ends. */
export const OwnAgentSecrets = z.object({
  agent_url: AgentUrl.nullish().describe("Your own agent. Only its origin is shown; the rest is kept as a secret."),
  agent_headers: AgentHeaders.nullish().describe("Sent with every request to `agent_url`, and kept as secrets."),
  agent_secret: z
    .string()
    .trim()
    .regex(
      /^whsec_([A-Za-z0-9+/]{4}){8,32}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/,
      "Give whsec_ and 24 to 96 bytes in base64",
    )
    .nullish()
    .describe("Signs those requests. By default the one at `/v1/agent-secret`."),
});
export type OwnAgentSecrets = z.infer<typeof OwnAgentSecrets>;

export const OwnAgentFields = z.object({
  ...OwnAgentSecrets.shape,
  agent_protocol: AgentProtocol.nullish().describe("By default `http` with `agent_url`. With `pull`, your agent asks."),
  agent_timeout: z
    .number()
    .positive()
    .max(LONGEST_TURN_SECONDS)
    .nullish()
    .describe("Seconds that your agent has for one attempt at a turn. By default 300."),
});

export const OwnAgentSettings = z.object({
  agent_protocol: AgentProtocol.nullish().describe("Set for a team's own agent, which is a custom scaffold."),
  agent_origin: z.string().nullish().describe("The scheme, host and port of `agent_url`."),
  agent_timeout: z.number().nullish(),
});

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
