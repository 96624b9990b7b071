import { z } from "zod";
import { definitionOf, find, Refusal, type Value } from "../../../src/core/index.ts";
import type { BankContext, BankTool } from "../state.ts";

/** Arguments as they were sent. The benchmark checks no types, so each may be any JSON value. */
export type Sent<Shape> = Record<keyof Shape, Value>;

export interface Definition<Shape> extends Pick<BankTool, "name" | "description" | "kind" | "mutates" | "ungraded"> {
  parameters: Shape;
  /** A reply is text, or its lines. A line that is `false` is left out. */
  run(args: Sent<Shape>, context: BankContext): Reply | Promise<Reply>;
}

export type Reply = string | (string | false)[];

function defaultOf(schema: z.core.$ZodType): Value {
  const def = definitionOf(schema);
  return def.type === "default" ? (def.defaultValue as Value) : null;
}

/** A tool that models are shown. In this domain a refusal is an ordinary reply, and does not count as an error. */
export function tool<Shape extends z.ZodRawShape>({ run, ...definition }: Definition<Shape>): BankTool {
  return {
    ...definition,
    async run(_args, context) {
      const args = Object.entries(definition.parameters).map(([name, schema]) => {
        const sent = find(context.sent, name);
        return [name, sent === undefined ? defaultOf(schema) : sent];
      });
      try {
        const reply = await run(Object.fromEntries(args), context);
        return typeof reply === "string" ? reply : reply.filter((line) => line !== false).join("\n");
      } catch (error) {
        if (error instanceof Refusal) return error.wordedBy(context.say);
        throw error;
      }
    },
  };
}

/** A tool that only the knowledge base mentions. As in the reference, it also runs when called by its own name. */
export function discoverable<Shape extends z.ZodRawShape>(definition: Definition<Shape>): BankTool {
  return { ...tool(definition), hidden: true };
}

export const text = (about: string): z.ZodString => z.string().describe(about);
export const number = (about: string): z.ZodNumber => z.number().describe(about);
export const flag = (about: string): z.ZodBoolean => z.boolean().describe(about);

/** Text with set values. The tool itself refuses any other, in its own turn and words. */
export const choice = (about: string, options: readonly string[]): z.ZodString =>
  text(`${about} One of: ${options.join(", ")}.`);

export const userId: z.ZodString = text("The customer's id.");
export const accountId: z.ZodString = text("The bank account's id.");
export const creditCardId: z.ZodString = text("The credit card account's id.");
export const debitCardId: z.ZodString = text("The debit card's id.");
export const transactionId: z.ZodString = text("The transaction's id.");
export const shippingAddress: z.ZodString = text("Where the card is to be sent.");
export const lastFourDigits: z.ZodString = text("The four digits that end the card's number.");
