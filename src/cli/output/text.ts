import { stripVTControlCharacters } from "node:util";
import picocolors from "picocolors";

/** Colours for stdout. picocolors alone would also colour a pipe whenever CI is set. */
export const style = picocolors.createColors(process.stdout.isTTY === true && process.stdout.hasColors());

/** Text from a model, a task or a server, without anything that could move the cursor or reorder what is shown. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");
}

/** At most `limit` characters, saying how many more there were. */
export function truncate(text: string, limit: number): string {
  if (text.length <= limit) return text;
  // A cut within a syllable or an emoji would show another one.
  const end = new Intl.Segmenter().segment(text).containing(limit)?.index ?? limit;
  return `${text.slice(0, end)}… (${text.length - end} more characters)`;
}

/** Every line moved two columns to the right. */
export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, "  ");
}

/** "1 task", "2 tasks". */
export function count(amount: number, noun: string): string {
  return `${amount.toLocaleString("en-US")} ${noun}${amount === 1 ? "" : "s"}`;
}

/** Dollars, with enough digits that a cheap run does not look free. */
export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;
}

/** Writes a command's result to stdout. */
export function print(text: string): void {
  process.stdout.write(`${text}\n`);
}

/** Writes a command's result to stdout for a program to read. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2));
}

/** An ISO time to the minute, or a dash for none. */
export function minuteOf(time: string | null): string {
  return time?.slice(0, 16).replace("T", " ") ?? "-";
}

/** A command as this user would type it: through `npm start` if that is how they came. */
export function commandLine(args: string): string {
  const viaNpmStart = process.env.npm_lifecycle_event === "start" && process.env.npm_package_name === "tau-edge";
  return `${viaNpmStart ? "npm start --" : "tau-edge"} ${args}`;
}

/** Whether there is a person to ask. */
export function isInteractive(): boolean {
  return process.stdin.isTTY === true && process.stdout.isTTY === true;
}
