// A tool's parameters as the reference shows them to the providers that do not take JSON Schema as it is.
import { type Fields, find, isFields, type Value } from "../../core/values/value.ts";

/** The keywords of Gemini's subset of OpenAPI's schema. */
const GEMINI_KEYWORDS = new Set(
  `type format title description nullable default example enum pattern minimum maximum minLength maxLength
   items minItems maxItems properties propertyOrdering required minProperties maxProperties`.split(/\s+/),
);

const mapValues = (fields: Fields, change: (value: Value) => Value): Fields =>
  Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, change(value)]));

/** `definitions` lacks those that are being expanded, so a recursive type ends in a plain object. */
function expanded(value: Value, definitions: Fields): Value {
  if (Array.isArray(value)) return value.map((item) => expanded(item, definitions));
  if (!isFields(value)) return value;
  if (typeof value.$ref !== "string") return mapValues(value, (item) => expanded(item, definitions));
  const name = value.$ref.slice(value.$ref.lastIndexOf("/") + 1);
  return expanded(find(definitions, name) ?? { type: "object" }, { ...definitions, [name]: null });
}

function withoutReferences(parameters: object): Fields {
  const { $defs, ...schema } = parameters as Fields;
  return expanded(schema, isFields($defs) ? $defs : {}) as Fields;
}

export function bedrockSchema(parameters: object): Fields {
  const { properties = {}, required = [] } = withoutReferences(parameters);
  return { type: "object", properties, required };
}

/** The alternatives of a union, however JSON Schema writes it. */
function alternativesOf(schema: Fields): Fields[] | undefined {
  const listed = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(listed)) return listed.filter(isFields);
  return Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : undefined;
}

function geminiKeeps(keyword: string, { type, format, properties }: Fields): boolean {
  if (keyword === "enum") return type === "string";
  if (keyword === "format") return format === "enum" || format === "date-time";
  if (keyword === "properties" || keyword === "required") return Object.keys(properties ?? {}).length > 0;
  return GEMINI_KEYWORDS.has(keyword);
}

/** The reference writes an alternative of null as `nullable`, except inside another union. */
function forGemini(given: Value | undefined, inUnion: boolean): Fields {
  const schema = isFields(given) ? given : {};
  const alternatives = alternativesOf(schema);
  if (alternatives) {
    const { title, description } = schema;
    const kept = alternatives.filter(({ type }) => inUnion || type !== "null");
    // Gemini allows nothing beside `anyOf`, so each alternative carries the union's words.
    const shared = {
      ...(kept.length < alternatives.length && { nullable: true }),
      ...(title ? { title } : {}),
      ...(description ? { description } : {}),
    };
    return { anyOf: kept.map((alternative) => ({ ...forGemini(alternative, true), ...shared })) };
  }
  const kept: Fields = Object.fromEntries(Object.entries(schema).filter(([keyword]) => geminiKeeps(keyword, schema)));
  if ("items" in kept) kept.items = forGemini(kept.items, inUnion);
  if (isFields(kept.properties))
    kept.properties = mapValues(kept.properties, (property) => forGemini(property, inUnion));
  kept.type ??= "object";
  return kept;
}

export function geminiSchema(parameters: object): Fields {
  return forGemini(withoutReferences(parameters), false);
}
