import { describe, expect, test } from "vitest";
import { z } from "zod";
import { build, dump } from "../../src/core/values/model.ts";
import { parseJson } from "../../src/core/values/parse.ts";
import { dumps } from "../../src/core/values/python.ts";

const Card = z.union([
  z.object({ kind: z.literal("credit"), limit: z.int() }),
  z.object({ kind: z.literal("gift"), limit: z.number() }),
]);
const Account = z.object({ id: z.string(), note: z.string().nullish(), cards: z.record(z.string(), Card) });

describe("building a record", () => {
  test.each(["189.0", '"189"', '" 189 "', '"189.00"', '"0189"', '"1_89"'])("an integer is read from %s", (sent) => {
    expect(build(z.int(), parseJson(sent))).toBe(189);
  });

  test.each(["189.5", '"189e0"', '"189."', '"$189"', '""', "null", "[189]"])("%s is no integer", (sent) => {
    expect(() => build(z.int(), parseJson(sent))).toThrow("Invalid input");
  });

  test("floats and booleans are read from text, and text from nothing else", () => {
    expect(["1e2", ".5", true].map((sent) => build(z.number(), sent))).toEqual([100, 0.5, 1]);
    expect(["True", "off", 1].map((sent) => build(z.boolean(), sent))).toEqual([true, false, true]);
    expect(() => build(z.boolean(), "maybe")).toThrow("expected boolean");
    expect(() => build(z.string(), 7)).toThrow("expected string");
  });

  test("puts fields in order, fills absent ones and drops unknown ones", () => {
    expect(dumps(build(Account, { extra: 1, cards: {}, id: "a" }))).toBe('{"id": "a", "note": null, "cards": {}}');
  });

  test("names the field that does not fit", () => {
    expect(() => build(Account, { id: "a", cards: { x: { kind: "gift" } } })).toThrow("cards.x.limit: ");
    expect(() => build(z.strictObject({}), { extra: 1 })).toThrow("extra: unknown field");
  });
});

describe("printing a record", () => {
  test("the schema tells floats from integers", () => {
    const account = parseJson('{"cards": {"2": {"limit": 5, "kind": "gift"}, "1": {"limit": 5, "kind": "credit"}}}');
    expect(dumps(dump(Account, account))).toBe(
      '{"id": null, "note": null, "cards": {"2": {"kind": "gift", "limit": 5.0}, "1": {"kind": "credit", "limit": 5}}}',
    );
  });

  test.each(["3.0", '"3"', "null", "[3]"])("%s, stored unchecked in an integer field, prints as it is", (stored) => {
    expect(dumps(dump(z.int(), parseJson(stored)))).toBe(stored);
  });
});
