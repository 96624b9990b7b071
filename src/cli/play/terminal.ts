import { createInterface } from "node:readline";
import type { ToolDocument } from "../../api/domains.ts";
import type { EpisodeMessage } from "../../api/episodes.ts";
import type { Episode, StepRequest } from "../../client/index.ts";
import { argumentsOf, fieldsOf, fits } from "../../client/tool-fields.ts";
import { STOP } from "../../core/conversation.ts";
import { isSuccess } from "../../core/grading/reward.ts";
import { tryParseArguments } from "../../core/messages.ts";
import { suggestion } from "../../core/suggest.ts";
import { note } from "../output/log.ts";
import { indent, isInteractive, print, printable, style } from "../output/text.ts";
import { renderChecks } from "../output/trial.ts";

/** What can be typed. */
const HELP = `Type a message, or:
  /TOOL            call a tool, and be asked for each argument
  /TOOL {"a": 1}   call it with these arguments
  /tools /policy   read your tools, or the agent's policy
  /brief           read your scenario or ticket again
  /undo            take back your last turn
  /done            end the conversation and have it graded
  /quit            leave without a reward`;

const SPEAKERS = { assistant: style.cyan("Agent"), user: style.yellow("Customer") };

/** Messages with their tool results whole, since the player has to act on them. */
export function renderMessages(messages: EpisodeMessage[]): string {
  const rendered = messages.map((message) => {
    const text = printable(message.content ?? "");
    if (message.role === "tool") return indent(message.error ? style.red(`← ${text}`) : `← ${text}`);
    const calls = message.tool_calls?.map((call) => printable(`→ ${call.name}(${call.arguments})`)) ?? [];
    return `${style.bold(SPEAKERS[message.role])}\n${indent([text, ...calls].filter(Boolean).join("\n"))}`;
  });
  return `\n${rendered.join("\n")}\n`;
}

/** Each tool's parameters and the first line of its description. */
function renderTools(tools: ToolDocument[]): string {
  const entries = tools.map((tool) => {
    const fields = fieldsOf(tool).map(({ name, required }) => (required ? name : `[${name}]`));
    const summary = tool.function.description.split("\n")[0] ?? "";
    return printable(`${[`/${tool.function.name}`, ...fields].join(" ")}\n${indent(summary)}`);
  });
  return entries.join("\n") || "You have no tools.";
}

/** The customer's scenario or the solo agent's ticket. Empty for an agent with a customer. */
function renderBrief({ scenario, ticket }: Episode): string {
  const text = scenario ?? ticket;
  return text ? `${style.bold(scenario ? "Your scenario" : "Your ticket")}\n${indent(printable(text))}` : "";
}

/** What is shown before the first turn. */
export function renderOpening(episode: Episode): string {
  const title = printable(`You are the ${episode.role === "user" ? "customer" : "agent"} in ${episode.domain}.`);
  return [style.bold(title), HELP, renderBrief(episode), renderMessages(episode.messages)].filter(Boolean).join("\n");
}

/** The reward, and each check behind it. */
export function renderOutcome({ task_id, reward_info, termination_reason, detail }: Episode): string {
  if (!reward_info) return "";
  const verdict = `Task ${task_id}: ${isSuccess(reward_info.reward) ? "passed" : "failed"}, reward ${reward_info.reward}`;
  const ending = `Ending: ${termination_reason}${detail ? `. ${detail}` : ""}`;
  return `${style.bold(printable(verdict))}\n${printable(ending)}\n${renderChecks(reward_info)}`.trimEnd();
}

/** The next line, trimmed. Undefined once the input has ended. */
export type Ask = (prompt: string) => Promise<string | undefined>;

type Intent = StepRequest | "undo" | "quit";

const COMMANDS = ["help", "tools", "policy", "brief", "undo", "done", "quit"];

/** Standard input by the line. Lines that arrive while the other side is answering wait their turn. */
export function openInput(): { ask: Ask; close(): void } {
  const reader = createInterface({ input: process.stdin, output: isInteractive() ? process.stdout : undefined });
  const lines = reader[Symbol.asyncIterator]();
  let isOpen = true;
  reader.on("close", () => {
    isOpen = false;
  });
  reader.on("SIGINT", () => process.kill(process.pid, "SIGINT"));
  async function ask(prompt: string): Promise<string | undefined> {
    reader.setPrompt(printable(prompt));
    if (isOpen) reader.prompt();
    return (await lines.next()).value?.trim();
  }
  return { ask, close: () => reader.close() };
}

async function askArguments(tool: ToolDocument, ask: Ask): Promise<string | undefined> {
  const fields = fieldsOf(tool);
  const typed: Record<string, string> = {};
  for (const field of fields) {
    const hint = [field.choices.join(" | ") || field.type, ...(field.required ? [] : ["optional"])].join(", ");
    while (!Object.hasOwn(typed, field.name)) {
      const text = await ask(`  ${field.name} (${hint}): `);
      if (text === undefined) return undefined;
      if (fits(field, text)) typed[field.name] = text;
      else note(`Write ${field.name} as JSON, such as 2, true or ["a", "b"].`);
    }
  }
  return argumentsOf(fields, typed);
}

/** Undefined for a command that takes no turn. */
async function command(episode: Episode, name: string, rest: string, ask: Ask): Promise<Intent | undefined> {
  const tool = episode.tools.find((known) => known.function.name === name);
  if (tool && rest && !tryParseArguments(rest)) note(`Follow /${name} with a JSON object, or with nothing.`);
  else if (tool) {
    const text = rest || (await askArguments(tool, ask));
    return text === undefined ? "quit" : { tool_calls: [{ name, arguments: text }] };
  } else if (name === "done") return { content: STOP };
  else if (name === "quit" || (name === "undo" && episode.step > 0)) return name;
  else if (name === "undo") note("There is no turn to take back.");
  else if (name === "help") print(HELP);
  else if (name === "tools") print(renderTools(episode.tools));
  else if (name === "policy") print(printable(episode.policy));
  else if (name === "brief") print(renderBrief(episode) || "The agent has only the policy: /policy.");
  else {
    const names = [...COMMANDS, ...episode.tools.map((known) => known.function.name)];
    note(`There is no command or tool /${name}. ${suggestion(name, names)}`);
  }
  return undefined;
}

/** Reads lines until one is a turn. A slip of the hand is pointed out, and does not reach the episode. */
export async function readIntent(episode: Episode, ask: Ask): Promise<Intent> {
  for (;;) {
    const line = await ask("> ");
    if (line === undefined) return "quit";
    const [, name, rest = ""] = /^\/(\S+)\s*(.*)$/.exec(line) ?? [];
    if (name) {
      const intent = await command(episode, name, rest, ask);
      if (intent) return intent;
    } else if (line && episode.ticket !== undefined) note("Nobody reads messages in solo mode. Call a tool, or /done.");
    else if (line) return { content: line };
  }
}
