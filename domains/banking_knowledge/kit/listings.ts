import { equals, type Fields, find, type Say, str, type Value } from "../../../src/core/index.ts";
import type { BankContext, BankTool, TableName } from "../state.ts";
import { requireArgument } from "./arguments.ts";
import { BadJson, readJson } from "./json.ts";
import { noCreditCard } from "./records.ts";
import { creditCardId, discoverable, userId } from "./tool.ts";

type Test = (stored: Value, wanted: Value) => boolean;

const onText =
  (test: (stored: string, wanted: string) => boolean): Test =>
  (stored, wanted) =>
    typeof stored === "string" && typeof wanted === "string" && test(stored, wanted);

/** The suffixes that a filter's field can have, as in `name__contains`. */
const TESTS: Record<string, Test> = {
  ne: (stored, wanted) => !equals(stored, wanted),
  gt: onText((stored, wanted) => stored > wanted),
  gte: onText((stored, wanted) => stored >= wanted),
  lt: onText((stored, wanted) => stored < wanted),
  lte: onText((stored, wanted) => stored <= wanted),
  contains: onText((stored, wanted) => stored.includes(wanted)),
  startswith: onText((stored, wanted) => stored.startsWith(wanted)),
  endswith: onText((stored, wanted) => stored.endsWith(wanted)),
  in: onText((stored, wanted) => wanted.includes(stored)),
  nin: onText((stored, wanted) => !wanted.includes(stored)),
};

function matches(row: Fields, filter: Fields): boolean {
  return Object.entries(filter).every(([key, wanted]) => {
    const [, field = key, suffix] = /^(.*)__(.*)$/s.exec(key) ?? [];
    return (find(TESTS, suffix) ?? equals)(find(row, field) ?? null, wanted);
  });
}

export function printRows(say: Say, table: TableName, rows: [string, Fields][]): string {
  if (rows.length === 0) return say`Nothing matches in '${table}'.`;
  const lines = rows.flatMap(([id, row], index) => [
    `${index + 1}. Record ID: ${id}`,
    ...Object.entries(row).map(([field, value]) => `   ${field}: ${str(value)}`),
    "",
  ]);
  return [say`${rows.length} found in '${table}':\n`, ...lines].join("\n");
}

export const listAll = ({ db, say }: BankContext, table: TableName): string =>
  printRows(say, table, Object.entries(db[table].data));

/** As in the reference, the value is pasted into JSON unescaped: a quote breaks the filter, and `\u00ed` is decoded. */
export function lookUp({ db, say }: BankContext, table: TableName, field: string, value: Value): string {
  try {
    const filter = readJson(`{"${field}": "${str(value)}"}`) as Fields;
    return printRows(
      say,
      table,
      Object.entries(db[table].data).filter(([, row]) => matches(row, filter)),
    );
  } catch (error) {
    if (error instanceof BadJson) return say`Error: The filter is not JSON: ${error.message}`;
    throw error;
  }
}

/** A look-up's text, unless it is empty. The reference judges by the words, so a broken filter counts as a find. */
export function listed(context: BankContext, table: TableName, field: string, value: Value): string | undefined {
  const { say } = context;
  const listing = lookUp(context, table, field, value);
  const empty = [say`Nothing matches`, say`There are no results`].some((words) => listing.includes(words));
  return empty ? undefined : listing;
}

/** Checks that a credit card account exists, whoever holds it. */
export function requireCreditCard(context: BankContext, id: Value): void {
  if (!listed(context, "credit_card_accounts", "account_id", id)) throw noCreditCard(id);
}

const OWNERS = { user_id: userId, credit_card_account_id: creditCardId };

interface History {
  name: string;
  description: string;
  table: TableName;
  of: keyof typeof OWNERS;
  words(say: Say, id: Value): { opening: string; heading: string; none: string };
}

/** A tool that lists one table's rows for a customer or a credit card. */
export function historyTool({ name, description, table, of, words }: History): BankTool {
  return discoverable({
    name,
    description,
    kind: "read",
    parameters: { [of]: OWNERS[of] },
    run({ [of]: id = null }, context) {
      requireArgument(of, id);
      const { opening, heading, none } = words(context.say, id);
      return [opening, "", `Executed: ${name}`, heading, listed(context, table, of, id) ?? none];
    },
  });
}
