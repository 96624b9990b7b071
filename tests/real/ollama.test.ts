import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startService, type TestService } from "../support/service.ts";
import { condaPrograms, run } from "./support/install.ts";
import {
  AS_USER,
  type Llama,
  llamaFlags,
  modelFile,
  modelFlags,
  PASSED,
  play,
  runOf,
  startLlama,
} from "./support/llama.ts";
import { startServer } from "./support/server.ts";

const turn = (role: string, text: string) => `<|im_start|>${role}\n${text}<|im_end|>\n`;
const callText = (name: string, args: string) => `<tool_call>{"name": "${name}", "arguments": ${args}}</tool_call>`;
const resultTurn = (text: string) => turn("user", `Result: ${text}\nTell me that in words.`);
const example = (id: string) =>
  turn("user", `Please cancel my order ${id}.`) +
  turn("assistant", callText("cancel_order", `{"id": "${id}"}`)) +
  resultTurn("The order is cancelled.") +
  turn("assistant", "It is cancelled.");

/**
 * A Go template, from which Ollama derives its tool parser. The model calls tools only by imitating earlier turns.
 * Those use the real tool, because Ollama, unlike llama.cpp, has no grammar that holds a call to the tools' names.
 */
const WITH_TOOLS = [
  turn("system", "You have these tools:\n{{ range .Tools }}{{ . }}\n{{ end }}"),
  turn("system", "{{ .System }}"),
  example("P7"),
  example("B2"),
  `{{ range .Messages }}{{ if eq .Role "tool" }}${resultTurn("{{ .Content }}")}{{ else if ne .Role "system" }}`,
  turn(
    "{{ .Role }}",
    `{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}${callText("{{ .Function.Name }}", "{{ .Function.Arguments }}")}{{ end }}{{ end }}`,
  ),
  "{{ end }}{{ end }}<|im_start|>assistant\n",
].join("");

let service: TestService;
let ollama: Awaited<ReturnType<typeof startServer>>;
let user: Llama;

beforeAll(async () => {
  const program = join(await condaPrograms("ollama", ["ollama=0.24.0=cpu*"]), "ollama");
  service = await startService();
  user = await startLlama(...AS_USER);
  const { folder } = service.sandbox;
  const env = { HOME: folder, OLLAMA_HOST: "127.0.0.1:0", OLLAMA_NO_CLOUD: "1" };
  ollama = await startServer(program, ["serve"], /Listening on 127\.0\.0\.1:(\d+) /, env);
  for (const [name, template] of Object.entries({ caller: WITH_TOOLS, cramped: WITH_TOOLS, talker: "{{ .Prompt }}" })) {
    const context = name === "cramped" ? "PARAMETER num_ctx 256\n" : "";
    await writeFile(join(folder, name), `FROM ${await modelFile()}\n${context}TEMPLATE """${template}"""\n`);
    await run(program, ["create", name, "--file", join(folder, name)], { ...env, OLLAMA_HOST: ollama.url });
  }
});
afterAll(async () => {
  await service?.close();
  // Asked politely, Ollama ends the process that holds its model.
  await Promise.all([ollama?.stop("SIGTERM"), user?.stop()]);
});

const cancel = (model: string, args: object = {}) =>
  play(
    service,
    ...runOf("cancel"),
    ...llamaFlags("user", user),
    ...modelFlags("agent", `ollama_chat/${model}`, { api_base: ollama.url, num_ctx: 1536, num_thread: 1, ...args }),
  );

test.for([false, true])(
  "its model calls a tool and passes, in the context that was asked for (stream: %s)",
  async (stream) => {
    const { run, trials } = await cancel("caller", { stream });
    expect(trials).toMatchObject([PASSED]);
    expect(run.pins.departures?.agent).toContain("calls_returned");
    expect(await (await fetch(`${ollama.url}/api/ps`)).json()).toMatchObject({ models: [{ context_length: 1536 }] });
  },
);

test("an effort is dropped for a model that cannot think, and the run says so", async () => {
  const { run, trials } = await cancel("caller", { reasoning_effort: "high" });
  expect([run.pins.adaptations, trials]).toMatchObject([{ agent: ["drop:reasoning_effort"] }, [PASSED]]);
});

test.for([
  ["talker", "does not support tools"],
  ["absent", "not found"],
] as const)("the model %s pauses the run", async ([model, words]) => {
  expect((await cancel(model)).run).toMatchObject({ status: "paused", message: expect.stringContaining(words) });
});

test("a prompt that overflows the context is never cut short", async () => {
  const { trials } = await cancel("caller", { num_ctx: 256 });
  expect(trials).toMatchObject([{ termination_reason: "context_window_exceeded" }]);
});

test("overflowing a context that the run did not choose pauses it", async () => {
  const { run } = await cancel("cramped", { num_ctx: undefined });
  expect(run).toMatchObject({ status: "paused", message: expect.stringContaining("num_ctx") });
});
