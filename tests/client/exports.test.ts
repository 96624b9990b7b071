import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import * as exported from "../../src/client/index.ts";

const read = (path: string) => readFileSync(new URL(`../../${path}`, import.meta.url), "utf8");
const quoted = (cell: string) => [...cell.matchAll(/`(\w+)`/g)].map(([, name]) => name);

const rows = [...read("docs/client.md").matchAll(/^\|(.*)\|(.*)\|(.*)\|$/gm)].map((row) => row.slice(1));
const values = rows.flatMap(([first]) => quoted(first));

test("the package exports exactly the names that its page lists", () => {
  const source = read("src/client/index.ts");
  const listed = [...source.matchAll(/^export (?:type )?\{([^}]*)\}/gm)].flatMap(([, names]) => names.match(/\w+/g));
  const declared = [...source.matchAll(/^export (?:interface|function|class|const|type) (\w+)/gm)].map(
    ([, name]) => name,
  );
  const documented = [...values, ...rows.flatMap(([, , types]) => quoted(types))];
  expect(source).not.toMatch(/^export (type )?\*/m);
  expect([...listed, ...declared].filter((name) => name !== "type").sort()).toEqual(documented.sort());
  expect(Object.keys(exported).sort()).toEqual(values.toSorted());
});

test("the client has exactly the methods that its page lists", () => {
  const documented = rows.flatMap(([resource, methods]) =>
    resource.includes("](") ? quoted(methods).map((method) => `${/\w+/.exec(resource)}.${method}`) : [],
  );
  const methods = Object.entries(exported.createClient({ url: "" })).flatMap(([resource, own]) =>
    Object.keys(own).map((method) => `${resource}.${method}`),
  );
  expect(methods.sort()).toEqual(documented.sort());
});
