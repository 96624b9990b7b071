import { type Command, InvalidArgumentError } from "commander";
import { LIMITS } from "../../api/limits.ts";
import { integer, type JsonFlag, jsonOption } from "../flags.ts";
import { agentAccessOptions } from "./agent.ts";

/** The flags of `resume` and `runs retry`. All but these are fields of the request. */
export interface ResumeFlags extends JsonFlag {
  saveTo?: string;
  agent?: string;
}

const RUN_ARGUMENT = "a run's id, or latest";
const actions = () => import("../actions/controls.ts");

function amount(example: string): (text: string) => number {
  return (text) => {
    const digits = text.trim().replace(/^\$/, "");
    if (/^(\d+\.?\d*|\.\d+)(e-?\d+)?$/i.test(digits)) return Number(digits);
    throw new InvalidArgumentError(`Give a number, such as ${example}.`);
  };
}

/** Adds the flags that say how a run is carried out, which `run` and `resume` share. */
export function controlOptions(command: Command): Command {
  return command
    .optionsGroup("Limits and logs:")
    .option("--max-cost <dollars>", "pause the run once it has spent this much", amount("25 or 0.5"))
    .option("--provider-limit <caps>", 'calls at once for each provider, such as "openai=40,gemini=20"')
    .option("--max-retries <n>", "retries of a failed model call (default: 10)", integer(0, LIMITS.retries))
    .option("--retry-delay <seconds>", "the wait before the first retry, which then doubles (default: 1)", amount("2"))
    .option("--verbose-logs", "keep model requests and replies, without secrets")
    .option("--llm-log-mode <mode>", "all, or each role's latest in a trial (default: latest)");
}

function goOnCommand(parent: Command, name: "resume" | "retry", description: string): void {
  const command = parent
    .command(name)
    .description(description)
    .argument("[run]", RUN_ARGUMENT, "latest")
    .option("--agent-llm-args <json>", 'a new key for the agent, such as {"api_key": "…"}')
    .option("--user-llm-args <json>", "a new key for the user")
    .option("--judge-llm-args <json>", "a new key for the judge")
    .option("--communicate-judge <json>", 'a new key for the semantic scorer, in "model_args"')
    .option("--max-concurrency <n>", "conversations at once", integer(1))
    .option("--save-to <path>", "write <path>/results.json in the reference's format")
    .addOption(jsonOption())
    .action(async (run: string, flags: ResumeFlags) => (await actions()).goOn(name, run, flags));
  // Declared so that the service can say that they are frozen.
  for (const role of ["agent", "user", "judge"])
    command.addOption(command.createOption(`--${role}-llm <model>`).hideHelp());
  command.addOption(command.createOption("--like-reference").hideHelp());
  controlOptions(agentAccessOptions(command));
}

/** Declares `resume`. */
export function resumeCommand(program: Command): void {
  goOnCommand(program, "resume", "go on with a paused or interrupted run, and with its errored trials");
}

/** Declares the subcommands of `runs` that stop a run or go on with it. */
export function controlCommands(runs: Command): void {
  runs
    .command("pause")
    .description("stop a run until it is resumed")
    .argument("<run>", RUN_ARGUMENT)
    .addOption(jsonOption())
    .action(async (run: string, flags: JsonFlag) => (await actions()).pauseRun(run, flags));
  resumeCommand(runs);
  goOnCommand(runs, "retry", "go on with only the errored trials, each from the call that failed");
  runs
    .command("calls")
    .description("print the model requests and replies that --verbose-logs kept, one a line")
    .argument("<run>", RUN_ARGUMENT)
    .argument("<trial>", "the trial's number in the run", integer(0))
    .action(async (run: string, index: number) => (await actions()).printCalls(run, index));
}
