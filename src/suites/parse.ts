import { type Document, isAlias, isNode, isScalar, isSeq, visit } from "yaml";
import type { SuiteDocument } from "../api/suites.ts";
import { withUnixLineEnds } from "../core/bytes.ts";
import { lineAt, noBreakSpaceHint, Unreadable, yamlDocument } from "../core/yaml.ts";
import { SuiteError } from "./errors.ts";
import { expandSuite } from "./expand.ts";
import { fillEnvironment } from "./placeholders.ts";

/** Fields whose values are text, however much they look like numbers: the task `007` is not the task `7`. */
const TEXT_FIELDS = new Set<unknown>(["name", "branch", "release", "task_ids", "must_pass", "flaky"]);

/** Reads and checks a suite in YAML or JSON, and fills in its `${env.NAME}`. An error names its line. */
export function parseSuite(written: string, variables: Record<string, string | undefined>): SuiteDocument {
  const text = withUnixLineEnds(written);
  const faultAt = (offset: number | undefined, message: string): SuiteError =>
    new SuiteError([], offset === undefined ? message : `line ${lineAt(text, offset)}: ${message}`);
  let yaml: Document;
  try {
    yaml = yamlDocument(text);
  } catch (error) {
    const hint = noBreakSpaceHint(text);
    throw error instanceof Unreadable ? faultAt(error.offset, `${error.message}.${hint}`) : error;
  }
  const resolved = (node: unknown): unknown => (isAlias(node) ? node.resolve(yaml) : node);
  visit(yaml, {
    Pair(_, { key, value }) {
      if (!isScalar(key) || !TEXT_FIELDS.has(key.value)) return;
      const target = resolved(value);
      for (const item of isSeq(target) ? target.items.map(resolved) : [target]) {
        if (isScalar(item) && typeof item.value === "number") item.value = item.source;
      }
    },
  });
  try {
    const document: unknown = yaml.toJS();
    if (document?.constructor !== Object) throw new SuiteError([], "It is not a suite, which has a name and cells.");
    // An `x-` block only holds anchors. It is dropped here, so that a key in it is never stored with the suite.
    const fields = Object.entries(document as SuiteDocument).filter(([name]) => !name.startsWith("x-"));
    const filled = fillEnvironment(Object.fromEntries(fields), variables);
    expandSuite(filled);
    return filled;
  } catch (error) {
    // The library reports a broken alias in this way.
    if (error instanceof ReferenceError) throw faultAt(undefined, `${error.message}.`);
    if (!(error instanceof SuiteError)) throw error;
    const nodes = error.path.map((_, at) => yaml.getIn(error.path.slice(0, at + 1), true));
    throw faultAt(nodes.filter(isNode).at(-1)?.range?.[0], error.message);
  }
}
