import * as fc from "fast-check";
import { expect, test } from "vitest";
import { withMember } from "../../src/results/pieces.ts";

test("a member is replaced, whatever stands around it and in it", () => {
  const awkward = fc.oneof(fc.jsonValue(), fc.constantFrom('"key":{', "}", "]\\", { 'a"key': {} }));
  let replaced = 0;
  const property = fc.property(awkward, awkward, awkward, (before, inside, after) => {
    const text = withMember(JSON.stringify({ before, key: { inside }, after }), "key", [1]);
    if (text === undefined) return;
    replaced++;
    expect(text).toBe(JSON.stringify({ before, key: [1], after }));
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
  expect(replaced).toBeGreaterThan(250);
});

test("the rest keeps its spelling", () => {
  expect(withMember('{"a":2.0,"key":{},"b":12345678901234567890}', "key", null)).toBe(
    '{"a":2.0,"key":null,"b":12345678901234567890}',
  );
});

test("a key that occurs twice is left to the caller", () => {
  expect(withMember('{"a":{"key":{}},"key":{}}', "key", 1)).toBeUndefined();
});
