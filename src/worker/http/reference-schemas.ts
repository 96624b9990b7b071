import { html } from "hono/html";

export type Html = ReturnType<typeof html>;

/** The parts of JSON Schema that the OpenAPI document uses. */
export interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  enum?: unknown[];
  default?: unknown;
  minimum?: number;
  maximum?: number;
  items?: Schema;
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  required?: string[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
}

export interface Field {
  name: string;
  schema: Schema;
  required: boolean;
}

/** Text whose `backticks` mark code. */
export function prose(text = ""): Html {
  return html`${text.split("`").map((part, place) => (place % 2 === 1 ? html`<code>${part}</code>` : part))}`;
}

function joined(parts: Html[], word: string): Html {
  return html`${parts.map((part, place) => (place > 0 ? html` ${word} ${part}` : part))}`;
}

function fieldsOf({ properties = {}, required = [] }: Schema): Field[] {
  return Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));
}

export function fieldTable(fields: Field[]): Html {
  const rows = fields.map(({ name, schema, required }) => {
    const { minimum = Number.MIN_SAFE_INTEGER, maximum = Number.MAX_SAFE_INTEGER } = schema;
    const facts = [
      minimum > Number.MIN_SAFE_INTEGER && `at least ${minimum}`,
      maximum < Number.MAX_SAFE_INTEGER && `at most ${maximum}`,
      schema.default !== undefined && `default ${JSON.stringify(schema.default)}`,
    ];
    return html`<tr><th scope="row"><code>${name}</code>${required && html` <small>required</small>`}</th>
      <td>${typeOf(schema)} <small>${facts.filter(Boolean).join(", ")}</small>
      ${schema.description && html`<p>${prose(schema.description)}</p>`}</td></tr>`;
  });
  return html`<table>${rows}</table>`;
}

/** A named schema is a link, and any other is spelled out. */
export function typeOf(schema: Schema): Html {
  const { $ref, allOf, items, additionalProperties: values } = schema;
  const name = $ref?.split("/").at(-1);
  if (name) return html`<a href="#schema-${name}">${name}</a>`;
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return joined(choices.map(typeOf), "or");
  if (allOf) return joined(allOf.filter((part) => part.$ref ?? part.type).map(typeOf), "and");
  if (schema.enum)
    return joined(
      schema.enum.map((value) => html`<code>${JSON.stringify(value)}</code>`),
      "or",
    );
  const kinds = [schema.type ?? "any value"].flat().map((type) => {
    if (type === "array" && items) return html`list of ${typeOf(items)}`;
    if (type === "object" && fieldsOf(schema).length > 0) return fieldTable(fieldsOf(schema));
    return type === "object" && typeof values === "object" ? html`map to ${typeOf(values)}` : html`${type}`;
  });
  return joined(kinds, "or");
}
