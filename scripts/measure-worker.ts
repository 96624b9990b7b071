// Holds the Worker, as `tau-edge deploy` uploads it, to Cloudflare's limits on size and start-up. It needs no account.
import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { pathToFileURL } from "node:url";
import { configFor, Wrangler } from "../src/cli/hosting/wrangler.ts";

const MIB = 2 ** 20;
const WORKER = "dist/worker/index.js";

/**
 * The CPU time of parsing the Worker and running its global scope, in Node's V8. `wrangler check startup` goes by the
 * clock, which on a busy machine measures the other processes.
 */
async function startUpMs(): Promise<number> {
  const imports = readFileSync(WORKER, "utf8").matchAll(/import\{([^}]*)\}from"cloudflare:/g);
  const names = [...imports].flatMap(([, list = ""]) => list.split(",").map((name) => name.split(" ")[0]));
  const classes = [...new Set(names)].map((name) => `export class ${name} {}`).join("");
  const url = `data:text/javascript,${encodeURIComponent(classes)}`;
  registerHooks({
    resolve: (name, context, next) =>
      name.startsWith("cloudflare:") ? { url, shortCircuit: true } : next(name, context),
  });
  const before = process.threadCpuUsage();
  await import(pathToFileURL(WORKER).href);
  const { user, system } = process.threadCpuUsage(before);
  return (user + system) / 1000;
}

const wrangler = new Wrangler();
wrangler.configure(configFor(undefined));
const { bundle_size } = await wrangler.deploy({}, ["--dry-run"]);

for (const [what, value, limit, unit] of [
  ["size", bundle_size.raw_bytes / MIB, 64, "MiB"],
  ["size, gzipped", bundle_size.gzip_bytes / MIB, 10, "MiB"],
  ["start-up CPU", await startUpMs(), 1000, "ms"],
] as const) {
  console.log(`${value <= limit ? "ok  " : "OVER"} ${what}: ${value.toFixed(1)} of ${limit} ${unit}`);
  if (value > limit) process.exitCode = 1;
}
