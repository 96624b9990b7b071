import type { Setting } from "../domain.ts";
import { rulesOf } from "../rules.ts";

const IOTA_SUBSCRIPT = "\u0345";
const TILDE_OVERLAY = "\u0334";

/** JavaScript has no table of combining classes, but normalisation reorders a mark against the highest or the lowest. */
function isCombining(mark: string): boolean {
  const isReordered = (pair: string): boolean => pair.normalize("NFD") !== pair;
  return isReordered(IOTA_SUBSCRIPT + mark) || isReordered(mark + TILDE_OVERLAY);
}

/** Drops accents, and keeps marks of class 0, such as most vowel signs of Devanagari. */
export function unaccented(text: string): string {
  return text.normalize("NFD").replace(/\p{M}/gu, (mark) => (isCombining(mark) ? "" : mark));
}

/** Full case folding. Going through upper case gives it, but for dotless i and for Cherokee, which folds upward. */
export function caseFolded(text: string): string {
  return text.replace(/(?!ı)\p{Changes_When_Casemapped}/gu, (letter) => {
    const upper = letter.toLowerCase().toUpperCase();
    return /\p{Script=Cherokee}/u.test(letter) ? upper : Array.from(upper, (part) => part.toLowerCase()).join("");
  });
}

/** Removes case and accents, as release 2.0's look-ups do before comparing. */
export function fold(text: string): string {
  return caseFolded(unaccented(text.trim()));
}

/**
 * What a search compares, so that a word is found however it was typed: in any case, width or Unicode form, with or
 * without accents and joiners. Hangul is composed again, or 하 would be found in 한.
 */
export function searchKey(text: string): string {
  if (/^[ -~]*$/.test(text)) return text.trim().toLowerCase();
  return fold(text.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "")).normalize("NFC");
}

type HasFiles = Pick<Setting, "files">;

export const foldsLookUps = ({ files }: HasFiles): boolean => rulesOf(files).lookups === "folded";

/** A name or an email address in the form that this release compares. */
export function comparable(setting: HasFiles, text: string): string {
  return foldsLookUps(setting) ? fold(text) : text.toLowerCase();
}

/**
 * Resolves an id to a table's key: an exact match, then a trimmed one, then a unique folded one. Otherwise returns the
 * id as sent.
 */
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
