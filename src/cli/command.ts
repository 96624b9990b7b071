import type { Command } from "commander";
import type { Client } from "../client/index.ts";
import { jsonOption } from "./flags/parsers.ts";
import { withClient } from "./host/connect.ts";
import { printJson } from "./output/text.ts";

/** Adds a subcommand. `usage` is its name with any arguments, and the one called `list` is the default. */
export function subcommand(parent: Command, usage: string, description: string): Command {
  return parent.command(usage, { isDefault: usage === "list" }).description(description);
}

/** Adds a subcommand that has a result, and so takes `--json`. */
export function jsonCommand(parent: Command, usage: string, description: string): Command {
  return subcommand(parent, usage, description).addOption(jsonOption());
}

/** The action of a command that asks the service for a result. With `--json` that is printed, and otherwise shown. */
export function query<Args extends unknown[], Result>(
  ask: (client: Client, ...args: Args) => Promise<Result>,
  show: (result: Result) => void,
): (this: Command, ...args: Args) => Promise<void> {
  return async function (...args) {
    const result = await withClient((client) => ask(client, ...args));
    if (this.opts().json) printJson(result);
    else show(result);
  };
}
