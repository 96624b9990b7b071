import { asciiDigits, caseFolded, collapsed, SPACE, unaccented } from "./unicode.ts";

/** Letters that have no accent to drop, and signs that are spoken as a word or not at all. */
const SPELLED: Record<string, string> = {
  ı: "i",
  ø: "o",
  ł: "l",
  đ: "d",
  ð: "d",
  þ: "th",
  æ: "ae",
  œ: "oe",
  "'": "",
  "’": "",
  "&": " and ",
  "%": " percent ",
  "-": " ",
  ",": " ",
  "/": " ",
  "(": " ",
  ")": " ",
};
const BARE_PERIOD = /(?<!\p{Nd})\.(?!\p{Nd})/gu;
const LETTER_MEETS_DIGIT = /(?<=\p{Nd})(?=[\p{L}\p{Nl}\p{No}])|(?<=[\p{L}\p{Nl}\p{No}])(?=\p{Nd})/gu;

/** Ignores what cannot be heard: case, accents and separators. */
export function foldName(text: string): string {
  const plain = Array.from(caseFolded(unaccented(text)), (character) => SPELLED[character] ?? character).join("");
  return collapsed(plain.replace(BARE_PERIOD, "").replace(LETTER_MEETS_DIGIT, " "));
}

/** Outside English, accents and punctuation count. */
export const foldNativeName = (text: string): string => collapsed(caseFolded(text)).normalize("NFC");

export const foldKoreanName = (text: string): string => foldNativeName(text).replace(/(?<=[가-힣]) (?=[가-힣])/g, "");

export const foldNativeAddress = (text: string): string => foldNativeName(asciiDigits(text).replace(/[,，、]/g, " "));

export function foldKoreanAddress(text: string): string {
  return foldNativeAddress(collapsed(asciiDigits(text)).replace(/\( ?(\d{5}) ?\)$/, " $1"));
}

const STATE_CODES: Record<string, string> = {
  "são paulo": "sp",
  paraná: "pr",
  "minas gerais": "mg",
  "rio de janeiro": "rj",
  "rio grande do sul": "rs",
  pernambuco: "pe",
  pará: "pa",
  "santa catarina": "sc",
};
const STATE = new RegExp(`[,-]${SPACE}*(${Object.entries(STATE_CODES).flat().join("|")})${SPACE}*(?=,|$)`, "giu");

export function foldPortugueseAddress(text: string): string {
  return foldNativeAddress(text.replace(STATE, (_, state: string) => ` ${STATE_CODES[caseFolded(state)] ?? state}`));
}

/** A fold for a list of names, whose order counts. */
export function listOf(fold: (text: string) => string): (text: string) => string {
  return (text) =>
    text
      .split(/[;,\n]/)
      .map(fold)
      .filter(Boolean)
      .join("; ");
}
