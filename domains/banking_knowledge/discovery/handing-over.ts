import type { z } from "zod";
import { dumps, type Fields, isFields, refusal, typeName, type Value } from "../../../src/core/index.ts";
import { isSet, WrongArguments } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { digest } from "../kit/ids.ts";
import { indented, integersAsFloats } from "../kit/json.ts";
import { listAll } from "../kit/listings.ts";
import { insert, rowsWhere } from "../kit/records.ts";
import { type Definition, discoverable, text, tool } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { argumentsText, dispatch, missingFrom, named, readArguments, takes } from "./dispatch.ts";
import { manualOf } from "./manual.ts";

const parameters = { discoverable_tool_name: text("The name of the customer's tool."), arguments: argumentsText };

/** A customer's tool that works once the agent has given it. Each call is logged before the tool checks anything. */
export function handedOver<Shape extends z.ZodRawShape>(definition: Definition<Shape>): BankTool {
  const { name } = definition;
  return discoverable({
    ...definition,
    async run(args, context) {
      const { db } = context;
      if (rowsWhere(db.user_discoverable_tools, "tool_name", name).length === 0)
        throw refusal`Error: The agent has not handed you '${name}'.`;
      const id = await digest(["user_discoverable_tool_call", name, dumps(args, { sortKeys: true })]);
      insert(db.user_discoverable_tool_calls, id, {
        tool_name: name,
        arguments: args,
        called_at: TODAY,
        status: "CALLED",
      });
      return definition.run(args, context);
    },
  });
}

function customerTool(hidden: BankTool[], name: Value): BankTool {
  const found = named(hidden, name);
  if (!found) throw refusal`Error: Customers have no tool '${name}'.`;
  return found;
}

/** The names in a set of arguments. The reference also walks a list or a string. */
function namesIn(args: Value): Value[] {
  if (isFields(args)) return Object.keys(args);
  if (Array.isArray(args) || typeof args === "string") return [...args];
  throw new Error(`'${typeName(args)}' object is not iterable`);
}

function refuseUnknown(names: Value[], target: BankTool): void {
  const extra = names.find((name) => !takes(target, name));
  if (extra !== undefined) throw refusal`Error: The tool takes no ${extra}`;
}

/** The agent's tool for handing one over. The arguments that it suggests are echoed, and never enforced. */
export function givingTool(hidden: BankTool[]): BankTool {
  return tool({
    name: "give_discoverable_user_tool",
    description: "Hands the customer a tool that the knowledge base says they must run themselves.",
    kind: "generic",
    mutates: true,
    parameters,
    async run({ discoverable_tool_name: name, arguments: json }, context) {
      const { db, say } = context;
      if (typeof name !== "string") throw new Error(`attribute name must be string, not '${typeName(name)}'`);
      const target = customerTool(hidden, name);
      const args = readArguments(json);
      refuseUnknown(
        namesIn(args).filter((key) => key !== "self"),
        target,
      );
      insert(db.user_discoverable_tools, await digest(["user_discoverable_tool", name]), {
        tool_name: name,
        status: "GIVEN",
      });
      const shown = isSet(args) ? indented(args) : "(no arguments)";
      return say`Handed over ${name}: ${manualOf(target, context).description}\nWith: ${shown}\n\nThe customer runs it through call_discoverable_user_tool, as '${name}'.`;
    },
  });
}

/** The tools through which the customer reaches those that were handed over. */
export function receivingTools(hidden: BankTool[]): BankTool[] {
  const call = tool({
    name: "call_discoverable_user_tool",
    description: "Runs a tool that the agent has handed you.",
    kind: "write",
    parameters,
    async run({ discoverable_tool_name: name, arguments: json }, context) {
      const target = customerTool(hidden, name);
      const sent = integersAsFloats(readArguments(json));
      const names = namesIn(sent);
      const args: Fields = isFields(sent) ? sent : {};
      const [missing] = missingFrom(args, target);
      if (missing) throw refusal`Error: ${missing} is needed`;
      refuseUnknown(names, target);
      return dispatch(target, args, context).catch((error) => {
        throw error instanceof WrongArguments
          ? refusal`Error: The arguments do not fit '${name}': ${error.message}`
          : error;
      });
    },
  });

  const list = tool({
    name: "list_discoverable_user_tools",
    description: "Lists the tools that the agent has handed you.",
    kind: "read",
    parameters: {},
    run: (_args, context) => context.say`Handed to you so far:\n${listAll(context, "user_discoverable_tools")}`,
  });

  return [call, list];
}
