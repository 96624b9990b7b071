import { equals, type Fields, find, isFields, refusal, str, typeName, type Value } from "../../../src/core/index.ts";
import type { BankDb, Table } from "../state.ts";
import { isNumeric, isOneOf, mustBeFloat, toFloat, WrongArguments } from "./arguments.ts";

export function requireKey(id: Value): void {
  if (Array.isArray(id) || isFields(id)) throw new WrongArguments(`unhashable type: '${typeName(id)}'`);
}

export function rowOf(table: Table, id: Value = null): Fields | undefined {
  requireKey(id);
  return find(table.data, id);
}

export function entriesWhere(table: Table, field: string, value: Value = null): [string, Fields][] {
  return Object.entries(table.data).filter(([, row]) => equals(row[field] ?? null, value));
}

export const rowsWhere = (table: Table, field: string, value: Value): Fields[] =>
  entriesWhere(table, field, value).map(([, row]) => row);

/** Adds a row, unless its id is taken: then the first one stays. */
export function insert(table: Table, id: string, row: Fields): boolean {
  if (Object.hasOwn(table.data, id)) return false;
  table.data[id] = row;
  return true;
}

/** A field, or the fallback if the row lacks it. A stored null stays null. */
export const fieldOr = (row: Fields, field: string, fallback: Value): Value =>
  Object.hasOwn(row, field) ? (row[field] ?? null) : fallback;

export function accountById(db: BankDb, id: Value): Fields {
  const account = rowOf(db.accounts, id);
  if (!account) throw refusal`Error: There is no account '${id}'.`;
  return account;
}

export function debitCardById(db: BankDb, id: Value): Fields {
  const card = rowOf(db.debit_cards, id);
  if (!card) throw refusal`Error: There is no debit card '${id}'.`;
  return card;
}

export const noCreditCard = (id: Value): Error => refusal`Error: There is no credit card account '${id}'.`;

export function creditCardOf(db: BankDb, id: Value, userId: Value): Fields {
  const card = rowOf(db.credit_card_accounts, id);
  if (!card) throw noCreditCard(id);
  if (card.user_id !== userId) throw refusal`Error: The credit card account '${id}' is not held by '${userId}'.`;
  return card;
}

export const isOpen = (account: Fields): boolean => isOneOf(account.status, ["ACTIVE", "OPEN"]);

export function requireOpen(account: Fields, id: Value): void {
  if (!isOpen(account)) throw refusal`Error: The account '${id}' is not open.`;
}

/** Accounts opened during a conversation have no `class`, so tools that ask for one refuse them. */
export const classOf = (account: Fields): string => String(account.class ?? "").toLowerCase();

/** Balances are text, with or without `$` and commas. */
export function balanceOf(account: Fields): number {
  const stored = fieldOr(account, "current_holdings", account.balance ?? 0);
  if (typeof stored === "string") return mustBeFloat(stored.replace(/[$,]/g, ""));
  return isNumeric(stored) ? Number(stored) : 0;
}

/** A credit card's balance or limit. What cannot be read counts as zero. */
export const cardAmount = (stored: Value | undefined): number => toFloat(str(stored).replace(/[$,]/g, "")) ?? 0;
