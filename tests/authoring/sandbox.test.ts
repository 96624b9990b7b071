import { runInNewContext } from "node:vm";
import * as fc from "fast-check";
import { describe, expect, it } from "vitest";
import { LIMITS } from "../../src/api/limits.ts";
import { applyChanges } from "../../src/core/values/diff.ts";
import { draft, freeze } from "../../src/core/values/layer.ts";
import { parseJson } from "../../src/core/values/parse.ts";
import { dumps, equals } from "../../src/core/values/python.ts";
import { deltaBetween, withDelta } from "../../src/sandbox/delta.ts";
import { instrument, NO_BASE, programOf, STEP_COUNTER_MODULE } from "../../src/sandbox/program.ts";

/** Runs metered code as a script, with the real meter and 1,000 steps. */
function run(source) {
  const code = instrument(source).code.replace(/\nimport .*$/, "");
  return runInNewContext(
    `${STEP_COUNTER_MODULE.replaceAll("export ", "")}; const $$step = step; refill(1000); ${code}`,
  );
}

it("a database near its limit comes back from the sandbox, though it is longer as it is sent", async () => {
  const main = programOf("", NO_BASE)
    .modules["main.js"].js.replace(/^import .*$/gm, "")
    .replace("export default", "worker =");
  const worker = runInNewContext(main, { overrun() {}, refill() {}, base: "", serve: () => (text) => text, Response });
  const sent = "x".repeat(LIMITS.domainDataBytes + 1);
  expect((await (await worker.fetch({ text: () => sent })).text()).length).toBe(sent.length);
});

describe("the meter", () => {
  it.each([
    "while (true);",
    "do {} while (true)",
    "for (;;) try { for (;;); } catch {}",
    "outer: for (;;) for (;;) continue outer",
    "const list = [1]; for (const item of list) list.push(item)",
    "function* all() { for (;;) yield 1 } [...all()]",
    "const twice = (n) => n && twice(n - 1) + twice(n - 1); twice(60)",
    "function again() { try { again() } finally { again() } } again()",
    "class A { static { for (;;); } }",
    "[...{ [Symbol.iterator]: () => ({ next: () => ({ done: false }) }) }]",
  ])("stops %s", (source) => expect(() => run(source)).toThrow("ran out of steps"));

  it.each([
    ["let n = 0; if (n) for (;;) n++; else for (const a of [1, 2]) for (const b of [3, 4]) n += a * b; n", 21],
    ["const add = (a) => (b) => ({ sum: a + b }); add(1)(2).sum", 3],
    ["let f; for (const k in { a: 1 }) f = () => k\nf()", "a"],
    ["let n = 0; do n++; while (n < 3); n", 3],
  ])("keeps the meaning of %s", (source, result) => expect(run(source)).toBe(result));

  it.each(['import "steps.js"', 'export * from "a"', 'import("a")', "const $$step = () => {}"])(
    "refuses %s",
    (source) => expect(() => instrument(source)).toThrow(/imports a module|reserved name/),
  );

  it("maps a place back to the source", () => {
    const source = "function f() { while (a) b(() => here) } there";
    const { code, originalOffset } = instrument(source);
    for (const word of ["here", "there"]) expect(originalOffset(code.indexOf(word))).toBe(source.indexOf(word));
  });
});

describe("state across the sandbox's wall", () => {
  it("arrives as it left", () => {
    const key = fc.constantFrom("a", "b", "7", "3", "constructor");
    const record = fc.dictionary(key, fc.oneof(fc.jsonValue({ maxDepth: 1 }), fc.dictionary(key, fc.integer())));
    const fields = record.map((value) => freeze(parseJson(JSON.stringify(value))));
    const state = fc.record({ agent: fields, user: fc.option(fields), memory: fields });
    fc.assert(
      fc.property(state, state, (from, to) => equals(withDelta(from, parseJson(dumps(deltaBetween(from, to)))), to)),
      { seed: 1 },
    );
  });

  it("costs only what changed, and keeps a whole float", () => {
    const rows = Object.fromEntries(Array.from({ length: 500 }, (_, id) => [`r${id}`, { n: id }]));
    const base = freeze({ agent: { rows }, user: null, memory: {} });
    const edited = draft(base);
    edited.agent.rows.r7.n = parseJson("2.0");
    expect(dumps(deltaBetween(base, edited).agent)).toBe('[{"path": ["rows", "r7", "n"], "value": 2.0}]');
  });

  it("never follows a path into a prototype", () => {
    const changes = [
      { path: ["row"], value: {} },
      { path: ["row", "__proto__", "marked"], value: true },
    ];
    expect(() => applyChanges(draft(freeze({})), changes)).toThrow("There is no object at row.__proto__");
    expect({}.marked).toBeUndefined();
  });
});
