import { type Document, isNode } from "yaml";
import type { z } from "zod";
import { withUnixLineEnds } from "../../core/bytes.ts";
import { LanguagePack, withoutEmptyFields } from "../../core/language/pack.ts";
import { lineAt, noBreakSpaceHint, Unreadable, yamlDocument } from "../../core/yaml.ts";
import { SourceError } from "../source.ts";

function explain(issue: z.core.$ZodIssue): { path: PropertyKey[]; message: string } {
  if (issue.code === "unrecognized_keys")
    return { path: [...issue.path, issue.keys[0] ?? ""], message: "there is no such field" };
  const isMissing = issue.code === "invalid_type" && (issue.input ?? null) === null;
  return { path: issue.path, message: isMissing ? "is missing" : issue.message };
}

/** Reads a language from YAML or JSON. A `SourceError` names the file, the line and the field at fault. */
export function parseLanguage(file: string, written: string): LanguagePack {
  const text = withUnixLineEnds(written);
  const at = (offset: number | undefined): string =>
    offset === undefined ? file : `${file}, line ${lineAt(text, offset)}`;
  const hint = noBreakSpaceHint(text);
  let yaml: Document;
  let document: unknown;
  try {
    yaml = yamlDocument(text);
    document = yaml.toJS();
  } catch (error) {
    if (/^\s*(```|\/\/)/.test(text))
      throw new SourceError(`${file} begins with a Markdown fence or a // comment. Remove it.`);
    const offset = error instanceof Unreadable ? error.offset : undefined;
    throw new SourceError(`${at(offset)}: ${(error as Error).message}.${hint}`);
  }
  if (document?.constructor !== Object)
    throw new SourceError(`${file} is not a language, which has fields such as language and personas.${hint}`);
  const { data, error } = LanguagePack.safeParse(withoutEmptyFields(document), { reportInput: true });
  if (data) return data;
  const faults = error.issues.slice(0, 5).map((issue) => {
    const { path, message } = explain(issue);
    const node = path.map((_, depth) => yaml.getIn(path.slice(0, depth + 1), true)).findLast(isNode);
    return `${at(node?.range?.[0])}: ${path.join(".")}: ${message}.`;
  });
  throw new SourceError(faults.join("\n") + hint);
}
