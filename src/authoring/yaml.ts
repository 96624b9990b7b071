import { Document, isAlias, isMap, isNode, isScalar, isSeq, type Node, Pair, Scalar, YAMLMap, YAMLSeq } from "yaml";
import { inOrder } from "../core/values/layer.ts";
import { MAX_JSON_DEPTH } from "../core/values/parse.ts";
import { Float, float, isFields, type Value } from "../core/values/value.ts";
import { Unreadable, yamlDocument } from "../core/yaml.ts";

export interface Parsed {
  value: Value;
  /** Where the value at a path is written or, if it is absent, the nearest one that holds it. */
  offsetOf(path: readonly string[]): number;
  /** The number at a path as it was typed, such as `1.10`. */
  typedAt?(path: readonly string[]): string | undefined;
}

const keyText = (key: unknown): string => (isScalar(key) ? (key.source ?? String(key.value)) : String(key));

/** A number that would lose digits, such as the postal code 02134, stays text. */
function scalarValue({ value, source = "" }: Scalar): Value {
  if (typeof value !== "number") return value as Value;
  if (/^[-+]?\d+$/.test(source)) return /^(\+|0\d)/.test(source) || !Number.isSafeInteger(value) ? source : value;
  return /^0[xo]/.test(source) ? source : float(value);
}

/** Reads YAML 1.2 into the values that JSON gives: floats stay floats, and keys keep their order and spelling. */
export function parseYaml(text: string): Parsed {
  const document = yamlDocument(text, { schema: "core", resolveKnownTags: false });
  let allowance = 100 * text.length;

  function read(node: unknown, depth: number): Value {
    const at = isNode(node) ? (node.range?.[0] ?? 0) : 0;
    if (depth > MAX_JSON_DEPTH || allowance-- < 0) throw new Unreadable("This is nested or repeated too often", at);
    if (isAlias(node)) {
      const target = node.resolve(document);
      if (!target) throw new Unreadable(`There is no anchor &${node.source} above this`, at);
      return read(target, depth + 1);
    }
    if (isSeq(node)) return node.items.map((item) => read(item, depth + 1));
    if (!isMap(node)) return isScalar(node) ? scalarValue(node) : null;
    const entries = node.items.map(({ key, value }): [string, Value] => [keyText(key), read(value, depth + 1)]);
    const inherited = entries.flatMap(([key, value]) =>
      key === "<<" ? [value].flat().filter(isFields).reverse() : [],
    );
    return inOrder([...new Map([...inherited.flatMap(Object.entries), ...entries.filter(([key]) => key !== "<<")])]);
  }

  function locate(path: readonly string[]): { node: unknown; offset: number } {
    let node: unknown = document.contents;
    let offset = document.contents?.range[0] ?? 0;
    for (const step of path) {
      if (isAlias(node)) node = node.resolve(document);
      const pair = isMap(node) ? node.items.find(({ key }) => keyText(key) === step) : undefined;
      node = isSeq(node) ? node.items[Number(step)] : pair?.value;
      const written = pair?.key ?? node;
      if (isNode(written)) offset = written.range?.[0] ?? offset;
    }
    return { node: isAlias(node) ? node.resolve(document) : node, offset };
  }
  function typedAt(path: readonly string[]): string | undefined {
    const { node } = locate(path);
    return isScalar(node) ? node.source : undefined;
  }
  return { value: read(document.contents, 0), offsetOf: (path) => locate(path).offset, typedAt };
}

function nodeOf(value: Value): Node {
  if (value instanceof Float) return Object.assign(new Scalar(value.value), { minFractionDigits: 1 });
  if (Array.isArray(value)) return Object.assign(new YAMLSeq(), { items: value.map(nodeOf) });
  if (!isFields(value)) return new Scalar(value);
  const items = Object.entries(value).map(([key, item]) => new Pair(new Scalar(key), nodeOf(item)));
  return Object.assign(new YAMLMap(), { items });
}

export function yamlText(value: Value): string {
  return new Document(nodeOf(value)).toString({ lineWidth: 0 });
}
