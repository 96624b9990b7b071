import { type Fields, isFields, refusal, type Task, typeName, type Value } from "../../../src/core/index.ts";
import { WrongArguments } from "../kit/arguments.ts";
import { digest } from "../kit/ids.ts";
import { integersAsFloats } from "../kit/json.ts";
import { listAll } from "../kit/listings.ts";
import { insert } from "../kit/records.ts";
import { text, tool } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { argumentsText, dispatch, missingFrom, named, readArguments, takes } from "./dispatch.ts";
import { manualOf, parameterLines } from "./manual.ts";

const CALL = "call_discoverable_agent_tool";
const toolName = text("The tool's name, as the knowledge base gives it.");
const unlocked = (name: string): string => `unlocked:${name}`;

/** A write is always logged, and so graded. A read is only if the task requires it, so that extra reads cost nothing. */
function isLogged({ kind, name }: BankTool, task: Task | null): boolean {
  const actions = task?.evaluation_criteria?.actions ?? [];
  return (
    kind === "write" || actions.some((action) => action.name === CALL && action.arguments.agent_tool_name === name)
  );
}

/** The complaints are Python's, word for word: the reference compares this reply when it regrades a run. */
function fitted(args: Value, target: BankTool): Fields {
  const callee = `KnowledgeTools.${target.name}()`;
  if (!isFields(args)) {
    throw new WrongArguments(
      `tau2.domains.banking_knowledge.tools.${callee} argument after ** must be a mapping, not ${typeName(args)}`,
    );
  }
  const extra = Object.keys(args).find((name) => !takes(target, name));
  if (extra !== undefined) throw new WrongArguments(`${callee} got an unexpected keyword argument '${extra}'`);
  const missing = missingFrom(args, target).map((name) => `'${name}'`);
  if (missing.length === 0) return args;
  const noun = missing.length > 1 ? "arguments" : "argument";
  throw new WrongArguments(
    `${callee} missing ${missing.length} required positional ${noun}: ${new Intl.ListFormat("en-US").format(missing)}`,
  );
}

/** The tools through which the agent reaches its hidden ones. */
export function unlockingTools(hidden: BankTool[]): BankTool[] {
  function agentTool(name: Value): BankTool {
    const found = named(hidden, name);
    if (!found) throw refusal`Error: The agent has no tool '${name}' to discover.`;
    return found;
  }

  const unlock = tool({
    name: "unlock_discoverable_agent_tool",
    description: "Unlocks a tool that the knowledge base names, and shows how to call it.",
    kind: "generic",
    mutates: true,
    parameters: { agent_tool_name: toolName },
    run({ agent_tool_name }, context) {
      const { memory, say } = context;
      const target = agentTool(agent_tool_name);
      const manual = manualOf(target, context);
      memory[unlocked(target.name)] = true;
      const usage = say`${target.name}: ${manual.description}\nIt takes:\n${parameterLines(manual)}`;
      return say`Unlocked ${target.name}: ${manual.description}\n\n${usage}\n\nRun it through call_discoverable_agent_tool, as '${target.name}'.`;
    },
  });

  const call = tool({
    name: CALL,
    description: "Runs a tool that has been unlocked.",
    kind: "write",
    parameters: { agent_tool_name: toolName, arguments: argumentsText },
    async run({ agent_tool_name, arguments: json }, context) {
      const { db, memory, say, setting } = context;
      const target = agentTool(agent_tool_name);
      if (!memory[unlocked(target.name)]) throw refusal`Error: '${target.name}' is locked. Unlock it first.`;
      try {
        const reply = await dispatch(target, fitted(integersAsFloats(readArguments(json)), target), context);
        if (isLogged(target, setting.task)) {
          const id = await digest(["agent_discoverable_tool", target.name]);
          insert(db.agent_discoverable_tools, id, { tool_name: target.name, status: "CALLED" });
        }
        return reply;
      } catch (error) {
        if (error instanceof WrongArguments) return say`Error: The arguments do not fit: ${error.message}`;
        throw error;
      }
    },
  });

  const list = tool({
    name: "list_discoverable_agent_tools",
    description: "Lists the discovered tools that have been called.",
    kind: "read",
    parameters: {},
    run: (_args, context) => context.say`Called so far:\n${listAll(context, "agent_discoverable_tools")}`,
  });

  return [unlock, call, list];
}
