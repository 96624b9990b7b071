import type { Value } from "../../../src/core/index.ts";

/** The benchmark's current time, which is fixed. */
export const TODAY = "11/14/2025";
const NOW = Date.UTC(2025, 10, 14, 3, 40);
const DAY = 86_400_000;

/** The moment that `MM/DD/YYYY` or `MM/DD/YYYY HH:MM:SS` names, in milliseconds. */
export function timeOf(date: Value | undefined): number | undefined {
  const parts = /^(\d\d?)\/(\d\d?)\/(\d{4})(?:\s+([01]?\d|2[0-3]):([0-5]?\d):([0-5]?\d))?$/.exec(String(date));
  if (!parts) return undefined;
  const [month = 0, day = 0, year = 0, ...time] = parts.slice(1).map((part) => Number(part ?? 0));
  const moment = Date.UTC(year, month - 1, day, ...time);
  return new Date(moment).getUTCMonth() === month - 1 ? moment : undefined;
}

/** Whole days since a date that has no time of day. */
export function daysSince(date: Value | undefined): number | undefined {
  const time = String(date).includes(":") ? undefined : timeOf(date);
  return time === undefined ? undefined : Math.floor((NOW - time) / DAY);
}

/** Sorts by a key, highest first. Ties keep their order. */
export function newestFirst<Item>(items: Item[], key: (item: Item) => string | number): Item[] {
  return items.toSorted((left, right) => Number(key(left) < key(right)) - Number(key(left) > key(right)));
}
