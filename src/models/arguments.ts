import { z } from "zod";
import { EndpointError } from "./errors.ts";
import type { ModelName } from "./providers.ts";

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

/** Splits a role's arguments into those read here and the settings that go to the model. Null means absent. */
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

export interface Address {
  baseUrl: string;
  baseUrlSource: "default" | "variables" | "arguments";
}

function awsRegion(own: ModelArguments, variables: Variables): string | undefined {
  return own.aws_region_name || firstSet(variables, ["AWS_REGION_NAME", "AWS_REGION", "AWS_DEFAULT_REGION"]);
}

/** The defaults are the reference's: Gemini 3 is served only globally. */
export function vertexLocation(model: string, own: ModelArguments, variables: Variables): string {
  const given = own.vertex_location || firstSet(variables, ["VERTEXAI_LOCATION", "VERTEX_LOCATION"]);
  return given ?? (/^gemini-[3-9]/.test(model) ? "global" : "us-central1");
}

/** A value that becomes part of a URL, where it must not be able to name another host or path. */
export function urlPart(name: string, value: string): string {
  if (/^[\w-]+$/.test(value)) return value;
  throw new EndpointError(`${name} may hold only letters, digits and hyphens.`);
}

function defaultUrl(name: string, { row, model }: ModelName, own: ModelArguments, variables: Variables): string {
  const missing = (variable: string | undefined) =>
    new EndpointError(`There is no address for ${name}. Set ${variable}, or give api_base in the model's arguments.`);
  if (!row.url) throw missing(row.urlVariables[0]);
  const derived: Variables = {
    AWS_REGION_NAME: awsRegion(own, variables),
    VERTEXAI_LOCATION: vertexLocation(model, own, variables),
  };
  const url = row.url.replace(/\{(\w+)\}/g, (_, variable: string) => {
    const value = derived[variable] ?? firstSet(variables, [variable]);
    if (!value) throw missing(variable);
    return urlPart(variable, value);
  });
  return url.replace("//global-aiplatform.", "//aiplatform.");
}

function checkedUrl(name: string, given: string, suffix = ""): string {
  const url = URL.parse(given);
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search || url.hash) {
    throw new EndpointError(
      `The api_base of ${name} is not a URL such as https://host/v1, with no user name and no query.`,
    );
  }
  const base = url.href.replace(/\/+$/, "").replace(/\/(chat\/completions|responses|api\/chat)$/, "");
  return base.endsWith(suffix) ? base : base + suffix;
}

/** Where a model is called. Throws an `EndpointError` that names the remedy. */
export function addressOf(name: string, parsed: ModelName, own: ModelArguments, variables: Variables): Address {
  const argument = own.api_base || own.base_url || own.aws_bedrock_runtime_endpoint;
  const given = argument || firstSet(variables, parsed.row.urlVariables);
  if (!given) return { baseUrl: defaultUrl(name, parsed, own, variables), baseUrlSource: "default" };
  return { baseUrl: checkedUrl(name, given, parsed.row.suffix), baseUrlSource: argument ? "arguments" : "variables" };
}

export interface AwsKeys {
  kind: "aws";
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken: string | undefined;
  region: string;
}

const KeyFile = z.object({
  client_email: z.string().min(1),
  private_key: z.string().includes("BEGIN PRIVATE KEY"),
  private_key_id: z.string().optional(),
  project_id: z.string().optional(),
  token_uri: z.url({ protocol: /^https?$/ }).default("https://oauth2.googleapis.com/token"),
});

export type ServiceAccount = { kind: "google" } & z.infer<typeof KeyFile>;
/** What signs a request, where other providers take a key. */
export type Credentials = AwsKeys | ServiceAccount;

/** Whether a model's arguments hold a key or credentials of their own. */
export function bringsCredentials(args: Record<string, unknown>): boolean {
  return Boolean(args.api_key || args.aws_access_key_id || args.aws_secret_access_key || args.vertex_credentials);
}

function awsKeys(name: string, own: ModelArguments, variables: Variables): AwsKeys | undefined {
  if (own.aws_profile_name || own.aws_role_name) {
    throw new EndpointError(
      `${name} cannot use an AWS profile or role. Give its keys, which "aws configure export-credentials" prints.`,
    );
  }
  // Half a pair from each source would sign with a mixture.
  const [accessKeyId, secretAccessKey, sessionToken] = bringsCredentials(own)
    ? [own.aws_access_key_id, own.aws_secret_access_key, own.aws_session_token]
    : ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"].map((key) => firstSet(variables, [key]));
  if (!accessKeyId && !secretAccessKey) return undefined;
  if (!accessKeyId || !secretAccessKey)
    throw new EndpointError(`${name} needs both aws_access_key_id and aws_secret_access_key.`);
  const region = awsRegion(own, variables);
  if (!region)
    throw new EndpointError(`AWS keys sign for one region. Give aws_region_name for ${name}, or set AWS_REGION.`);
  return { kind: "aws", accessKeyId, secretAccessKey, sessionToken, region };
}

function parsedOrNull(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function serviceAccount(name: string, own: ModelArguments, variables: Variables): ServiceAccount | undefined {
  const given = own.vertex_credentials || firstSet(variables, ["VERTEXAI_CREDENTIALS"]);
  if (!given) return undefined;
  const { data, error } = KeyFile.safeParse(typeof given === "string" ? parsedOrNull(given) : given);
  if (data) return { kind: "google", ...data };
  const field = error.issues[0]?.path[0]?.toString();
  throw new EndpointError(
    `The credentials of ${name} ${field ? `have no valid ${field}` : "are not JSON"}. Give a service account's key file, or its contents.`,
  );
}

/** A provider's credentials, if it takes any and they are given. Throws an `EndpointError` if they are unusable. */
export function credentialsFor(
  name: string,
  provider: string,
  own: ModelArguments,
  variables: Variables,
): Credentials | undefined {
  if (provider === "bedrock") return awsKeys(name, own, variables);
  return provider === "vertex_ai" ? serviceAccount(name, own, variables) : undefined;
}

export function secretsIn(credentials: Credentials | undefined): (string | undefined)[] {
  if (credentials?.kind === "aws") return [credentials.secretAccessKey, credentials.sessionToken];
  return [credentials?.private_key];
}
