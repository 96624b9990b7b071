import { z } from "zod";
import { EndpointError } from "./errors.ts";

const text = z.string().trim();
const seconds = z.number().positive().max(86_400);
const dollars = z.number().nonnegative();
const headers = z.record(z.string().regex(/^[\w-]+$/), text.regex(/^[ -~]*$/));

/** The arguments that say how a model is reached and priced. They are never sent as settings. */
const ModelArguments = z
  .object({
    api_base: text,
    base_url: text,
    api_key: text,
    api_version: text,
    organization: text.regex(/^[\w-]*$/),
    custom_llm_provider: text,
    aws_region_name: text,
    aws_bedrock_runtime_endpoint: text,
    aws_access_key_id: text,
    aws_secret_access_key: text,
    aws_session_token: text,
    aws_profile_name: text,
    aws_role_name: text,
    vertex_project: text,
    vertex_location: text,
    vertex_credentials: z.union([text, z.record(z.string(), z.unknown())]),
    headers,
    extra_headers: headers,
    num_retries: z.int().nonnegative(),
    max_retries: z.int().nonnegative(),
    timeout: seconds,
    request_timeout: seconds,
    stream_timeout: seconds,
    base_model: text,
    input_cost_per_token: dollars,
    output_cost_per_token: dollars,
    cache_read_input_token_cost: dollars,
    cache_creation_input_token_cost: dollars,
    additional_drop_params: z.array(z.string()),
    extra_body: z.record(z.string(), z.unknown()),
  })
  .partial();
export type ModelArguments = z.infer<typeof ModelArguments>;

export type Variables = Readonly<Record<string, string | undefined>>;

export function firstSet(variables: Variables, names: string[]): string | undefined {
  return names.map((name) => variables[name]?.trim()).find(Boolean);
}

/** These steer LiteLLM itself, and mean nothing to a provider. */
const LITELLM_ONLY =
  /^(drop_params|allowed_openai_params|cache|caching|cache_control_injection_points|metadata|no-log|verbose|ssl_verify|model_info|retry_strategy|litellm_\w+|aws_\w+|vertex_\w+)$/;

const PART_OF_THE_BENCHMARK = new Set(["model", "messages", "tools", "tool_choice"]);

/** Parts a role's arguments into those read here and the settings that go to the model. Null means absent. */
export function readArguments(
  name: string,
  args: Record<string, unknown>,
): { own: ModelArguments; rest: Record<string, unknown> } {
  const given = Object.entries(args).filter(([, value]) => value !== null && value !== undefined);
  const { data: own, error } = ModelArguments.safeParse(Object.fromEntries(given));
  if (!own) throw new EndpointError(`${error.issues[0]?.path[0]?.toString()} of ${name}: ${error.issues[0]?.message}.`);
  if ((own.input_cost_per_token === undefined) !== (own.output_cost_per_token === undefined)) {
    throw new EndpointError(`The price of ${name} needs both input_cost_per_token and output_cost_per_token.`);
  }
  const settings = given.filter(([key]) => !Object.hasOwn(ModelArguments.shape, key) && !LITELLM_ONLY.test(key));
  const rest = { ...Object.fromEntries(settings), ...own.extra_body };
  const fixed = Object.keys(rest).find((key) => PART_OF_THE_BENCHMARK.has(key));
  if (fixed) throw new EndpointError(`The arguments of ${name} cannot set ${fixed}: the benchmark does. Leave it out.`);
  for (const key of own.additional_drop_params ?? []) rest[key] = undefined;
  return { own, rest };
}
