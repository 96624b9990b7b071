import { spawn } from "node:child_process";
import { watch } from "../../support/cli.ts";

/** Starts a server that is told to listen on port 0. The first group of `listening` is the port that it prints. */
export async function startServer(
  program: string,
  args: string[],
  listening: RegExp,
  env: Record<string, string> = {},
) {
  const running = watch(spawn(program, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] }));
  const [, port] = await running.waitFor(listening);
  return {
    ...running,
    url: `http://127.0.0.1:${port}`,
    async stop(signal: NodeJS.Signals = "SIGKILL") {
      running.child.kill(signal);
      await running.ended;
    },
  };
}
