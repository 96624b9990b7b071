/** A type or literal (`string`, `=paused`), a `$Name` of another shape, a union, or an object's fields. */
export type Shape = string | Shape[] | { [field: string]: Shape };
export type Shapes = Record<string, Shape>;

// A request's required field ends in "!", an array's items are "*", and a record's values are "?".
function shapeOf(schema, isRequest: boolean): Shape {
  const inner = (part) => shapeOf(part, isRequest);
  if (schema.$ref) return `$${schema.$ref.split("/").at(-1)}`;
  const members = schema.anyOf ?? schema.oneOf ?? schema.allOf;
  if (members) return unionOf(members.map(inner));
  const literals = schema.enum ?? ("const" in schema && [schema.const]);
  if (literals) return unionOf(literals.map((value) => (value === null ? "null" : `=${value}`)));
  const field = (name: string) => (isRequest && schema.required?.includes(name) ? `${name}!` : name);
  const fields = Object.entries(schema.properties ?? {}).map(([name, part]) => [field(name), inner(part)]);
  if (schema.prefixItems) fields.push(...Object.entries(schema.prefixItems.map(inner)));
  if (schema.items) fields.push(["*", inner(schema.items)]);
  if (Object.keys(schema.additionalProperties ?? {}).length > 0) fields.push(["?", inner(schema.additionalProperties)]);
  const types: string[] = [schema.type ?? "any"].flat();
  if (fields.length === 0) return unionOf(types);
  return unionOf([Object.fromEntries(fields), ...types.filter((type) => type === "null")]);
}

function unionOf(members: Shape[]): Shape {
  const flat = members.flat();
  if (flat.every((member) => typeof member === "string")) return flat.join("|");
  return flat.length === 1 ? flat[0] : flat;
}

/** Each operation of an OpenAPI document, as `METHOD /path`, and each named schema, as `$Name`. */
export function shapesOf({ paths, components }): Shapes {
  const shapes: Shapes = {};
  const bodyOf = (content, isRequest: boolean) =>
    unionOf(
      Object.entries(content ?? { empty: {} }).map(([type, { schema }]) =>
        type.endsWith("json") && schema ? shapeOf(schema, isRequest) : type,
      ),
    );
  for (const [path, operations] of Object.entries(paths)) {
    for (const [method, { parameters = [], requestBody, responses }] of Object.entries(operations)) {
      const shape: Shapes = {};
      for (const { in: place, name, required, schema } of parameters)
        if (place !== "path") shape[`${place}.${name}${required ? "!" : ""}`] = shapeOf(schema, true);
      if (requestBody) shape.body = bodyOf(requestBody.content, true);
      for (const [status, { content }] of Object.entries(responses)) shape[status] = bodyOf(content, false);
      // A caller never sees the name of a path's parameter.
      shapes[`${method.toUpperCase()} ${path.replace(/\{\w+\}/g, ":")}`] = shape;
    }
  }
  for (const [name, schema] of Object.entries(components.schemas))
    shapes[`$${name}`] = shapeOf(schema, name.endsWith("Request"));
  return shapes;
}

/** A shape as lines such as `200.metrics.cost number`. Names are expanded, so renaming a schema changes no line. */
export function linesOf(shape: Shape, shapes: Shapes, path = "", open: string[] = []): string[] {
  if (Array.isArray(shape)) return shape.flatMap((member) => linesOf(member, shapes, path, open));
  if (typeof shape === "object")
    return Object.entries(shape).flatMap(([field, part]) => linesOf(part, shapes, `${path}.${field}`, open));
  return shape.split("|").flatMap((type) => {
    if (!type.startsWith("$")) return [`${path.slice(1)} ${type}`];
    return open.includes(type) ? [] : linesOf(shapes[type], shapes, path, [...open, type]);
  });
}
