import { expect, test } from "vitest";
import { LocalCapacity } from "../../../src/worker/runs/dispatcher.ts";

const LATER = 60_000;

test("a finished trial's place is free only once its object has closed", () => {
  const capacity = new LocalCapacity(10);
  expect(capacity.places("a", 0)).toBe(10);
  capacity.hold("a", 10, 0);
  capacity.hold("a", 6, 0);
  expect([capacity.places("a", 1000), capacity.places("a", LATER)]).toEqual([6, 10]);
});

test("a second run waits for room, and then has an equal share", () => {
  const capacity = new LocalCapacity(10);
  capacity.hold("a", 10, 0);
  expect([capacity.places("b", 0), capacity.places("a", 0)]).toEqual([0, 5]);
  capacity.hold("a", 5, 0);
  expect(capacity.places("b", LATER)).toBe(5);
  capacity.leave("a", LATER);
  expect(capacity.places("b", 2 * LATER)).toBe(10);
});
