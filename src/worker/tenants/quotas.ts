import { lt, ne, or, sql } from "drizzle-orm";
import type { Quotas } from "../../api/tenants.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { database } from "../storage/database.ts";
import { requestCounts } from "../storage/schema.ts";
import { storedBytes } from "./storage.ts";
import { capMessage, usedThisMonth } from "./usage.ts";

const MINUTE_MS = 60_000;
/** Room is made by deleting runs, which no clock foretells. */
const STORAGE_RETRY_SECONDS = 3600;

export function overQuota(quota: keyof Quotas, detail: string, retryAfter: number): Problem {
  return Object.assign(new Problem(429, `quota_${quota}`, detail), { retryAfter });
}

export function secondsToNextMonth(): number {
  const now = new Date();
  return (Date.UTC(now.getUTCFullYear(), now.getUTCMonth() + 1) - now.getTime()) / 1000;
}

/** The dollars that the tenant may still spend this month, if it has that quota. Call it before any model is. */
export async function requireSpendLeft(env: Env): Promise<number | undefined> {
  const quota = env.tenant?.quotas.spend;
  if (quota === undefined) return undefined;
  const { spend } = await usedThisMonth(env);
  if (spend >= quota)
    throw overQuota("spend", capMessage({ reason: "quota", limit: quota, used: spend }), secondsToNextMonth());
  return quota - spend;
}

/** Call it before storing anything large. `bytes` is its size, if that is known. */
export async function requireRoom(env: Env, bytes = 1): Promise<void> {
  const quota = env.tenant?.quotas.storage_bytes;
  if (quota === undefined) return;
  const stored = await storedBytes(env);
  if (stored + bytes <= quota) return;
  const detail = `This tenant stores ${stored} bytes, and may store ${quota}. Delete some runs, or ask the administrator for more.`;
  throw overQuota("storage_bytes", detail, STORAGE_RETRY_SECONDS);
}

/** Counts a request in this minute of the clock. A refused one writes nothing. */
export async function countRequest(env: Env): Promise<void> {
  const quota = env.tenant?.quotas.requests_per_minute;
  if (!env.tenant || quota === undefined) return;
  const now = Date.now();
  const minute = Math.floor(now / MINUTE_MS);
  const { tenant, count, minute: counted } = requestCounts;
  const [admitted] = await database(env)
    .insert(requestCounts)
    .values({ tenant: env.tenant.name, minute, count: 1 })
    .onConflictDoUpdate({
      target: tenant,
      set: { minute, count: sql`iif(${counted} = ${minute}, ${count} + 1, 1)` },
      setWhere: or(ne(counted, minute), lt(count, quota)),
    })
    .returning({ count });
  if (admitted && admitted.count <= quota) return;
  const seconds = Math.ceil((MINUTE_MS - (now % MINUTE_MS)) / 1000);
  const detail = `This tenant may make ${quota} requests a minute. Try again in ${seconds} s.`;
  throw overQuota("requests_per_minute", detail, seconds);
}
