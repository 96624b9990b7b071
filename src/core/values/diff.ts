import { freeze, inOrder, keysToCompare } from "./layer.ts";
import { type Fields, Float, find, isFields, type Value } from "./value.ts";

/** One place where two states differ. A side is undefined where it has no such key. */
export interface Difference {
  path: string[];
  left: Value | undefined;
  right: Value | undefined;
}

/** Objects are walked into and lists are leaves. Shared parts are skipped, so this costs only what changed. */
export function differences(left: Value | undefined, right: Value | undefined, path: string[] = []): Difference[] {
  if (left === right) return [];
  if (!isFields(left) || !isFields(right)) return sameLeaf(left, right) ? [] : [{ path, left, right }];
  return [...keysToCompare(left, right)].flatMap((key) =>
    differences(find(left, key), find(right, key), [...path, key]),
  );
}

function sameLeaf(left: Value | undefined, right: Value | undefined): boolean {
  if (left instanceof Float && right instanceof Float) return Object.is(left.value, right.value);
  if (!Array.isArray(left) || !Array.isArray(right)) return Object.is(left, right);
  return left.length === right.length && left.every((item, index) => differences(item, right[index]).length === 0);
}

export type Change = { path: string[]; value: Value } | { path: string[]; removed: true };

export function changesBetween(start: Value, now: Value): Change[] {
  return differences(start, now).map(({ path, right }) =>
    right === undefined ? { path, removed: true } : { path, value: right },
  );
}

/** Makes changes in a draft. New values are frozen, so a later path too passes only through drafts, never a prototype. */
export function applyChanges(draft: Fields, changes: readonly Change[]): Fields {
  for (const change of changes) {
    const steps = change.path.slice(0, -1);
    const parent = steps.reduce<Value | undefined>((at, key) => (isFields(at) ? find(at, key) : undefined), draft);
    const key = change.path.at(-1);
    if (!isFields(parent) || key === undefined) throw new TypeError(`There is no object at ${steps.join(".")}`);
    if ("removed" in change) delete parent[key];
    else parent[key] = freeze(change.value);
  }
  return draft;
}

/** Deep-merges `update` into `base`: objects merge key by key, and anything else is replaced. */
export function merged(base: Value | undefined, update: Value): Value {
  if (!isFields(base) || !isFields(update)) return update;
  const keys = new Set([...Object.keys(base), ...Object.keys(update)]);
  return inOrder(
    [...keys].map((key) => {
      const [old, item] = [find(base, key), find(update, key)];
      return [key, item === undefined ? (old ?? null) : merged(old, item)];
    }),
  );
}
