import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { MAX_JSON_DEPTH, parseInJavaScript, parseJson, parseNatively } from "../../src/core/values/parse.ts";
import { repr } from "../../src/core/values/python.ts";

const NUMBERS = "0 -0 7 -12 2.0 -0.0 2.50 1e3 1E-2 1e400 9007199254740993.5 1.00000000000000001 NaN -Infinity".split(
  " ",
);
const STRINGS = ["a", "", "2.0", "10", "9", "__proto__", "\u00002.0", 'x": 2.0, "', "\\", "é’", "\n1"].map((text) =>
  JSON.stringify(text),
);
const space = fc.constantFrom("", "", " ", "\r\n\t");
const string = fc.constantFrom(...STRINGS, '"\\u0031"');
const { text } = fc.letrec((tie) => ({
  text: fc
    .tuple(
      space,
      fc.oneof({ maxDepth: 4 }, fc.constantFrom(...NUMBERS, "null"), string, tie("list"), tie("object")),
      space,
    )
    .map((parts) => parts.join("")),
  list: fc.array(tie("text"), { maxLength: 4 }).map((items) => `[${items.join()}]`),
  object: fc
    .array(fc.tuple(string, space, tie("text")), { maxLength: 3 })
    .map((members) => `{${members.map(([key, gap, value]) => `${key}${gap}:${value}`).join()}}`),
}));

function outcome(parse, json) {
  try {
    return repr(parse(json));
  } catch (error) {
    return `${error}`;
  }
}

describe("reading JSON with the engine's parser", () => {
  test("gives the floats, key order and errors of reading it by hand", () => {
    const slip = fc.tuple(fc.nat(), fc.nat(2), fc.constantFrom("", "", '"', "\\", "0", "2.0", ":", ",", ".", "-"));
    let native = 0;
    const property = fc.property(text, fc.option(slip, { freq: 2 }), (whole: string, edit) => {
      const at = edit ? edit[0] % whole.length : 0;
      const json = edit ? whole.slice(0, at) + edit[2] + whole.slice(at + edit[1]) : whole;
      if (parseNatively(json, MAX_JSON_DEPTH) !== undefined) native++;
      expect(outcome(parseJson, json)).toBe(outcome(parseInJavaScript, json));
    });
    fc.assert(property, { seed: 1, numRuns: 5000 });
    expect(native).toBeGreaterThan(1000);
  });

  test("takes a long text with whole floats", () => {
    const json = JSON.stringify(Array(3000).fill({ id: "1a", said: 'a "b" 1.0', cost: 0.25 })).replaceAll(
      "0.25",
      "3.0",
    );
    expect(parseNatively(json, MAX_JSON_DEPTH)).toEqual(parseInJavaScript(json));
  });

  test.each([MAX_JSON_DEPTH, MAX_JSON_DEPTH + 1])("has the same limit on nesting, at %i levels", (levels) => {
    for (const inner of ["", "1"]) {
      const json = `${"[".repeat(levels)}${inner}${"]".repeat(levels)}`;
      expect(outcome(parseJson, json)).toBe(outcome(parseInJavaScript, json));
    }
  });
});
