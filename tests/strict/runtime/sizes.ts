import { Buffer } from "node:buffer";
import { LIMITS, refuse } from "./rules.ts";

const TOO_BIG = "string or blob too big: SQLITE_TOOBIG";

const sum = (sizes: number[]): number => sizes.reduce((total, size) => total + size, 0);

/** A lower bound on a value's size in V8's serialization, where one character past Latin-1 doubles a string. */
export function serializedBytes(value: unknown, seen = new Set<object>()): number {
  if (typeof value === "string") return 2 + value.length * (/[\u0100-\uffff]/.test(value) ? 2 : 1);
  if (typeof value !== "object" || value === null || seen.has(value)) return 1;
  seen.add(value);
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return value.byteLength;
  const isList = Array.isArray(value) || value instanceof Set;
  const parts = isList ? [...value] : (value instanceof Map ? [...value] : Object.entries(value)).flat();
  return 2 + sum(parts.map((part) => serializedBytes(part, seen)));
}

/** An entry of a Durable Object's key-value storage is one row. */
export function checkEntry(key: string, value: unknown): void {
  if (Buffer.byteLength(key) + serializedBytes(value) > LIMITS.rowBytes) refuse("rowSize", `put ${key}`, TOO_BIG);
}

/** Judges by the bound values, so it misses a row that grows over several statements. */
export function checkStatement(sql: string, values: unknown[], prefix = ""): void {
  // An upsert binds the same value twice.
  const sizes = [...new Set(values)].map((value) =>
    typeof value === "string" ? Buffer.byteLength(value) : serializedBytes(value),
  );
  const rows = /^\s*(insert|replace)/i.test(sql) ? sql.split(/\)\s*,\s*\(/).length : 1;
  if (Math.max(...sizes, sum(sizes) / rows) > LIMITS.rowBytes) refuse("rowSize", sql, prefix + TOO_BIG);
}

export function checkMessages(call: string, messages: MessageSendRequest[]): void {
  const sizes = messages.map(({ body, contentType = "json" }) => {
    if (contentType === "json") return Buffer.byteLength(JSON.stringify(body));
    return contentType === "text" ? Buffer.byteLength(body as string) : serializedBytes(body);
  });
  const fits =
    Math.max(...sizes) <= LIMITS.queueMessageBytes &&
    sizes.length <= LIMITS.queueBatchMessages &&
    sum(sizes) <= LIMITS.queueBatchBytes;
  if (!fits) refuse("queueSize", call, `Queue ${call.split(" ")[0]} failed: Payload Too Large`);
}
