import { expect, test } from "vitest";
import { LocalCapacity } from "../../src/worker/runs/local-capacity.ts";

const LATER = 60_000;

test("a finished trial's place is free only once its object has closed", () => {
  const room = new LocalCapacity(10);
  expect(room.places("a", 0)).toBe(10);
  room.hold("a", 10, 0);
  room.hold("a", 6, 0);
  expect([room.places("a", 1000), room.places("a", LATER)]).toEqual([6, 10]);
});

test("a second run waits for room, and then has an equal share", () => {
  const room = new LocalCapacity(10);
  room.hold("a", 10, 0);
  expect([room.places("b", 0), room.places("a", 0)]).toEqual([0, 5]);
  room.hold("a", 5, 0);
  expect(room.places("b", LATER)).toBe(5);
  room.leave("a", LATER);
  expect(room.places("b", 2 * LATER)).toBe(10);
});
