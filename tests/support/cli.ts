import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type StrictCommands, strictCommands } from "../strict/commands.ts";

const EXECUTABLE = fileURLToPath(new URL("../../bin/tau-edge.js", import.meta.url));

/** Everything that a finished command left. */
export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

/** A command that is still running. */
export interface Running {
  child: ChildProcess;
  /** Resolves with the first match in its output, and rejects if it ends without one. */
  waitFor(pattern: RegExp): Promise<RegExpMatchArray>;
  ended: Promise<Outcome>;
}

/** A temporary folder in which the real executable runs, with a data folder of its own. */
export interface Sandbox {
  folder: string;
  home: string;
  start(args: string[], env?: Record<string, string>, input?: string): Running;
  run(args: string[], env?: Record<string, string>): Promise<Outcome>;
  /** Ends the commands that are still running and removes the folder. Rejects if one broke a rule of Cloudflare's. */
  close(): Promise<void>;
}

export interface SandboxOptions {
  /** False leaves out the harness that imposes Cloudflare's rules, for measurements. */
  strict?: StrictCommands | false;
}

/** Creates a sandbox. Its commands get none of the developer's keys or settings. */
export function createSandbox({ strict = strictCommands() }: SandboxOptions = {}): Sandbox {
  const harness = strict || undefined;
  const folder = mkdtempSync(join(tmpdir(), "tau-edge-test-"));
  const home = join(folder, "home");
  const started: Running[] = [];

  function start(args: string[], env: Record<string, string> = {}, input?: string): Running {
    const child = spawn(process.execPath, [...(harness?.nodeArgs ?? []), EXECUTABLE, ...args], {
      cwd: folder,
      // Without the developer's npm settings, the launcher must not go looking for a registry.
      env: {
        PATH: process.env.PATH,
        HOME: folder,
        TAU_EDGE_HOME: home,
        npm_config_offline: "true",
        ...harness?.env,
        ...env,
      },
      stdio: [input === undefined ? "ignore" : "pipe", "pipe", "pipe"],
    });
    child.stdin?.end(input);
    const running = watch(child);
    started.push(running);
    return running;
  }

  async function close(): Promise<void> {
    for (const { child } of started) child.kill();
    await Promise.all(started.map(({ ended }) => ended));
    rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
    harness?.close();
  }

  return { folder, home, start, run: (args, env) => start(args, env).ended, close };
}

/** Collects what a process prints. */
export function watch(child: ChildProcess): Running {
  const output = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"] as const) {
    child[stream]?.setEncoding("utf8").on("data", (chunk: string) => {
      output[stream] += chunk;
      child.emit("output");
    });
  }
  const ended = once(child, "close").then(([code]) => ({ code, ...output }));
  const waitFor = (pattern: RegExp): Promise<RegExpMatchArray> =>
    new Promise((resolve, reject) => {
      const look = (): void => {
        const match = (output.stdout + output.stderr).match(pattern);
        if (match) resolve(match);
      };
      child.on("output", look);
      look();
      ended.then(() => reject(new Error(`The command ended without printing ${pattern}:\n${output.stderr}`)));
    });
  return { child, waitFor, ended };
}
