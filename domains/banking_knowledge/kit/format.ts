import { fixed, str, typeName, type Value } from "../../../src/core/index.ts";
import { isNumeric, WrongArguments } from "./arguments.ts";

/** An amount to two places. One that was sent as text fails here, which may be after it was stored. */
export function cents(amount: Value): string {
  if (isNumeric(amount)) return fixed(Number(amount), 2);
  if (typeof amount === "string") throw new Error("Unknown format code 'f' for object of type 'str'");
  throw new WrongArguments(`unsupported format string passed to ${typeName(amount)}.__format__`);
}

export const dollars = (amount: Value): string => `$${cents(amount)}`;

/** `fraud_suspected` as `Fraud Suspected`. */
export const titled = (code: string): string =>
  code.replaceAll("_", " ").replace(/\b[a-z]/g, (letter) => letter.toUpperCase());

/** A line of `label: value` for each field. */
export function labelled(fields: Record<string, Value>): string {
  return Object.entries(fields)
    .map(([label, value]) => `${label}: ${str(value)}`)
    .join("\n");
}
