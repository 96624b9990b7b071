import { and, desc, eq, getTableColumns, lt, lte } from "drizzle-orm";
import type { Delivery, DeliveryList, DeliveryQuery } from "../../api/webhooks.ts";
import type { Env } from "../platform/env.ts";
import { newId } from "../platform/ids.ts";
import { Problem } from "../platform/problem.ts";
import { database, page } from "../storage/database.ts";
import { ownedBy, reachableBy, tenantOf } from "../storage/ownership.ts";
import { deliveries } from "../storage/schema.ts";
import { outboxObject } from "./outbox-object.ts";

export type DeliveryRow = typeof deliveries.$inferSelect;
export type Message = Pick<DeliveryRow, "target" | "event" | "subject" | "occasion" | "run_id" | "body">;

const KEPT_MS = 30 * 24 * 3_600_000;

const { tenant: _tenant, occasion: _occasion, run_id: _run, body: _body, ...shown } = getTableColumns(deliveries);

/** Stores messages, each once for its occasion, and has them sent. */
export async function enqueue(env: Env, messages: Message[]): Promise<void> {
  const [tenant, now] = [tenantOf(env), new Date().toISOString()];
  for (const message of messages) {
    const fresh = { id: newId("msg"), tenant, attempts: [], next_attempt_at: now, created_at: now };
    await database(env)
      .insert(deliveries)
      .values({ ...message, ...fresh, status: "pending" })
      .onConflictDoNothing();
  }
  if (messages.length > 0) await outboxObject(env, tenant).nudge(tenant);
}

/** Newest first. */
export async function listDeliveries(env: Env, query: DeliveryQuery): Promise<DeliveryList> {
  const { target, subject, limit = 100, cursor } = query;
  const filters = [
    target ? eq(deliveries.target, target) : undefined,
    subject ? eq(deliveries.subject, subject) : undefined,
    cursor ? lt(deliveries.id, cursor) : undefined,
  ];
  const found = await database(env)
    .select(shown)
    .from(deliveries)
    .where(and(ownedBy(env, deliveries.tenant), ...filters))
    .orderBy(desc(deliveries.id))
    .limit(limit + 1);
  const { rows, next } = page(found, limit, (row) => row.id);
  return { deliveries: rows, next };
}

/** Has a delivery sent again now, under the same id. */
export async function redeliver(env: Env, id: string): Promise<Delivery> {
  const [row] = await database(env)
    .update(deliveries)
    .set({ status: "pending", next_attempt_at: new Date().toISOString() })
    .where(and(eq(deliveries.id, id), reachableBy(env, deliveries.tenant)))
    .returning({ ...shown, tenant: deliveries.tenant });
  if (!row) throw new Problem(404, "unknown_delivery", `There is no delivery "${id}".`, "id");
  const { tenant, ...delivery } = row;
  await outboxObject(env, tenant).nudge(tenant);
  return delivery;
}

/** Forgets old deliveries, and takes up those whose outbox has lost its alarm, as after a restore. */
export async function tendDeliveries(env: Env, now = new Date()): Promise<void> {
  const db = database(env);
  const due = lte(deliveries.next_attempt_at, now.toISOString());
  const waiting = await db.selectDistinct({ tenant: deliveries.tenant }).from(deliveries).where(due);
  await Promise.all(waiting.map(({ tenant }) => outboxObject(env, tenant).nudge(tenant)));
  // It reads the whole table, so once an hour is enough.
  if (now.getUTCMinutes() > 0) return;
  await db.delete(deliveries).where(lt(deliveries.created_at, new Date(now.getTime() - KEPT_MS).toISOString()));
}
