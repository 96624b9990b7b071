import { Buffer } from "node:buffer";

/** JSON for a stored value. Every container is tagged, so no user's object can be mistaken for a tag. */
type Encoded =
  | null
  | boolean
  | number
  | string
  | ["list" | "set", Encoded[]]
  | ["object" | "map", [Encoded, Encoded][]]
  | ["bytes" | "number", string]
  | ["undefined"];

const encodePair = ([key, value]: [unknown, unknown]): [Encoded, Encoded] => [encode(key), encode(value)];
const decodePair = ([key, value]: [Encoded, Encoded]): [unknown, unknown] => [decode(key), decode(value)];

function encode(value: unknown): Encoded {
  if (value === undefined) return ["undefined"];
  if (typeof value === "number") return Number.isFinite(value) ? value : ["number", String(value)];
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (Array.isArray(value)) return ["list", Array.from(value, encode)];
  if (value instanceof Set) return ["set", Array.from(value, encode)];
  if (value instanceof Map) return ["map", Array.from(value, encodePair)];
  if (value instanceof Uint8Array) return ["bytes", Buffer.from(value).toString("base64")];
  if (Object.getPrototypeOf(value) === Object.prototype) return ["object", Object.entries(value).map(encodePair)];
  throw new Error(`A backup cannot hold ${Object.prototype.toString.call(value)}`);
}

function decode(value: Encoded): unknown {
  if (!Array.isArray(value)) return value;
  switch (value[0]) {
    case "list":
      return value[1].map(decode);
    case "set":
      return new Set(value[1].map(decode));
    case "map":
      return new Map(value[1].map(decodePair));
    case "object":
      return Object.fromEntries(value[1].map(decodePair));
    case "bytes":
      return new Uint8Array(Buffer.from(value[1], "base64"));
    case "number":
      return Number(value[1]);
    default:
      return undefined;
  }
}

/** An object's storage as text, with its maps, sets and bytes. Null if it is empty. */
export function snapshotOf(kv: SyncKvStorage): string | null {
  const entries = new Map(kv.list());
  return entries.size > 0 ? JSON.stringify(encode(entries)) : null;
}

/** Undefined if the text is no snapshot. */
export function entriesOf(snapshot: string): Map<string, unknown> | undefined {
  try {
    const entries = decode(JSON.parse(snapshot));
    return entries instanceof Map ? entries : undefined;
  } catch {
    return undefined;
  }
}

/** Fills an empty storage, and leaves any other alone. Returns whether it did. */
export function fill(kv: SyncKvStorage, entries: Map<string, unknown>): boolean {
  if ([...kv.list({ limit: 1 })].length > 0) return false;
  for (const [key, value] of entries) kv.put(key, value);
  return true;
}
