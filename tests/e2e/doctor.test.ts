import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { startTokenService } from "../support/cloud-auth.ts";
import { AWS_SECRET, answer, KEY, startProvider } from "../support/provider.ts";
import { completion } from "../support/provider-replies.ts";
import { startService } from "../support/service.ts";

const provider = await startProvider();
const service = await startService({ OPENAI_BASE_URL: provider.url, OPENAI_API_KEY: KEY });
afterAll(async () => {
  await service.close();
  provider.close();
});

beforeEach(() => {
  provider.queue.length = 0;
  provider.requests.length = 0;
});

const here = { api_base: provider.url, api_key: KEY };
const called = completion({ tool_calls: [{ id: "a", function: { name: "find_order", arguments: '{"id":"A1"}' } }] });

test.for(["openai/responses/gpt-5", "claude-sonnet-4-5", "gemini/gemini-2.5-flash", "bedrock/amazon.nova-pro-v1:0"])(
  "%s is reached and costed from the Worker",
  async (judge_llm) => {
    const { models } = await service.client.service.doctor({ judge_llm, judge_llm_args: here });
    expect(models).toMatchObject([{ role: "judge", ok: true, cost: expect.any(Number) }]);
  },
);

test("the default model passes once it calls the tool, with what had to be dropped", async () => {
  provider.queue.push(answer(400, { error: { message: "'temperature' is not supported" } }), answer(200, called));
  const { code, stdout } = await service.cli("doctor");
  expect(stdout).toMatch(/^agent gpt-4.1\S*: ok\n.*drop:temperature.*no usage/s);
  expect(code).toBe(0);
});

test("a second turn sends the result and the reasoning back, and its refusal is the fault", async () => {
  const thoughtful = completion({ ...called.choices[0]?.message, reasoning_content: "Hmm." });
  provider.queue.push(answer(200, thoughtful), answer(400, { error: { message: "The template has no role tool" } }));
  const { models } = await service.client.service.doctor({ agent_llm: "m" });
  expect(provider.requests[1]?.body.messages).toMatchObject([
    {},
    {},
    {},
    { reasoning_content: "Hmm." },
    { role: "tool" },
  ]);
  expect(models[0]).toMatchObject({
    ok: false,
    problem: expect.stringMatching(/^After the tool's result.*no role tool/),
  });
});

test("a parser that works only on plain replies is pointed out, and fails a model that is streamed", async () => {
  const plain = [answer(200, called), answer(200, completion({ content: "It has shipped." }))];
  const unparsed = answer(200, completion({ content: '<tool_call>{"name": "find_order"}</tool_call>' }));
  provider.queue.push(...plain, unparsed);
  const byDefault = await service.cli("doctor");
  expect(provider.requests.map(({ body }) => body.stream)).toEqual([undefined, undefined, true]);
  expect(byDefault).toMatchObject({ code: 0, stdout: expect.stringMatching(/fails when it is streamed.*as text/) });
  provider.queue.push(unparsed, ...plain);
  const asked = await service.cli("doctor", "--agent-llm-args", '{"stream": true}');
  expect(asked).toMatchObject({ code: 1, stdout: expect.stringContaining('give {"stream": false}') });
});

test("the Worker signs with AWS keys, and with a service account's key file", async () => {
  const tokens = await startTokenService(KEY);
  onTestFinished(tokens.close);
  await writeFile(join(service.sandbox.folder, "key.json"), `\uFEFF${JSON.stringify(tokens.account, null, 2)}\r\n`);
  const aws = { aws_access_key_id: "AKID", aws_secret_access_key: AWS_SECRET, aws_region_name: "us-east-1" };
  for (const [model, args] of [
    ["vertex_ai/gemini-3-pro-preview", { vertex_credentials: "key.json" }],
    ["bedrock/amazon.nova-pro-v1:0", aws],
  ] as const) {
    const flags = ["--judge-llm", model, "--judge-llm-args", JSON.stringify({ api_base: provider.url, ...args })];
    expect(await service.cli("doctor", ...flags)).toMatchObject({ code: 0, stdout: expect.stringContaining(": ok") });
  }
});

test("each role's fault is named with its remedy, and no key is shown", async () => {
  provider.queue.push(answer(200, completion({ content: "Sure!" })));
  const roles = [
    "--agent-llm",
    "m",
    "--user-llm",
    "m",
    "--user-llm-args",
    '{"api_key":"sk-wrong"}',
    "--judge-llm",
    "azure/d",
  ];
  const { code, stdout } = await service.cli("doctor", ...roles);
  expect(stdout).toMatch(/instead of calling the tool.*401.*Check api_key.*Set AZURE_API_BASE/s);
  expect(stdout).not.toContain("sk-wrong");
  expect(code).toBe(1);
});

test("a trial sums each role's tokens", async () => {
  const settings = { domain: "hotel", num_tasks: 1, max_steps: 3, judge_llm: "none", user_llm: "builtin/scripted" };
  const flags = Object.entries(settings).flatMap(([name, value]) => [`--${name.replace("_", "-")}`, `${value}`]);
  await service.cli(
    "run",
    ...flags,
    "--agent-llm",
    "claude-sonnet-4-5",
    "--agent-llm-args",
    JSON.stringify(here),
    "--save-to",
    "./out",
  );
  const { simulations } = JSON.parse(await readFile(join(service.sandbox.folder, "out/results.json"), "utf8"));
  expect(simulations[0].info.usage).toMatchObject({
    agent: { calls: 1, prompt_tokens: 1000, cached_tokens: 400 },
    user: null,
  });
});

test("in the Worker too, a stall ends the call and a redirect is not followed", async () => {
  const problem = async () =>
    (await service.client.service.doctor({ agent_llm_args: { stream: true, stream_timeout: 1 } })).models[0]?.problem;
  provider.queue.push(
    (response, stream) => response.write(Buffer.concat(stream.slice(0, 3))),
    answer(307, "", { location: `${provider.url}/elsewhere` }),
  );
  expect(await problem()).toContain("stalled");
  expect(await problem()).toContain("redirect");
});
