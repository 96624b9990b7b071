import { z } from "zod";
import { inOrder, peeker } from "./layer.ts";
import { type Fields, Float, find, float, isFields, type Value } from "./value.ts";

type Schema = z.core.$ZodType;

/** The kinds of schema that state, parameters and replies are walked through. Any other is a leaf. */
export type Definition = z.core.$ZodTypes["_zod"]["def"];

export function definitionOf(schema: Schema): Definition {
  return schema._zod.def as Definition;
}

export function isInteger(schema: Schema): boolean {
  return (schema as z.ZodNumber).isInt;
}

/** A value that does not fit its schema. */
export class ShapeError extends Error {
  readonly path: string[];
  readonly problem: string;

  constructor(path: string[], problem: string) {
    super(path.length ? `${path.join(".")}: ${problem}` : problem);
    this.path = path;
    this.problem = problem;
  }
}

const INTEGER_TEXT = /^[+-]?\d+(\.0+)?$/;
const FLOAT_TEXT = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

/** The number that pydantic reads from a value. What it would refuse is returned unchanged. */
function asNumber(value: unknown, integer: boolean): unknown {
  if (typeof value === "string") {
    const digits = value.trim().replace(/(?<=\d)_(?=\d)/g, "");
    return (integer ? INTEGER_TEXT : FLOAT_TEXT).test(digits) ? asNumber(Number(digits), integer) : value;
  }
  const number = value instanceof Float || typeof value === "boolean" ? Number(value) : value;
  // An integer has no negative zero.
  return integer && number === 0 ? 0 : number;
}

/** The boolean that pydantic reads from a value. What it would refuse is returned unchanged. */
function asBoolean(value: unknown): unknown {
  const word = typeof value === "number" || value instanceof Float ? String(Number(value)) : value;
  if (typeof word !== "string") return value;
  if (/^(1|t|true|y|yes|on)$/i.test(word)) return true;
  return /^(0|f|false|n|no|off)$/i.test(word) ? false : value;
}

/** One place where a value does not fit its schema. */
export interface Mismatch {
  path: string[];
  problem: string;
  /** Undefined for a field that the object may not have. */
  expected?: Schema;
  /** Undefined for a missing field. */
  value: unknown;
}

type Report = (mismatch: Mismatch) => null;

/** Like `build`, but each mismatch goes to `report`. If that returns, the walk goes on with null in that place. */
export function conform(schema: Schema, value: unknown, path: string[], report: Report): Value {
  const def = definitionOf(schema);
  switch (def.type) {
    case "optional":
    case "nullable":
      return value === undefined || value === null ? null : conform(def.innerType, value, path, report);
    case "default":
      return conform(def.innerType, value === undefined ? def.defaultValue : value, path, report);
    case "unknown":
    case "custom":
      return (value ?? null) as Value;
    case "array":
      if (!Array.isArray(value)) return report({ path, problem: "expected a list", expected: schema, value });
      return value.map((item, index) => conform(def.element, item, [...path, String(index)], report));
    case "record":
      if (!isFields(value)) return report({ path, problem: "expected an object", expected: schema, value });
      return inOrder(
        Object.entries(value).map(([key, item]) => [key, conform(def.valueType, item, [...path, key], report)]),
      );
    case "object": {
      if (!isFields(value)) return report({ path, problem: "expected an object", expected: schema, value });
      const strict = def.catchall && definitionOf(def.catchall).type === "never";
      for (const key of strict ? Object.keys(value) : []) {
        if (!Object.hasOwn(def.shape, key))
          report({ path: [...path, key], problem: "unknown field", value: value[key] });
      }
      const fields = Object.entries(def.shape);
      return Object.fromEntries(
        fields.map(([key, field]) => [key, conform(field, find(value, key), [...path, key], report)]),
      );
    }
    case "union":
      return conform(optionFor(def.options, value) ?? z.never(), value, path, report);
    default: {
      const result = z.safeParse(schema, coerced(schema, value));
      if (result.success) return result.data as Value;
      return report({ path, problem: result.error.issues[0]?.message ?? "invalid value", expected: schema, value });
    }
  }
}

function coerced(schema: Schema, value: unknown): unknown {
  const { type } = definitionOf(schema);
  const read = type === "number" ? asNumber(value, isInteger(schema)) : type === "boolean" ? asBoolean(value) : value;
  return read instanceof Float ? read.value : read;
}

/**
 * Builds a record the way the reference builds a model: numbers are read from text, unknown keys are dropped,
 * absent optional fields become null, and fields come in the schema's order. Throws a `ShapeError`
 * for the first field that does not fit.
 */
export function build<S extends Schema>(schema: S, value: unknown): z.output<S> {
  return conform(schema, value, [], ({ path, problem }) => {
    throw new ShapeError(path, problem);
  }) as z.output<S>;
}

/** An object is matched by its literal fields alone, since its other fields may hold whatever a model sent. */
function optionFor(options: readonly Schema[], value: unknown): Schema | undefined {
  return options.find((option) => {
    const def = definitionOf(option);
    if (def.type === "array") return Array.isArray(value);
    if (def.type === "record") return isFields(value);
    if (def.type !== "object") return z.safeParse(option, value instanceof Float ? value.value : value).success;
    if (!isFields(value)) return false;
    return Object.entries(def.shape).every(([key, field]) => {
      const tag = definitionOf(field);
      return tag.type !== "literal" || tag.values.some((allowed) => allowed === value[key]);
    });
  });
}

/** Prepares a record for serialising: fields in the schema's order, absent ones null, and floats marked as floats. */
export function dump(schema: Schema, value: unknown): Value {
  if (value === undefined || value === null) return null;
  const def = definitionOf(schema);
  if (def.type === "optional" || def.type === "nullable" || def.type === "default") return dump(def.innerType, value);
  if (def.type === "number" && typeof value === "number") return isInteger(schema) ? value : float(value);
  if (def.type === "array" && Array.isArray(value)) return value.map((item) => dump(def.element, item));
  if (def.type === "union") return dump(optionFor(def.options, value) ?? z.unknown(), value);
  if (def.type === "record" && isFields(value)) {
    return inOrder(Object.entries(value).map(([key, item]) => [key, dump(def.valueType, item)]));
  }
  if (def.type === "object" && isFields(value)) {
    const [{ shape }, peek] = [def, peeker(value)];
    const dumped: Fields = {};
    for (const key in shape) dumped[key] = dump(shape[key] as Schema, peek(key));
    return dumped;
  }
  return value as Value;
}
