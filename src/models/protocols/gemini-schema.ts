import { type Fields, find, isFields, type Value } from "../../core/values/value.ts";

/** The keywords of Gemini's subset of OpenAPI's schema. */
const KEYWORDS = new Set(
  `type format title description nullable default example enum pattern minimum maximum minLength maxLength
   items minItems maxItems properties propertyOrdering required minProperties maxProperties`.split(/\s+/),
);

/** The alternatives of a union, however JSON Schema writes it. */
function alternativesOf(schema: Fields): Fields[] | undefined {
  const listed = schema.anyOf ?? schema.oneOf;
  if (Array.isArray(listed)) return listed.filter(isFields);
  return Array.isArray(schema.type) ? schema.type.map((type) => ({ ...schema, type })) : undefined;
}

function isKept(keyword: string, { type, format, properties }: Fields): boolean {
  if (keyword === "enum") return type === "string";
  if (keyword === "format") return format === "enum" || format === "date-time";
  if (keyword === "properties" || keyword === "required") return Object.keys(properties ?? {}).length > 0;
  return KEYWORDS.has(keyword);
}

/** `definitions` lacks those that are being expanded, so a recursive type ends in a plain object. */
function converted(given: Value | undefined, definitions: Fields): Fields {
  const schema = isFields(given) ? given : {};
  if (typeof schema.$ref === "string") {
    const name = schema.$ref.slice(schema.$ref.lastIndexOf("/") + 1);
    return converted(find(definitions, name), { ...definitions, [name]: null });
  }
  const alternatives = alternativesOf(schema);
  if (alternatives) {
    const { title, description } = schema;
    const others = alternatives.filter(({ type }) => type !== "null");
    // Gemini allows nothing beside `anyOf`, so each alternative carries the union's words.
    const shared = {
      ...(others.length < alternatives.length && { nullable: true }),
      ...(title ? { title } : {}),
      ...(description ? { description } : {}),
    };
    return { anyOf: others.map((other) => ({ ...converted(other, definitions), ...shared })) };
  }
  const kept: Fields = Object.fromEntries(Object.entries(schema).filter(([keyword]) => isKept(keyword, schema)));
  if ("items" in kept) kept.items = converted(kept.items, definitions);
  if (isFields(kept.properties)) {
    const properties = Object.entries(kept.properties).map(([name, property]) => [
      name,
      converted(property, definitions),
    ]);
    kept.properties = Object.fromEntries(properties);
  }
  kept.type ??= "object";
  return kept;
}

/** A tool's parameters as the reference shows them to Gemini: references expanded, and foreign keywords left out. */
export function geminiSchema(parameters: object): Fields {
  const schema = parameters as Fields;
  return converted(schema, isFields(schema.$defs) ? schema.$defs : {});
}
