import { Bash, type BashOptions } from "just-bash/browser";
import { Budget, MAX_TEXT_LENGTH } from "./budget.ts";
import { gnuCommands } from "./commands.ts";
import { type Edits, FOLDER, Folder } from "./file-system.ts";

export interface ShellJob {
  command: string;
  /** By name. */
  files: ReadonlyMap<string, Uint8Array>;
  /** What earlier commands changed. Null if the folder is read-only. */
  edits: Edits | null;
  seconds: number;
}

export interface ShellResult {
  /** Null if the command was stopped for taking too long. */
  output: { exitCode: number; stdout: string; stderr: string } | null;
  edits: Edits | null;
}

const MEGABYTE = 2 ** 20;

/** Far below the defaults, since many simulations share an isolate's thread and its 128 MB. */
const LIMITS: BashOptions["executionLimits"] = {
  maxSourceBytes: MEGABYTE,
  maxCommandCount: 20_000,
  maxLoopIterations: 20_000,
  maxAwkIterations: 100_000,
  maxSedIterations: 100_000,
  maxBraceExpansionResults: 10_000,
  maxArrayElements: 100_000,
  maxStringLength: MAX_TEXT_LENGTH,
  maxHeredocSize: MEGABYTE,
  maxOutputSize: 8 * MEGABYTE,
  maxLiveBytes: 16 * MEGABYTE,
  maxArchiveBytes: 4 * MEGABYTE,
};
const RAN_TOO_LONG = /too many (iterations|commands)|maximum iterations|execution deadline|work limit/i;

/** Runs a command line in a fresh shell that has no network and no files but those given. */
export async function runShell({ command, files, edits, seconds }: ShellJob): Promise<ShellResult> {
  const budget = new Budget(seconds);
  const folder = await Folder.open(files, edits ?? {}, budget);
  const bash = new Bash({
    fs: folder,
    cwd: FOLDER,
    defenseInDepth: false,
    executionLimits: LIMITS,
    customCommands: gnuCommands(budget),
    sleep: async (ms) => budget.sleep(ms),
  });
  folder.seal(edits !== null);
  const { exitCode, stdout, stderr } = await bash
    .exec(command, { signal: budget.signal, rawScript: true })
    .catch((error: Error) => ({ exitCode: 1, stdout: "", stderr: `bash: ${error.message}\n` }));
  const stopped = budget.signal.aborted || (exitCode !== 0 && RAN_TOO_LONG.test(stderr));
  return { output: stopped ? null : { exitCode, stdout, stderr }, edits: edits && (await folder.edits()) };
}
