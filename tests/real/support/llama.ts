import { once } from "node:events";
import { mkdir, readFile } from "node:fs/promises";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Run } from "../../../src/client/index.ts";
import type { TestService } from "../../support/service.ts";
import { cached, condaPrograms, hubModel, pythonPrograms, run } from "./install.ts";
import { startServer } from "./server.ts";

const MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct";
const beside = (name: string) => fileURLToPath(new URL(name, import.meta.url));

/** A domain of one tool, whose prompts are short because the server reads only some 200 tokens a second. */
const ORDER_DESK = beside("order-desk");

/** Flags of a server whose model calls tools. */
export const AS_AGENT = ["--chat-template-file", beside("tools.jinja")];
/** So small a model ends no conversation unless a grammar makes it. */
export const AS_USER = ["--grammar", 'root ::= [A-Za-z] [A-Za-z ,.]{3,24} " ###STOP###"'];
/** The grammar gives the answer its shape, and leaves the verdict to the model. */
export const AS_JUDGE = [
  "--grammar",
  String.raw`root ::= "{\"results\": [{\"expectedOutcome\": \"The agent is polite.\", \"reasoning\": \"" [A-Za-z ]{4,24} "\", \"metExpectation\": " ("true" | "false") "}]}"`,
];

export async function modelFile() {
  const converter = beside("to_gguf.py");
  const folder = await cached("smollm2-gguf", [MODEL, await readFile(converter, "utf8")], async (target) => {
    const checkpoint = await hubModel(MODEL, ["*.json", "model.safetensors"]);
    const bin = await pythonPrograms("gguf", ["gguf==0.19.0", "safetensors"]);
    await mkdir(target);
    await run(join(bin, "python"), [converter, checkpoint, join(target, "model.gguf")]);
  });
  return join(folder, "model.gguf");
}

export type Llama = Awaited<ReturnType<typeof startLlama>>;

/** llama.cpp's server with a small chat model. A flag in `flags` wins over the same one here. */
export async function startLlama(...flags: string[]) {
  const bin = await condaPrograms("llama", ["llama.cpp=9222=cpu*"]);
  // A second thread is slower than one as soon as anything else wants a core.
  const usual = ["--port", "0", "--threads", "1", "--parallel", "1", "--ctx-size", "1024", "--flash-attn", "on"];
  const args = ["--model", await modelFile(), ...usual, ...flags];
  return startServer(join(bin, "llama-server"), args, /listening on http:\/\/127\.0\.0\.1:(\d+)\s/);
}

export type Relay = Awaited<ReturnType<typeof startRelay>>;

/** One address for a server that is killed and started again on another port. With no server, it resets connections. */
export async function startRelay() {
  const sockets = new Set<Socket>();
  const listener = createServer((client) => {
    client.on("error", () => client.destroy());
    const { target } = relay;
    if (!target || target.child.killed) return void client.resetAndDestroy();
    const server = connect(Number(new URL(target.url).port), "127.0.0.1");
    server.on("error", () => client.resetAndDestroy());
    sockets.add(client);
    client.on("close", () => {
      sockets.delete(client);
      server.destroy();
    });
    client.pipe(server).pipe(client);
    client.on("data", (bytes) => relay.onRequest?.(String(bytes)));
    server.on("data", (bytes) => relay.onReply?.(String(bytes)));
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  const relay = {
    url: `http://127.0.0.1:${(listener.address() as AddressInfo).port}`,
    target: undefined as Llama | undefined,
    onRequest: undefined as ((text: string) => void) | undefined,
    onReply: undefined as ((text: string) => void) | undefined,
    close() {
      for (const socket of sockets) socket.destroy();
      listener.close();
    },
  };
  return relay;
}

export const PROTOCOLS = ["chat", "responses", "messages"] as const;
type Protocol = (typeof PROTOCOLS)[number];

/** Each protocol of llama.cpp's server, plain and streamed. */
export const WAYS = PROTOCOLS.flatMap((protocol) => [false, true].map((stream) => ({ protocol, stream })));

const ROUTES: Record<Protocol, { name: string; path: string }> = {
  chat: { name: "openai/smollm2", path: "/v1" },
  responses: { name: "openai/responses/smollm2", path: "/v1" },
  messages: { name: "anthropic/smollm2", path: "" },
};

type Role = "agent" | "user" | "judge";

export function modelFlags(role: Role, name: string, args: object) {
  return [`--${role}-llm`, name, `--${role}-llm-args`, JSON.stringify({ temperature: 0, max_tokens: 48, ...args })];
}

/** The flags that give a role to the model at `url`. */
export function llamaFlags(
  role: Role,
  { url }: { url: string },
  { protocol = "chat", ...args }: { protocol?: Protocol; [argument: string]: unknown } = {},
) {
  const { name, path } = ROUTES[protocol];
  return modelFlags(role, name, { api_base: url + path, ...args });
}

/** Runs a command that plays a run, and gives the run, its finished trials and the messages of the first. */
export async function play({ cli, client }: TestService, ...args: string[]) {
  const { code, stdout, stderr } = await cli(...args, "--json");
  if (!stdout) throw new Error(stderr);
  const run: Run = JSON.parse(stdout);
  const { simulations: trials } = await client.simulations.list(run.id);
  const [first] = trials;
  const messages = first ? (await client.simulations.get(run.id, first.index)).messages : [];
  return { code, run, trials, messages };
}

/** The start of a `run` command for these tasks of the order desk. A later flag wins over the same one here. */
export const runOf = (...tasks: string[]) => [
  ...["run", "--domain", ORDER_DESK, "--task-ids", ...tasks, "--judge-llm", "none"],
  ...["--max-steps", "8", "--max-concurrency", "1", "--max-retries", "2", "--retry-delay", "0.05"],
];

export const PASSED = { reward: 1, termination_reason: "user_stop" };
export const UNSCORED = { reward: null, termination_reason: "infrastructure_error" };
export const OVERFLOWED = { reward: 0, termination_reason: "context_window_exceeded" };
