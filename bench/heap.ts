// The memory of one isolate with every pack loaded in turn and 100 live simulations. Cloudflare allows 128 MB.
// Usage: node bench/heap.ts SOURCE [BENCHMARK], where SOURCE is what `tau-edge import` takes. With the name of a
// benchmark of 2.0, it measures that with a live trial in each place of every cell.
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { configuredWorker } from "../src/cli/host/runtime.ts";
import { type Client, createClient } from "../src/client/index.ts";
import { planBenchmark } from "../src/suites/benchmark-plan.ts";
import { startStandIn } from "../tests/retrieval/stand-in.ts";
import { createSandbox } from "../tests/support/cli.ts";

const LIVE = 100;
const LIMIT_MB = 100;
/** That of text-embedding-3-large. */
const DIMENSIONS = 3072;
const SEARCHES: [string, object][] = [
  ["KB_search_bm25", { query: "credit card annual fee" }],
  ["KB_search_dense", { query: "how to dispute a debit card transaction" }],
  ["shell", { command: "grep -ri 'provisional credit' . | head -40" }],
];

const ROLES = { agent_llm: "openai/agent", user_llm: "openai/user", judge_llm: "none" };

type Report = (stage: string) => Promise<void>;

/** Measures the Worker's isolate through workerd's inspector. */
async function heapMeter(miniflare: Miniflare, name: string): Promise<{ megabytes(): Promise<number>; close(): void }> {
  const socket = new WebSocket(new URL(name, await miniflare.getInspectorURL()), {
    headers: { origin: "http://localhost" },
  });
  const closed = once(socket, "close").then(() => Promise.reject(new Error("The inspector has hung up")));
  closed.catch(() => {});
  await Promise.race([once(socket, "open"), closed]);
  let id = 0;
  function ask(method: string): Promise<Record<string, number>> {
    const asked = ++id;
    return new Promise((answer, fail) => {
      closed.catch(fail);
      socket.addEventListener("message", ({ data }) => {
        const reply = JSON.parse(data);
        if (reply.id === asked) answer(reply.result);
      });
      socket.send(JSON.stringify({ id: asked, method }));
    });
  }
  return {
    async megabytes() {
      // Taking a snapshot collects the garbage.
      await ask("HeapProfiler.takeHeapSnapshot");
      const { usedSize = Number.NaN, backingStorageSize = Number.NaN } = await ask("Runtime.getHeapUsage");
      return (usedSize + backingStorageSize) / 1e6;
    },
    close: () => socket.close(),
  };
}

const [source, benchmark] = process.argv.slice(2);
if (!source) throw new Error("Name the release to import: node bench/heap.ts SOURCE");
const sandbox = createSandbox({ strict: false });
const imported = await sandbox.run(["import", resolve(source)]);
if (imported.code !== 0) throw new Error(imported.stderr);

const models = await startStandIn(DIMENSIONS);

/** Resolves once so many requests are waiting for the stand-in, which never answers them. */
function held(count: number): Promise<void> {
  let waiting = 0;
  return new Promise((allWait) => {
    models.beforeAnswer = () => new Promise(() => ++waiting === count && allWait());
  });
}

async function measureRetrieval(client: Client, report: Report): Promise<void> {
  for (const { name } of (await client.domains.list()).domains) await client.domains.check(name, { limit: 1 });
  await report("every pack loaded");
  const allWaiting = held(LIVE);
  models.calls = SEARCHES;
  const size = { num_tasks: LIVE / 2, num_trials: 2, max_concurrency: LIVE };
  await client.runs.create({ domain: "banking_knowledge", ...size, ...ROLES });
  await allWaiting;
  await report(`and ${LIVE} live alltools simulations, each after BM25, dense and shell searches`);
}

async function measureBenchmark(client: Client, report: Report, name: string): Promise<void> {
  const whole = await client.benchmarks.get(name);
  // A built-in agent searches for nothing, so cells with documents are played in text.
  const { retrieval_config } = whole.fixed;
  const described = retrieval_config
    ? { ...whole, mode: "text" as const, fixed: { retrieval_config }, defaults: {} }
    : whole;
  models.calls = retrieval_config ? SEARCHES : [];
  const isText = described.mode === "text";
  // A call is held by its checker, when it has all its ticks and has used its recordings.
  const calls = { agent_llm: "builtin/reference", hallucination_retries: 1, hallucination_llm: "openai/agent" };
  const { suite, plan } = await planBenchmark(described, {}, isText ? ROLES : calls);
  const { selection, limits } = plan;
  const live = selection.length * Math.ceil(limits.global_limit / selection.length);
  const allWaiting = held(live);
  await client.jobs.create({ suite });
  await allWaiting;
  await report(`${selection.length} cells of ${name}, with ${live} live trials`);
}

const key = randomUUID();
const worker = configuredWorker();
const bindings = {
  ...worker.bindings,
  TAU_EDGE_API_KEY: key,
  TAU_EDGE_SECRET: randomUUID(),
  OPENAI_BASE_URL: models.url,
};
const miniflare = new Miniflare(
  convertV4MiniflareOptions({
    host: "127.0.0.1",
    port: 0,
    inspectorPort: 0,
    cf: false,
    logRequests: false,
    telemetry: { enabled: false },
    resourcePersistencePath: join(sandbox.home, "state"),
    workers: [
      {
        ...worker,
        bindings,
        unsafeInspectorProxy: true,
        modules: true,
        script: await readFile("dist/worker/index.js", "utf8"),
      },
    ],
  }),
);

try {
  const client = createClient({ url: (await miniflare.ready).origin, key });
  const meter = await heapMeter(miniflare, worker.name ?? "");
  async function report(stage: string): Promise<void> {
    const megabytes = await meter.megabytes();
    console.log(`${megabytes.toFixed(1).padStart(6)} MB  ${stage}`);
    if (!(megabytes < LIMIT_MB)) process.exitCode = 1;
  }

  await report("started");
  await (benchmark ? measureBenchmark(client, report, benchmark) : measureRetrieval(client, report));
  meter.close();
} finally {
  await miniflare.dispose();
  await Promise.all([models.close(), sandbox.close()]);
}
