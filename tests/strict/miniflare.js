// Takes the place of `miniflare` in a command that was started with `preload.js`.
import { appendFileSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { convertV4MiniflareOptions as convert } from "miniflare";

export * from "miniflare";

/** A built Worker's options, with a `Harness` as its main module. */
export function withHarness(worker, { entry, runtime }) {
  const [{ path }] = worker.modules;
  const main = JSON.stringify(`./${basename(path)}`);
  const module = (name, contents) => ({ type: "ESModule", path: join(dirname(path), name), contents });
  return {
    ...worker,
    // For `workerd:unsafe`, which evicts objects.
    compatibilityFlags: [...(worker.compatibilityFlags ?? []), "unsafe_module"],
    modules: [
      module("strict-entry.js", entry),
      module("strict-runtime.js", runtime),
      module("strict-worker.js", `export * from ${main}; export { default } from ${main};`),
      ...worker.modules,
    ],
  };
}

/** Wraps the project's Worker, and leaves alone the inline scripts that the command line also starts. */
export function convertV4MiniflareOptions(options) {
  const { harness, breachPrefix, breachFile } = JSON.parse(readFileSync(process.env.STRICT_HARNESS, "utf8"));
  return convert({
    ...options,
    workers: options.workers.map((worker) =>
      worker.name === harness.name && Array.isArray(worker.modules) ? withHarness(worker, harness) : worker,
    ),
    handleStructuredLogs(log) {
      if (log.message.startsWith(breachPrefix)) appendFileSync(breachFile, `${log.message}\n`);
      else options.handleStructuredLogs?.(log);
    },
  });
}
