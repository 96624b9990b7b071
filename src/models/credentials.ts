// Credentials that sign a request, where other providers take a key: AWS access keys and Google service accounts.
import { z } from "zod";
import { awsRegion } from "./address.ts";
import { firstSet, type ModelArguments, type Variables } from "./arguments.ts";
import { EndpointError } from "./errors.ts";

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
