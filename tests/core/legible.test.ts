import { expect, test } from "vitest";
import { readableJson } from "../../src/core/explain/trace.ts";
import { dumps } from "../../src/core/values/python.ts";

test.each([
  ["김민서, ज़ोया, 𠮷田 ¿sí?", '"김민서, ज़ोया, 𠮷田 ¿sí?"'],
  ["é\u202eé\u00a0\u001b\ud800", String.raw`"é\u202eé\u00a0\u001b\ud800"`],
  [String.raw`C:\u00e9 "é"`, String.raw`"C:\\u00e9 \"é\""`],
])("%j is shown as %s, which is the same JSON", (value, shown) => {
  expect([readableJson(dumps(value)), JSON.parse(shown)]).toEqual([shown, value]);
});
