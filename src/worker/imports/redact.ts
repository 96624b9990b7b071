import { isFields, type Value } from "../../core/values/value.ts";
import { splitSecrets } from "../platform/secrets.ts";

/** Shorter values, such as `EMPTY`, are placeholders, and could be a word of a conversation. */
const SHORTEST_KEY = 12;
const REDACTED = "[redacted]";

const isSecret = (name: string): boolean => Object.keys(splitSecrets({ [name]: 0 }).secret).length > 0;

function withoutUrlSecrets(text: string, found: Set<string>): string {
  const url = /^(http|ws)s?:\/\/\S+$/.test(text) ? URL.parse(text) : null;
  const names = [...(url?.searchParams.keys() ?? [])].filter(isSecret);
  if (!url || !(url.username || url.password || names.length > 0)) return text;
  found.add(url.password || url.username);
  url.username = url.password = "";
  for (const name of names) {
    found.add(url.searchParams.get(name) ?? "");
    url.searchParams.delete(name);
  }
  return url.href;
}

/** A copy with no key at any depth. The keys that it held are added to `found`. */
export function withoutSecrets(value: Value, found: Set<string>): Value {
  if (typeof value === "string") return withoutUrlSecrets(value, found);
  if (Array.isArray(value)) return value.map((item) => withoutSecrets(item, found));
  if (!isFields(value)) return value;
  const entries = Object.entries(value).flatMap(([name, item]) => {
    const clean = withoutSecrets(item, found);
    if (item === null || !isSecret(name)) return [[name, clean]];
    if (typeof item === "string") found.add(item.replace(/^Bearer +/i, ""));
    return [];
  });
  return Object.fromEntries(entries);
}

/** JSON text without these keys, which a provider's error message may have repeated. */
export function scrubbed(text: string, keys: Set<string>): string {
  return keys
    .values()
    .filter((key) => key.length >= SHORTEST_KEY)
    .reduce((clean, key) => clean.replaceAll(JSON.stringify(key).slice(1, -1), REDACTED), text);
}
