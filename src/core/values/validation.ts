import { z } from "zod";
import { conform, definitionOf, isInteger, type Mismatch } from "./model.ts";
import { repr, typeName } from "./python.ts";
import { Float, find, isFields, type Value } from "./value.ts";

type Schema = z.core.$ZodType;

/** pydantic's code for a kind of mismatch, and our sentence for it. */
type Diagnosis = [code: string, sentence: string];

const titleOf = (schema: Schema): string | undefined => z.globalRegistry.get(schema)?.title;

function oneOf(values: readonly unknown[]): string {
  const texts = values.map(repr);
  return `Must be ${[texts.slice(0, -1).join(", "), texts.at(-1)].filter(Boolean).join(" or ")}`;
}

function diagnoseNumber(expected: Schema, value: unknown): Diagnosis {
  const kind = isInteger(expected) ? "int" : "float";
  const sentence = kind === "int" ? "Must be a whole number" : "Must be a number";
  if (typeof value === "string") return [`${kind}_parsing`, `${sentence}, and this text is not one`];
  if (typeof value !== "number" && !(value instanceof Float)) return [`${kind}_type`, sentence];
  return Number.isFinite(Number(value)) ? ["int_from_float", sentence] : ["finite_number", "Must be finite"];
}

function diagnose({ expected, value, problem }: Mismatch): Diagnosis {
  if (!expected) return ["extra_forbidden", "There is no such field"];
  if (value === undefined) return ["missing", "This field is required"];
  const def = definitionOf(expected);
  switch (def.type) {
    case "string":
      return ["string_type", "Must be a string"];
    case "number":
      return diagnoseNumber(expected, value);
    case "boolean":
      return [
        /^(str|int)$/.test(typeName(value as Value)) || value instanceof Float ? "bool_parsing" : "bool_type",
        "Must be true or false",
      ];
    case "enum":
      // A titled enum is a class in the reference, and any other is a `Literal`.
      return [titleOf(expected) ? "enum" : "literal_error", oneOf(Object.values(def.entries))];
    case "array":
      return ["list_type", "Must be a list"];
    case "object":
      return ["model_type", `Must be an object with the fields of ${titleOf(expected)}`];
    default:
      return ["value_error", problem];
  }
}

/** pydantic keeps the first 25 and last 24 bytes of a long value, without splitting a character. */
function shortened(text: string): string {
  const bytes = new TextEncoder().encode(text);
  if (bytes.length <= 50) return text;
  const whole = (part: Uint8Array): string => new TextDecoder().decode(part).replace(/^\ufffd+|\ufffd+$/g, "");
  return `${whole(bytes.subarray(0, 25))}...${whole(bytes.subarray(-24))}`;
}

function valueAt(value: Value, path: string[]): Value {
  const child = (parent: Value, key: string): Value =>
    (Array.isArray(parent) ? parent[Number(key)] : isFields(parent) ? find(parent, key) : null) ?? null;
  return path.reduce(child, value);
}

function describe(mismatch: Mismatch, record: Value): string {
  const [code, sentence] = diagnose(mismatch);
  // For a missing field, the value shown is the object that lacks it.
  const shown = valueAt(record, code === "missing" ? mismatch.path.slice(0, -1) : mismatch.path);
  const details = `type=${code}, input_value=${shortened(repr(shown))}, input_type=${typeName(shown)}`;
  return `${mismatch.path.join(".")}\n  ${sentence} [${details}]`;
}

/**
 * Builds a record from a tool's arguments, as `build` does. The error names the schema's title and every invalid field,
 * in pydantic's layout, so that a model has as much information to correct its call as in the reference.
 */
export function validated<S extends z.ZodObject>(schema: S, fields: unknown): z.output<S> {
  const found: Mismatch[] = [];
  const record = conform(schema, fields, [], (mismatch) => {
    found.push(mismatch);
    return null;
  });
  if (found.length === 0) return record as z.output<S>;
  const unknownLast = found.toSorted((left, right) => Number(!left.expected) - Number(!right.expected));
  const heading = `${found.length} invalid ${found.length === 1 ? "field" : "fields"} in ${titleOf(schema)}`;
  throw new TypeError([heading, ...unknownLast.map((mismatch) => describe(mismatch, fields as Value))].join("\n"));
}

/** What a reply of `validated` or of pydantic finds wrong, without its sentences. Undefined for any other reply. */
export function invalidFields(reply: string): string | undefined {
  const record = /^Error: \d+ (?:invalid fields? in|validation errors? for) (\w+)\n/.exec(reply)?.[1];
  const fields = [...reply.matchAll(/^(.*)\n {2}\S.*? \[type=(\w+), /gm)].map(([, path, code]) => `${path}: ${code}`);
  return record && [record, ...fields].join("\n");
}
