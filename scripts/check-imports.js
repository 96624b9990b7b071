// Fails if the folders of src, of src/worker or of src/cli import each other in a cycle. Types count too.
import { readdirSync, readFileSync } from "node:fs";
import path from "node:path/posix";

const ROOTS = ["src", "src/worker", "src/cli"];
const SPECIFIER = /\b(?:from|import)\s*\(?\s*"(\.\.?\/[^"]+)"/g;

/** For each folder or loose file directly under `root`, the others that it imports, each with one import that shows it. */
function importsUnder(root) {
  const partOf = (file) => path.relative(root, file).split("/")[0];
  const graph = new Map();
  for (const name of readdirSync(root, { recursive: true }).sort()) {
    if (!/\.tsx?$/.test(name)) continue;
    const file = path.join(root, name.replaceAll("\\", "/"));
    const edges = graph.get(partOf(file)) ?? new Map();
    graph.set(partOf(file), edges);
    for (const [, specifier] of readFileSync(file, "utf8").matchAll(SPECIFIER)) {
      const target = path.join(path.dirname(file), specifier);
      if (![partOf(file), ".."].includes(partOf(target))) edges.set(partOf(target), `${file} imports ${target}`);
    }
  }
  return graph;
}

/** The imports along a shortest cycle through `start`, if there is one. */
function cycleThrough(graph, start) {
  const routes = new Map([[start, []]]);
  for (const [part, route] of routes) {
    for (const [next, example] of graph.get(part) ?? []) {
      if (next === start) return [...route, example];
      if (!routes.has(next)) routes.set(next, [...route, example]);
    }
  }
  return undefined;
}

const cycles = new Set();
for (const root of ROOTS) {
  const graph = importsUnder(root);
  for (const part of graph.keys()) {
    const cycle = cycleThrough(graph, part);
    if (cycle) cycles.add(`Import cycle in ${root}:\n  ${cycle.sort().join("\n  ")}`);
  }
}
for (const cycle of cycles) console.error(cycle);
process.exitCode = cycles.size > 0 ? 1 : 0;
