import { html } from "hono/html";
import { Router } from "./routing.ts";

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

function fieldTable(fields: Field[]): Html {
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
function typeOf(schema: Schema): Html {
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

type Content = Record<string, { schema?: Schema }>;

interface Operation {
  summary?: string;
  description?: string;
  security?: Record<string, string[]>[];
  parameters?: { name: string; in: string; required?: boolean; schema?: Schema }[];
  requestBody?: { content: Content };
  responses: Record<string, { description: string; content?: Content }>;
}

/** The parts of the OpenAPI document that the page shows. */
export interface Description {
  info: { title: string; version: string };
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

interface Route extends Operation {
  method: string;
  path: string;
}

export const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif; --line: light-dark(#d8dbe0, #3a3f47); }
body { display: grid; grid-template-columns: 11rem minmax(0, 62rem); gap: 2rem; justify-content: center; margin: 0 1rem; }
nav { position: sticky; top: 0; max-height: 100vh; overflow: auto; padding: 2rem 0; box-sizing: border-box; }
nav a { display: block; padding: 0.15rem 0; }
a { color: light-dark(#1f56c4, #8db4ff); }
h2 { margin-top: 2.5rem; }
h3, h4 { margin: 1rem 0 0.25rem; font-size: 1rem; }
details { border-top: 1px solid var(--line); padding: 0.5rem 0; }
details > div { padding: 0 0 1rem 1rem; overflow-x: auto; scroll-margin-top: 5rem; }
summary { cursor: pointer; overflow-wrap: anywhere; }
summary code { margin-right: 0.75rem; }
table { border-collapse: collapse; width: 100%; margin: 0.25rem 0; }
th, td { border-top: 1px solid var(--line); padding: 0.3rem 1rem 0.3rem 0; text-align: left; vertical-align: top; }
th { width: 1%; white-space: nowrap; font-weight: normal; }
td p { margin: 0; }
small { color: light-dark(#565d68, #a9b0bb); }
@media (max-width: 48rem) { body { display: block; } nav { position: static; } nav a { display: inline-block; margin-right: 1rem; } }
`;

function access({ security }: Route): string {
  if (security?.length === 0) return "Needs no key.";
  const scope = security?.[0]?.key?.[0] ?? "administrator";
  return scope === "administrator" ? "Needs the administrator's key." : `Needs a key with the scope \`${scope}\`.`;
}

function contents(content: Content = {}): Html[] {
  return Object.entries(content).map(
    ([type, { schema = {} }]) => html`<div><small>${type}</small> ${typeOf(schema)}</div>`,
  );
}

function routeSection(route: Route): Html {
  const { method, path, summary, description, parameters = [], requestBody, responses } = route;
  const places = [...Map.groupBy(parameters, (parameter) => parameter.in)].map(([place, given]) => {
    const fields = given.map(({ name, schema = {}, required = false }) => ({ name, schema, required }));
    return html`<h3>In the ${place}</h3>${fieldTable(fields)}`;
  });
  const answers = Object.entries(responses).map(
    ([status, answer]) =>
      html`<tr><th scope="row">${status}</th><td>${prose(answer.description)}${contents(answer.content)}</td></tr>`,
  );
  return html`<details><summary><code><b>${method.toUpperCase()}</b> ${path}</code> ${prose(summary)}</summary>
    <div id="${method}-${path}"><p>${prose(access(route))} ${prose(description)}</p>${places}
    ${requestBody && html`<h3>Body</h3>${contents(requestBody.content)}`}
    <h3>Answers</h3><table>${answers}</table></div></details>`;
}

/** The whole API as one page with no script. Following a link to a schema opens it. */
function referencePage({ info, paths, components }: Description): Html {
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]): Route => ({ ...operation, method, path })),
  );
  const groups = [...Map.groupBy(routes, ({ path }) => path.replace(/^\/v1/, "").split("/")[1] ?? "")];
  const names = groups.map(([name]) => name).sort();
  const schemas = Object.entries(components.schemas).sort(([a], [b]) => a.localeCompare(b));
  return html`<!doctype html><html lang="en"><head><meta charset="utf-8">
    <meta name="viewport" content="width=device-width, initial-scale=1"><title>${info.title} API</title>
    <link rel="stylesheet" href="/reference.css"></head><body>
    <nav aria-label="Resources">${names.map((name) => html`<a href="#routes-${name}">${name}</a>`)}<a href="#schemas">Schemas</a></nav>
    <main><h1>${info.title} API <small>${info.version}</small></h1>
    <p>Send a key as <code>Authorization: Bearer KEY</code>. A list gives <code>next</code>, which is the <code>cursor</code>
    of its next page. Errors are RFC 9457 problem documents. For programs: <a href="/openapi.json">openapi.json</a>.</p>
    ${groups.map(([name, group]) => html`<h2 id="routes-${name}">${name}</h2>${group.map(routeSection)}`)}
    <h2 id="schemas">Schemas</h2>
    ${schemas.map(
      ([name, schema]) => html`<details><summary><code>${name}</code> ${prose(schema.description)}</summary>
        <div id="schema-${name}">${typeOf(schema)}</div></details>`,
    )}</main></body></html>`;
}

const POLICY = "default-src 'none'; style-src 'self'; base-uri 'none'; frame-ancestors 'none'";

/** The API's description as a page for people. `describe` gives the OpenAPI document. */
export function referenceRoutes(describe: () => unknown): Router {
  const routes = new Router();
  let page: string | undefined;
  routes.get("/reference", async (c) => {
    page ??= String(await referencePage(describe() as Description));
    return c.html(page, 200, { "content-security-policy": POLICY });
  });
  routes.get("/reference.css", (c) => c.body(STYLE, 200, { "content-type": "text/css; charset=utf-8" }));
  return routes;
}
