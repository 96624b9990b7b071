import type { Setting } from "../domain.ts";
import { rulesOf } from "../rules.ts";
import { fold } from "./fold.ts";

type Where = Pick<Setting, "files">;

export const foldsLookUps = ({ files }: Where): boolean => rulesOf(files).lookups === "folded";

/** A name or an email address in the form that this release compares. */
export function comparable(setting: Where, text: string): string {
  return foldsLookUps(setting) ? fold(text) : text.toLowerCase();
}

/** The key that a customer means: the exact one, the trimmed one, or the only one that folds alike. Else as sent. */
export function storedKey<Sent>(table: object, sent: Sent): Sent | string {
  if (typeof sent !== "string" || Object.hasOwn(table, sent)) return sent;
  if (Object.hasOwn(table, sent.trim())) return sent.trim();
  const wanted = fold(sent);
  const [only, other] = Object.keys(table).filter((key) => fold(key) === wanted);
  return only !== undefined && other === undefined ? only : sent;
}

/** Of several matches, 1.x takes the first and 2.0 refuses. */
export function soleMatch<Match>(setting: Pick<Setting, "files" | "wording">, matches: Match[]): Match | undefined {
  if (matches.length > 1 && foldsLookUps(setting)) throw new Error(setting.wording.named("ambiguous"));
  return matches[0];
}
