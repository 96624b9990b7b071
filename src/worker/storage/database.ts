import { type DrizzleD1Database, drizzle } from "drizzle-orm/d1";
import type { Env } from "../platform/env.ts";

export function database(env: Env): DrizzleD1Database {
  return drizzle(env.DB);
}

/** A page of a list that is in memory. Its cursor is a position. */
export function pageOf<Row>(
  all: readonly Row[],
  { limit, cursor }: { limit: number; cursor?: string },
): { rows: Row[]; next: string | null } {
  const start = Math.max(0, Number.parseInt(cursor ?? "", 10) || 0);
  const end = start + limit;
  return { rows: all.slice(start, end), next: end < all.length ? String(end) : null };
}

/** Splits a query's rows, fetched with `limit + 1`, into a page and the cursor of the next. */
export function page<Row>(
  rows: Row[],
  limit: number,
  cursorOf: (row: Row) => string,
): { rows: Row[]; next: string | null } {
  const last = rows.length > limit ? rows[limit - 1] : undefined;
  return { rows: rows.slice(0, limit), next: last === undefined ? null : cursorOf(last) };
}
