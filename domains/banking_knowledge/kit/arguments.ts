// How the reference reads arguments that nothing has checked. What it accepts decides what is stored and graded.
import { Float, isFields, refusal, repr, typeName, type Value } from "../../../src/core/index.ts";

/** Python's `TypeError`, which the `call_*` tools turn into a reply. Any other error fails the call. */
export class WrongArguments extends Error {}

/** Python's truth: empty and zero are false, and the text `"false"` is true. */
export function isSet(value: Value | undefined): boolean {
  if (Array.isArray(value) || isFields(value)) return Object.keys(value).length > 0;
  return value instanceof Float ? value.value !== 0 : Boolean(value) || Number.isNaN(value);
}

export const allSet = (...values: Value[]): boolean => values.every(isSet);

export function requireArgument(name: string, value: Value): void {
  if (!isSet(value)) throw refusal`Error: ${name} is needed`;
}

export function requireAll(...values: Value[]): void {
  if (!allSet(...values)) throw missingArguments();
}

export const missingArguments = (): Error => refusal`Error: Some arguments are missing.`;

export function isOneOf<Option extends string>(value: unknown, options: readonly Option[]): value is Option {
  return options.some((option) => option === value);
}

export function requireReason<Reason extends string>(reason: Value, reasons: readonly Reason[]): Reason {
  if (!isOneOf(reason, reasons)) throw refusal`Error: The reason must be among ${reasons}`;
  return reason;
}

/** A value that must be text, because the reference calls this `method` of it. */
export function asText(value: Value, method: string): string {
  if (typeof value !== "string") throw new Error(`'${typeName(value)}' object has no attribute '${method}'`);
  return value;
}

export const isNumeric = (value: unknown): boolean =>
  typeof value === "number" || typeof value === "boolean" || value instanceof Float;

/** An amount that is compared with zero as it was sent, so that `"25"` will not do. */
export function asNumber(value: Value): number {
  if (isNumeric(value)) return Number(value);
  throw new WrongArguments(`'<=' not supported between instances of '${typeName(value)}' and 'int'`);
}

/** Each script's decimal digits are a run of ten code points, and some runs adjoin. */
function asciiDigit(digit: string): string {
  const code = digit.codePointAt(0) ?? 0;
  let zero = code;
  while (/\p{Nd}/u.test(String.fromCodePoint(zero - 1))) zero--;
  return String((code - zero) % 10);
}

const numeral = (text: string): string =>
  text
    .trim()
    .replace(/\p{Nd}/gu, asciiDigit)
    .replace(/(?<=\d)_(?=\d)/g, "");

/** Python's `float()`, or undefined where it raises: `" 25.5 "` is a number, and `"$25"` is not. */
export function toFloat(value: Value): number | undefined {
  if (typeof value !== "string") return isNumeric(value) ? Number(value) : undefined;
  const text = numeral(value).replace(/inf(inity)?$/i, "Infinity");
  return /^[+-]?((\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?|Infinity|nan)$/i.test(text) ? Number(text) : undefined;
}

/** Python's `float()` where nothing catches its errors. */
export function mustBeFloat(value: Value): number {
  const number = toFloat(value);
  if (number !== undefined) return number;
  if (typeof value === "string") throw new Error(`could not convert string to float: ${repr(value)}`);
  throw new WrongArguments(`float() argument must be a string or a real number, not '${typeName(value)}'`);
}

/** Python's `int()` of a float. */
export function truncated(value: number): number {
  if (Number.isFinite(value)) return Math.trunc(value) || 0;
  throw new Error(`cannot convert float ${Number.isNaN(value) ? "NaN" : "infinity"} to integer`);
}

/** Python's `int()`, or undefined where the value is no number: `6.5` is 6, but `"6.5"` is refused. */
export function toInteger(value: Value): number | undefined {
  if (typeof value === "string") return /^[+-]?\d+$/.test(numeral(value)) ? Number(numeral(value)) : undefined;
  return isNumeric(value) && !Number.isNaN(value) ? truncated(Number(value)) : undefined;
}

/** Python's `isdigit()` takes any script's digits, and raised, lowered and circled ones too. */
export function hasDigits(value: Value, count: number): boolean {
  const digits = [...asText(value, "isdigit")];
  return digits.length === count && digits.every((digit) => /[\p{Nd}²³¹⁰⁴-⁹₀-₉①-⑨]/u.test(digit));
}
