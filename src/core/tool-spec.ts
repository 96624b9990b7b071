import { z } from "zod";
import type { Tool } from "./domain.ts";
import { definitionOf, isInteger } from "./values/model.ts";
import { type Fields, isFields, type Value } from "./values/value.ts";
import type { Wording } from "./wording.ts";

/** What a model is shown of a Google-style Python docstring. */
export interface Docstring {
  description: string;
  parameters: Record<string, string>;
}

const SECTION =
  /^(Arguments|Args|Parameters|Params|Raises|Exceptions|Except|Attributes|Examples?|Returns|Yields):[ \t]*$/gm;
const PARAMETER_SECTIONS = new Set(["Arguments", "Args", "Parameters", "Params"]);

/** Removes the indentation that a docstring has from its place in the source, as `inspect.cleandoc` does. */
export function dedent(raw: string): string {
  const [first = "", ...rest] = raw.split("\n");
  const margin = Math.min(...rest.filter((line) => line.trim()).map((line) => line.search(/\S/)));
  const lines = [first.trimStart(), ...rest.map((line) => (Number.isFinite(margin) ? line.slice(margin) : line))];
  return lines.join("\n").replace(/^\n+|\n+$/g, "");
}

function readParameters(section: string): [string, string][] {
  const body = section.replace(/^\n+|\n+$/g, "");
  const indent = /^\s*/.exec(body)?.[0] ?? "";
  const items = body.split(new RegExp(`^${indent}(?=\\S)`, "m")).filter((item) => item.includes(":"));
  return items.map((item) => {
    const colon = item.indexOf(":");
    const name = item.slice(0, colon).replace(/\s*\(.*/s, "");
    const [first = "", ...rest] = item
      .slice(colon + 1)
      .replace(/^ /, "")
      .split("\n");
    return [name.trim(), `${first}\n${dedent(rest.join("\n"))}`.replace(/^\n+|\n+$/g, "")];
  });
}

function parseDocstring(raw: string): Docstring {
  const [opening = "", ...sections] = dedent(raw).split(SECTION);
  const [summary = "", ...rest] = opening.split("\n");
  const details = rest.join("\n").trim();
  const parameters = sections.flatMap((title, index) =>
    index % 2 === 0 && PARAMETER_SECTIONS.has(title) ? readParameters(sections[index + 1] ?? "") : [],
  );
  return { description: details ? `${summary}\n\n${details}` : summary, parameters: Object.fromEntries(parameters) };
}

type Schema = z.core.$ZodType;

/** A tool as a model is shown it. */
export interface ToolSpec {
  type: "function";
  function: { name: string; description: string; parameters: Fields };
}

const titleCase = (name: string): string =>
  name.replaceAll("_", " ").replace(/[a-z]+/gi, (word) => word.charAt(0).toUpperCase() + word.slice(1).toLowerCase());

function descriptionOf(schema: Schema): string | undefined {
  const def = definitionOf(schema);
  return z.globalRegistry.get(schema)?.description ?? ("innerType" in def ? descriptionOf(def.innerType) : undefined);
}

export function isRequired(schema: Schema): boolean {
  return schema._zod.optin === undefined;
}

/**
 * Writes JSON Schema in pydantic's dialect, titles and all, because a model sees every byte of it.
 * A schema with `.meta({ title })` goes under `$defs`.
 */
class SchemaWriter {
  readonly definitions: Fields = {};
  readonly #wording: Wording;

  constructor(wording: Wording) {
    this.#wording = wording;
  }

  object(shape: z.ZodRawShape, descriptions?: Record<string, string>): Fields {
    const fields = Object.entries(shape);
    const properties = fields.map(([name, field]): [string, Value] => {
      const written = this.#write(field);
      const ours = descriptionOf(field);
      const description = descriptions ? descriptions[name] : ours && this.#wording.phrase(ours);
      const named = "$ref" in written || isOptionalReference(written);
      return [name, { ...written, ...(description && { description }), ...(!named && { title: titleCase(name) }) }];
    });
    const required = fields.filter(([, field]) => isRequired(field)).map(([name]) => name);
    return { properties: Object.fromEntries(properties), ...(required.length > 0 && { required }), type: "object" };
  }

  #write(schema: Schema): Fields {
    const title = z.globalRegistry.get(schema)?.title;
    if (!title) return this.#inline(schema);
    const docstring = this.#wording.docstring(title);
    this.definitions[title] = { ...this.#inline(schema), title, ...(docstring && { description: dedent(docstring) }) };
    return { $ref: `#/$defs/${title}` };
  }

  #inline(schema: Schema): Fields {
    const def = definitionOf(schema);
    switch (def.type) {
      case "optional":
        return { ...this.#write(def.innerType), default: null };
      case "default":
        return { ...this.#write(def.innerType), default: def.defaultValue as Value };
      case "nullable": {
        const inner = this.#write(def.innerType);
        return { anyOf: [...(Array.isArray(inner.anyOf) ? inner.anyOf : [inner]), { type: "null" }] };
      }
      case "union":
        return { anyOf: def.options.map((option) => this.#write(option)) };
      case "array":
        return { items: this.#write(def.element), type: "array" };
      case "record": {
        const values = this.#write(def.valueType);
        return { additionalProperties: Object.keys(values).length ? values : true, type: "object" };
      }
      case "object": {
        const strict = def.catchall && definitionOf(def.catchall).type === "never";
        return { ...(strict && { additionalProperties: false }), ...this.object(def.shape) };
      }
      case "enum":
        return { enum: Object.values(def.entries), type: "string" };
      case "number":
        return { type: isInteger(schema) ? "integer" : "number" };
      default: {
        const { $schema: _dialect, description: _ours, ...leaf } = z.toJSONSchema(schema, { unrepresentable: "any" });
        // A format already says what its pattern does, and llama.cpp cannot compile zod's patterns into a grammar.
        if (leaf.format === "date") delete leaf.pattern;
        return leaf as Fields;
      }
    }
  }
}

function isOptionalReference({ anyOf }: Fields): boolean {
  return Array.isArray(anyOf) && anyOf.length === 2 && /^\[\{"\$ref".*\{"type":"null"\}\]$/.test(JSON.stringify(anyOf));
}

/**
 * Orders keys as pydantic does: alphabetically, except directly under `properties` and `default`.
 * A chat template that prints a schema turns the order into tokens.
 */
function withSortedKeys(value: Value, parent = ""): Value {
  if (Array.isArray(value)) return value.map((item) => withSortedKeys(item, parent));
  if (!isFields(value)) return value;
  const entries = Object.entries(value);
  if (parent !== "properties" && parent !== "default") entries.sort(([left], [right]) => (left < right ? -1 : 1));
  return Object.fromEntries(entries.map(([key, item]) => [key, withSortedKeys(item, key)]));
}

type Described = Pick<Tool, "name" | "description" | "docstring" | "parameters" | "schema">;

function describe(tool: Described, wording: Wording): ToolSpec {
  const raw = wording.docstring(tool.docstring ?? tool.name);
  const official = raw === undefined ? undefined : parseDocstring(raw);
  const writer = new SchemaWriter(wording);
  const schema = writer.object(tool.parameters, official?.parameters);
  const definitions = Object.keys(writer.definitions).length > 0 && { $defs: writer.definitions };
  const description = official ? official.description || tool.name : wording.phrase(tool.description);
  const parameters = withSortedKeys(tool.schema ?? { ...definitions, ...schema, title: "parameters" }) as Fields;
  return { type: "function", function: { name: tool.name, description, parameters } };
}

const specs = new WeakMap<Wording, WeakMap<Described, ToolSpec>>();

/** The same object is returned for the same tool and wording, so that its serialised form can be cached too. */
export function toolSpec(tool: Described, wording: Wording): ToolSpec {
  const known = specs.get(wording) ?? new WeakMap<Described, ToolSpec>();
  const spec = known.get(tool) ?? describe(tool, wording);
  specs.set(wording, known.set(tool, spec));
  return spec;
}
