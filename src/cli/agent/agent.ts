import { resolve } from "node:path";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";
import type { Command } from "commander";
import type { Agent, AgentTurn } from "../../client/index.ts";
import { subcommand } from "../command.ts";
import { CliError, EXIT } from "../errors.ts";
import { withClient } from "../host/connect.ts";
import { note } from "../output/log.ts";
import { print } from "../output/text.ts";

async function load(file: string): Promise<Agent> {
  const module = await import(pathToFileURL(resolve(file)).href).catch((error) => {
    throw new CliError(`${file} cannot be loaded. ${error instanceof Error ? error.stack : error}`, EXIT.usage);
  });
  if (typeof module.default === "function") return module.default;
  const example = 'export default async (turn) => ({ content: "Hello" })';
  throw new CliError(`${file} has no default export that is a function. Write one such as: ${example}`, EXIT.usage);
}

function turnIn(line: string): AgentTurn {
  try {
    const turn: AgentTurn = JSON.parse(line);
    if (typeof turn.id === "string") return turn;
  } catch {}
  throw new CliError('Each line must be a turn: a JSON object with an "id".', EXIT.usage);
}

/** Makes a module speak JSON lines. */
async function serveJsonLines(file: string): Promise<void> {
  const write = process.stdout.write.bind(process.stdout);
  const say = (line: object): boolean => write(`${JSON.stringify(line)}\n`);
  // Whatever the module prints must not be taken for an answer.
  process.stdout.write = process.stderr.write.bind(process.stderr);
  const agent = await load(file);
  const attempts = new Map<string, AbortController>();
  let hasTraced = false;

  async function answer(turn: AgentTurn): Promise<void> {
    const { id } = turn;
    const attempt = new AbortController();
    attempts.get(id)?.abort();
    attempts.set(id, attempt);
    try {
      const given = await agent(turn, { signal: attempt.signal });
      if (!attempt.signal.aborted) say({ ...(typeof given === "string" ? { content: given } : given), id });
    } catch (error) {
      if (attempt.signal.aborted) return;
      if (!hasTraced && error instanceof Error) note(error.stack ?? "");
      hasTraced = true;
      say({ id, error: String(error) });
    } finally {
      if (attempts.get(id) === attempt) attempts.delete(id);
    }
  }

  say({ ready: true });
  for await (const line of createInterface({ input: process.stdin })) if (line.trim()) void answer(turnIn(line));
  // Nobody is left to read an answer, and the module may hold sockets or timers that would keep it alive.
  process.exit();
}

export function agentCommand(agent: Command): void {
  subcommand(agent, "secret", "print the secret with which requests to --agent-url are signed").action(async () =>
    print(await withClient((client) => client.agents.secret())),
  );
  agent.command("lines <module>", { hidden: true }).action(serveJsonLines);
}
