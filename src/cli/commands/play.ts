import { type Command, Option } from "commander";
import { integer, releaseOption } from "../flags.ts";
import { domainOptions } from "./domain-options.ts";

/** The flags of `play`. The rest are fields of `POST /v1/episodes`. */
export interface PlayFlags {
  domain?: string;
}

const EXAMPLES = `
Examples:
  tau-edge play -d retail --task-id 3
  tau-edge play -d hotel --role user --agent-llm builtin/reference`;

/** Declares `play`. */
export function playCommand(program: Command): void {
  const command = program
    .command("play")
    .description("be the agent or the customer in one conversation, and get its reward")
    .option("-d, --domain <name>", "the domain (default: choose from a menu)")
    .addOption(releaseOption())
    .addOption(new Option("--role <role>", "whom you play (default: agent)").choices(["agent", "user"]))
    .option("--task-id <id>", "the task (default: one drawn from the split)")
    .option("--task-split-name <name>", "the split to draw from, such as train or test (default: base)")
    .option("--seed <n>", "draw the same task each time", integer())
    .option("--language <code>", "the conversation's language: a code such as es, or a file")
    .option("--solo", "work from a ticket, with no customer")
    .option("--user-llm <model>", "the customer's model, or builtin/scripted (default: gpt-4.1-2025-04-14)")
    .option("--user-llm-args <json>", "its arguments")
    .option("--agent-llm <model>", "with --role user, the agent's model (default: gpt-4.1-2025-04-14)")
    .option("--agent-llm-args <json>", "its arguments")
    .option("--judge-llm <model>", "the judge's model, or none (default: as for run)")
    .option("--judge-llm-args <json>", "its arguments")
    .option("--like-reference", "send models the reference's requests")
    .option("--retrieval-config <name>", "how the agent reaches a domain's documents, such as bm25")
    .option("--max-steps <n>", "end the conversation after this many steps (default: 200)", integer(1))
    .addHelpText("after", EXAMPLES)
    .action(async (flags: PlayFlags) => (await import("../actions/play.ts")).play(flags));
  domainOptions(command);
}
