import { type Command, Option } from "commander";
import { integer, type JsonFlag, jsonOption } from "../flags.ts";
import { agentAccessOptions } from "./agent.ts";

/** The flags that name a conversation. */
export interface TrialFlags extends JsonFlag {
  task?: string;
  trial?: number;
}

/** The flags that choose a reviewer, on `review` and on `run`. */
export interface ReviewFlags extends JsonFlag {
  reviewModel?: string;
  reviewModelArgs?: string;
  reviewMode?: "full" | "user";
}

/** The flags of `fork`. */
export interface ForkFlags extends TrialFlags {
  task: string;
  turn: number;
  agent?: string;
}

const RUN = ["[run]", "a run's id", "latest"] as const;

/** Adds the flags of {@link ReviewFlags}. */
export function withReviewFlags(command: Command): Command {
  return command
    .option("--review-model <model>", "the reviewer (default: claude-opus-4-5)")
    .option("--review-model-args <json>", "its arguments, with api_base and api_key")
    .addOption(
      new Option("--review-mode <mode>", "user judges only the simulator (default: full)").choices(["full", "user"]),
    );
}

/** Declares `explain`, `review` and `fork`. */
export function explainCommands(program: Command): void {
  program
    .command("explain")
    .description("say why a run's trials failed, without a model")
    .argument(...RUN)
    .option("--task <id>", "explain this task's failed trials in full")
    .option("--trial <n>", "only this trial, counted from 0", integer(0))
    .addOption(jsonOption())
    .action(async (name: string, flags: TrialFlags) => (await import("../actions/explain.ts")).explain(name, flags));

  withReviewFlags(
    program
      .command("review")
      .description("have a model sort a run's failures by kind")
      .argument(...RUN),
  )
    .addOption(jsonOption())
    .action(async (name: string, flags: ReviewFlags) => (await import("../actions/review.ts")).review(name, flags));

  agentAccessOptions(program.command("fork"))
    .description("play a conversation on from one of its turns, with another model or prompt")
    .argument(...RUN)
    .requiredOption("--task <id>", "the conversation's task")
    .option("--trial <n>", "its trial, counted from 0 (default: the first that failed)", integer(0))
    .requiredOption("--turn <n>", "the first turn to play anew, as view and explain number it", integer(0))
    .option("--num-trials <n>", "how many times (default: 1)", integer(1))
    .option("--agent-llm <model>", "another model for the agent")
    .option("--agent-llm-args <json>", "its arguments; a key given with the first run must be given again")
    .option("--agent-prompt <file>", "other instructions for the agent")
    .option("--agent-protocol <name>", "what --agent-url speaks: http or a2a")
    .option("--user-llm <model>", "another model for the user")
    .option("--user-llm-args <json>", "its arguments")
    .option("--judge-llm <model>", "another judge, or none")
    .option("--judge-llm-args <json>", "its arguments")
    .option("--like-reference", "send models the reference's requests, even if the run did not")
    .option("--seed <n>", "another seed", integer())
    .addOption(jsonOption())
    .action(async (name: string, flags: ForkFlags) => (await import("../actions/fork.ts")).fork(name, flags));
}
