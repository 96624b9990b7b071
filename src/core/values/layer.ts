import { type Fields, isFields, type Value } from "./value.ts";

/** Past this many keys, an edited object is kept as its base plus the edits instead of being copied. */
const COPY_LIMIT = 32;
const EMPTY: Fields = Object.freeze({});
const LAYER = Symbol("layer");

/**
 * An object seen as a frozen base plus edits. It also keeps insertion order for keys such as `"123"`,
 * which a plain object would sort.
 */
class Layer implements ProxyHandler<Fields> {
  readonly base: Fields;
  readonly edits: Map<string, Value>;
  readonly removed: Set<string>;
  writable: boolean;

  constructor(base: Fields, writable: boolean, edits?: Iterable<[string, Value]>, removed?: Iterable<string>) {
    this.base = base;
    this.writable = writable;
    this.edits = new Map(edits);
    this.removed = new Set(removed);
  }

  inBase(key: string): boolean {
    return Object.hasOwn(this.base, key) && !this.removed.has(key);
  }

  /** Reads a member without making it a draft. */
  peek(key: string): Value | undefined {
    return this.edits.has(key) ? this.edits.get(key) : this.inBase(key) ? this.base[key] : undefined;
  }

  get(_target: Fields, key: string | symbol): unknown {
    if (typeof key === "symbol") return key === LAYER ? this : undefined;
    const value = this.peek(key);
    if (!this.writable || value === undefined) return value;
    const editable = draft(value);
    if (editable !== value) this.edits.set(key, editable);
    return editable;
  }

  set(_target: Fields, key: string, value: Value): boolean {
    if (this.writable) this.edits.set(key, value);
    return this.writable;
  }

  deleteProperty(_target: Fields, key: string): boolean {
    if (!this.writable) return false;
    this.edits.delete(key);
    if (this.inBase(key)) this.removed.add(key);
    return true;
  }

  has(_target: Fields, key: string): boolean {
    return this.edits.has(key) || this.inBase(key);
  }

  ownKeys(): string[] {
    const added = [...this.edits.keys()].filter((key) => !this.inBase(key));
    return [...Object.keys(this.base).filter((key) => !this.removed.has(key)), ...added];
  }

  getOwnPropertyDescriptor(target: Fields, key: string): PropertyDescriptor | undefined {
    if (!this.has(target, key)) return undefined;
    return { enumerable: true, configurable: true, get: () => this.get(target, key) };
  }
}

const view = (layer: Layer): Fields => new Proxy({}, layer);
const layerOf = (fields: Fields): Layer | undefined => (fields as { [LAYER]?: Layer })[LAYER];

function isSealed(value: Value[] | Fields): boolean {
  const layer = Array.isArray(value) ? undefined : layerOf(value);
  return layer ? !layer.writable : Object.isFrozen(value);
}

/**
 * A read-only accessor. Reading through a draft would make each member a draft too, which `commit` would then have to
 * compare.
 */
export function peeker(fields: Fields): (key: string) => Value | undefined {
  const layer = layerOf(fields);
  return layer ? (key) => layer.peek(key) : (key) => fields[key];
}

/** Like `Object.fromEntries`, but keys that look like integers keep their place. */
export function inOrder(entries: [string, Value][]): Fields {
  const plain: Fields = Object.fromEntries(entries);
  // Only a key that begins with a digit can move, and digits sort before the colon.
  if (!entries.some(([key]) => key < ":")) return plain;
  const reordered = Object.keys(plain).some((key, index) => key !== entries[index]?.[0]);
  return reordered ? view(new Layer(EMPTY, true, entries)) : plain;
}

/** Freezes a freshly parsed value in place, all the way down. */
export function freeze<T>(value: T): T {
  if (Array.isArray(value)) Object.freeze(value).forEach(freeze);
  else if (isFields(value)) {
    const layer = layerOf(value);
    if (layer) layer.writable = false;
    else Object.freeze(value);
    for (const key in value) freeze(value[key]);
  }
  return value;
}

/** An editable view of a frozen value. Parts are wrapped only as they are reached. */
export function draft(value: Value): Value {
  if (Array.isArray(value)) return isSealed(value) ? value.map(draft) : value;
  if (!isFields(value) || !isSealed(value)) return value;
  const layer = layerOf(value);
  // A layer over nothing only keeps its keys in order, so it is a base like any plain object.
  if (!layer || layer.base === EMPTY) return view(new Layer(value, true));
  return view(new Layer(layer.base, true, layer.edits, layer.removed));
}

/** The frozen value that a draft now stands for. What was not edited is shared with `before`. */
export function commit(value: Value | undefined, before?: Value): Value {
  if (value === undefined) return null;
  if ((!Array.isArray(value) && !isFields(value)) || isSealed(value)) return value;
  if (Array.isArray(value)) {
    const old = Array.isArray(before) ? before : undefined;
    const items = value.map((item, index) => commit(item, old?.[index]));
    const same = old?.length === items.length && items.every((item, index) => Object.is(item, old[index]));
    return same ? old : (Object.freeze(items) as Value[]);
  }
  const layer = layerOf(value);
  return layer ? commitLayer(layer) : seal(Object.entries(value).map(([key, item]) => [key, commit(item)]));
}

function commitLayer(layer: Layer): Fields {
  const result = new Layer(layer.base, false, [], layer.removed);
  for (const [key, edited] of layer.edits) {
    const original = layer.inBase(key) ? layer.base[key] : undefined;
    const item = commit(edited, original);
    if (!Object.is(item, original)) result.edits.set(key, item);
  }
  if (result.edits.size === 0 && result.removed.size === 0) return layer.base;
  return isLarge(layer.base) ? view(result) : seal(result.ownKeys().map((key) => [key, result.peek(key) ?? null]));
}

function seal(entries: [string, Value][]): Fields {
  const fields = inOrder(entries);
  return layerOf(fields) ? view(new Layer(EMPTY, false, entries)) : Object.freeze(fields);
}

const large = new WeakSet<Fields>();

function isLarge(base: Fields): boolean {
  if (!large.has(base) && Object.keys(base).length > COPY_LIMIT) large.add(base);
  return large.has(base);
}

/** The keys under which two objects can differ: only the edited ones when they share a base. */
export function keysToCompare(left: Fields, right: Fields): Set<string> {
  const [a, b] = [layerOf(left), layerOf(right)];
  if ((a?.base ?? left) !== (b?.base ?? right)) return new Set([...Object.keys(left), ...Object.keys(right)]);
  return new Set([a, b].flatMap((layer) => (layer ? [...layer.edits.keys(), ...layer.removed] : [])));
}
