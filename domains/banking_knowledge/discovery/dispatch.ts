import { z } from "zod";
import { type Fields, isRequired, refusal, typeName, type Value } from "../../../src/core/index.ts";
import { BadJson, readJson } from "../kit/json.ts";
import { requireKey } from "../kit/records.ts";
import type { BankContext, BankTool } from "../state.ts";

export const argumentsText: z.ZodDefault<z.ZodString> = z
  .string()
  .default("{}")
  .describe("Its arguments, as JSON text.");

/** Models often send an object here. That fails the call, as it does in the reference. */
export function readArguments(text: Value): Value {
  if (typeof text !== "string")
    throw new Error(`the JSON object must be str, bytes or bytearray, not ${typeName(text)}`);
  try {
    return readJson(text);
  } catch (error) {
    throw error instanceof BadJson ? refusal`Error: The arguments are not JSON: ${error.message}` : error;
  }
}

export function named(tools: BankTool[], name: Value): BankTool | undefined {
  requireKey(name);
  return tools.find((tool) => tool.name === name);
}

export function missingFrom(args: Fields, tool: BankTool): string[] {
  return Object.entries(tool.parameters).flatMap(([name, schema]) =>
    isRequired(schema) && !Object.hasOwn(args, name) ? name : [],
  );
}

export const takes = (tool: BankTool, name: Value): boolean =>
  typeof name === "string" && Object.hasOwn(tool.parameters, name);

export const dispatch = async (tool: BankTool, sent: Fields, context: BankContext): Promise<string> =>
  String(await tool.run(sent, { ...context, sent }));
