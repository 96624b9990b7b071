import { expect, test } from "vitest";
import { characterEdits, describeEdits } from "../../src/core/explain/characters.ts";

test.each([
  ["BD40T7", "BP40T7", 'at 2, "P" for "D"'],
  ["siobhan quaye", "sioban quayes", 'at 5, "h" left out; at 14, "s" added'],
  ["5550117", "5550171", 'at 6, "71" for "17"'],
  ["a😀bcd", "a😁bcd", 'at 2, "😁" for "😀"'],
  ["2:30 PM", "02:30 PM", 'at 1, "0" added'],
  ["pending", "cancelled", ""],
  [15, 16, ""],
])("%j written as %j: %s", (expected, actual, text) => {
  expect(describeEdits(characterEdits(expected, actual))).toBe(text);
});
