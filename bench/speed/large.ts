import { currentOwner } from "../../src/cli/host/lock.ts";
import type { Client } from "../../src/client/index.ts";
import { createSandbox } from "../../tests/support/cli.ts";
import { serve } from "../support/serve.ts";
import { median, sample } from "./measure.ts";
import { type Line, megabytes, seconds, whole } from "./table.ts";

const QUICK_MS = 1000;

async function timed(work: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  for (let repeat = 0; repeat < 3; repeat++) {
    const began = performance.now();
    await work();
    times.push(performance.now() - began);
  }
  return median(times);
}

async function exported(client: Client, id: string): Promise<{ bytes: number; lines: number; firstMs: number }> {
  const began = performance.now();
  let [bytes, lines, firstMs] = [0, 0, 0];
  for await (const chunk of await client.files.export(id, "jsonl")) {
    firstMs ||= performance.now() - began;
    bytes += chunk.length;
    for (let at = chunk.indexOf(10); at >= 0; at = chunk.indexOf(10, at + 1)) lines++;
  }
  return { bytes, lines, firstMs };
}

/** One very large run of built-in models, and how quickly it can then be read. */
export async function largeRun(atLeast: number): Promise<Line[]> {
  const sandbox = createSandbox({ strict: false });
  try {
    const { client } = await serve(sandbox);
    const stopSampling = sample(currentOwner(sandbox.home)?.command.pid ?? 0);
    const request = { domain: "hotel", agent_llm: "builtin/flaky", max_concurrency: 256 };
    const { trials: tasks } = await client.runs.estimate(request);
    const began = performance.now();
    const { id } = await client.runs.create({ ...request, num_trials: Math.ceil(atLeast / tasks) });
    let told = 0;
    const { status, progress } = await client.runs.wait(id, {
      onProgress({ progress: { finished } }) {
        if (finished < told + atLeast / 20) return;
        told = finished;
        console.error(`${whole(finished)} trials after ${seconds((performance.now() - began) / 1000)}`);
      },
    });
    const played = performance.now();
    const size = whole(progress.total);
    const reads = {
      status: await timed(() => client.runs.get(id)),
      "a page of trials": await timed(() => client.simulations.list(id, { cursor: String(progress.total - 200) })),
      report: await timed(() => client.scores.report(id)),
    };
    console.error(reads);
    const exporting = performance.now();
    const file = await exported(client, id);
    const exportSeconds = (performance.now() - exporting) / 1000;
    const usage = stopSampling();
    return [
      {
        measure: `${size} trials of \`builtin/flaky\`, 256 at once`,
        ours: `${seconds((played - began) / 1000)}, ${whole(progress.finished - progress.unscored)} scored`,
        target: "all scored",
        met: status === "completed" && progress.unscored === 0,
      },
      ...Object.entries(reads).map(([name, ms]) => ({
        measure: `That run: ${name}`,
        ours: `${whole(ms)} ms`,
        target: "1 s",
        met: ms < QUICK_MS,
      })),
      {
        measure: "That run: export",
        ours: `${megabytes(file.bytes / 1e6)} in ${seconds(exportSeconds)}, first byte at ${whole(file.firstMs)} ms`,
        target: "streams every trial",
        met: file.lines === progress.total && file.firstMs < QUICK_MS,
      },
      { measure: "That run: peak memory and CPU", ours: `${megabytes(usage.megabytes)}, ${seconds(usage.cpuSeconds)}` },
    ];
  } finally {
    await sandbox.close();
  }
}
