import { generateKeyPairSync } from "node:crypto";
import { expect, onTestFinished, test } from "vitest";
import { resolveEndpoint } from "../../src/models/endpoint.ts";
import { startTokenService } from "../support/cloud-auth.ts";
import { AWS_SECRET, KEY } from "../support/provider.ts";
import { call, failure, provider, refusal } from "./support.ts";

const BEDROCK = "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0";
const AWS = {
  api_key: null,
  aws_access_key_id: "AKID",
  aws_secret_access_key: AWS_SECRET,
  aws_region_name: "eu-west-1",
};

async function google() {
  const service = await startTokenService(KEY);
  onTestFinished(service.close);
  return { ...service, args: { api_key: null, vertex_project: null, vertex_credentials: service.account } };
}

test.for([true, false])("AWS access keys sign a request to Bedrock (stream: %s)", async (stream) => {
  expect((await call(BEDROCK, { ...AWS, stream, aws_session_token: "temporary" })).content).toBe("Let me sée.");
  expect(provider.requests[0]?.headers).toMatchObject({
    authorization: expect.stringMatching(/Credential=AKID\/\d{8}\/eu-west-1\/bedrock\/aws4_request.*security-token/),
    "x-amz-security-token": "temporary",
  });
  expect(await failure(BEDROCK, { ...AWS, aws_secret_access_key: "another" })).toMatchObject({ kind: "fatal" });
});

test("keys in the arguments are not mixed with, or overruled by, the variables", () => {
  const variables = {
    AWS_BEARER_TOKEN_BEDROCK: "b",
    AWS_ACCESS_KEY_ID: "V",
    AWS_SECRET_ACCESS_KEY: "v",
    AWS_SESSION_TOKEN: "t",
  };
  expect(resolveEndpoint(BEDROCK, AWS, variables)).toMatchObject({
    apiKey: undefined,
    credentials: { accessKeyId: "AKID", sessionToken: undefined },
  });
  expect(() => resolveEndpoint(BEDROCK, { ...AWS, aws_secret_access_key: null }, variables)).toThrow("needs both");
  expect(() => resolveEndpoint(BEDROCK, { ...AWS, aws_role_name: "r" }, variables)).toThrow("profile or role");
});

test.for([
  ["gemini-3-pro-preview", "global/publishers/google/models/gemini-3-pro-preview:streamGenerateContent?alt=sse"],
  ["claude-sonnet-4-5@20250929", "us-central1/publishers/anthropic/models/claude-sonnet-4-5@20250929:streamRawPredict"],
] as const)("a service account reaches %s on Vertex AI with one token", async ([model, path]) => {
  const { args, state } = await google();
  await call(`vertex_ai/${model}`, args);
  expect(await call(`vertex_ai/${model}`, args)).toMatchObject({ content: "Let me sée.", cost: expect.any(Number) });
  expect(provider.requests[1]?.url).toBe(`/v1/projects/shop/locations/${path}`);
  expect(state.issued).toBe(1);
});

test("a token is renewed before it expires, and once it is refused", async () => {
  const { args, state } = await google();
  state.expiresIn = 30;
  await call("vertex_ai/gemini-2.5-pro", args);
  state.expiresIn = 3599;
  provider.queue.push(refusal(401, "Request had invalid authentication credentials."));
  expect((await failure("vertex_ai/gemini-2.5-pro", args)).kind).toBe("fatal");
  await call("vertex_ai/gemini-2.5-pro", args);
  expect(state.issued).toBe(3);
});

test("an account's name with another private key gets no token, not even a remembered one", async () => {
  const { args, account } = await google();
  await call("vertex_ai/gemini-2.5-pro", args);
  const { privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
  const vertex_credentials = { ...account, private_key: privateKey.export({ type: "pkcs8", format: "pem" }) };
  expect(await failure("vertex_ai/gemini-2.5-pro", { ...args, vertex_credentials })).toMatchObject({
    kind: "fatal",
    message: expect.stringContaining("Invalid JWT Signature"),
  });
  expect(provider.requests).toHaveLength(1);
});

test("Vertex AI's address follows its location", () => {
  const at = (model: string, args = {}) => resolveEndpoint(model, { api_key: "k", vertex_project: "p", ...args }, {});
  expect(at("vertex_ai/gemini-3-pro-preview").baseUrl).toBe("https://aiplatform.googleapis.com");
  expect(at("vertex_ai/gemini-2.5-pro", { vertex_location: "europe-west4" })).toMatchObject({
    baseUrl: "https://europe-west4-aiplatform.googleapis.com",
    parameters: { stream: true },
  });
  expect(() => at("vertex_ai/m", { vertex_project: "p/../q" })).toThrow("only letters");
  expect(() => resolveEndpoint("vertex_ai/m", {}, {})).toThrow("Set VERTEXAI_CREDENTIALS");
  expect(() => resolveEndpoint("vertex_ai/m", { vertex_credentials: '{"type": "authorized_user"}' }, {})).toThrow(
    "client_email",
  );
});
