import { constants } from "node:os";
import { CommanderError } from "commander";
import { ApiError } from "../client/errors.ts";
import { EncodingError } from "../core/bytes.ts";
import { FileError } from "../results/errors.ts";
import { loadDotenv } from "./dotenv.ts";
import { CliError, EXIT, errorCode } from "./errors.ts";
import { note, warn } from "./output/log.ts";
import { createProgram } from "./program.ts";

/** Runs a command line and sets the process's exit code. */
export async function main(args: string[]): Promise<void> {
  // Exiting, unlike dying of the signal, runs the "exit" listeners that end child processes and free the lock.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => process.exit(128 + constants.signals[signal]));
  }
  // A reader that has seen enough, as `head` has, is no reason to abandon a run.
  for (const stream of [process.stdout, process.stderr]) {
    stream.on("error", (error) => {
      if (errorCode(error) !== "EPIPE") throw error;
    });
  }
  try {
    for (const warning of loadDotenv(".env", process.env)) warn(warning);
    // The command is the first word, or the second after `help`.
    const program = await createProgram(args.slice(0, ["help", "--"].includes(args[0] ?? "") ? 2 : 1));
    await program.parseAsync(args.length > 0 ? args : ["--help"], { from: "user" });
  } catch (error) {
    process.exitCode = report(error);
  }
}

function report(error: unknown): number {
  // Commander has printed its own message, or the help.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
  if (error instanceof CliError) {
    note(`error: ${error.message}`);
    return error.exitCode;
  }
  if (error instanceof EncodingError || error instanceof FileError) {
    note(`error: ${error.message}`);
    return EXIT.usage;
  }
  if (error instanceof ApiError) {
    note(`error: ${error.message}`);
    if (error.status === 401) note("Set TAU_EDGE_API_KEY to a key of that service.");
    return [400, 404, 409, 422].includes(error.status) ? EXIT.usage : EXIT.failed;
  }
  const isSystemError = error instanceof Error && "syscall" in error;
  note(`error: ${isSystemError ? error.message : error instanceof Error ? error.stack : error}`);
  return EXIT.failed;
}
