import { z } from "zod";
import { type Fields, Float, find, float, refusal, str, type Value } from "../../../src/core/index.ts";
import { isOneOf, isSet, toFloat } from "../kit/arguments.ts";
import { daysSince, TODAY } from "../kit/clock.ts";
import { labelled } from "../kit/format.ts";
import { debitCardById, rowOf } from "../kit/records.ts";
import { choice, debitCardId, discoverable } from "../kit/tool.ts";
import type { BankDb, BankTool } from "../state.ts";
import { requireCardId } from "./checks.ts";

const TYPES = ["atm", "purchase"] as const;
const LABELS = { atm: "Daily ATM Withdrawal Limit", purchase: "Daily Purchase Limit" };
const MINIMUM_AGE = 60;
const LARGEST_MULTIPLE = 1.5;

/** By the account's level, for a card that has no ATM limit of its own. */
const ATM_LIMITS = {
  "dark green account": 300,
  "light blue account": 400,
  "blue account": 500,
  "green fee-free account": 500,
  "green account": 600,
  "gold years account": 600,
  "evergreen account": 750,
  "purple account": 1000,
  "bluest account": 1500,
};

function usualAtmLimit({ level }: Fields): number {
  const name = String(level).toLowerCase();
  if (name.includes("light green")) throw refusal`Error: A teenager's account has a fixed ATM limit of $150.`;
  const limit = find(ATM_LIMITS, name);
  if (limit === undefined) throw refusal`Error: No ATM limit is known for '${level}'.`;
  return limit;
}

function readLimit(sent: Value): number {
  if (sent === null) throw refusal`Error: Give the new limit.`;
  const limit = toFloat(sent);
  if (limit === undefined || !Number.isInteger(limit))
    throw refusal`Error: '${limit ?? sent}' is not a limit in whole dollars.`;
  if (limit <= 0) throw refusal`Error: A limit must be more than zero.`;
  return limit;
}

function accountInGoodStanding(db: BankDb, card: Fields, id: Value): Fields {
  if (card.status !== "ACTIVE")
    throw refusal`Error: '${id}' is ${card.status}, and only an active card's limit can be raised.`;
  const account = rowOf(db.accounts, card.account_id);
  if (!account) throw refusal`Error: '${id}' belongs to no account.`;
  if (account.status !== "OPEN") throw refusal`Error: The card's account '${card.account_id}' is ${account.status}.`;
  const age = daysSince(account.date_opened) ?? MINIMUM_AGE;
  if (age < MINIMUM_AGE) throw refusal`Error: The account is ${age} days old, and has to be 60.`;
  return account;
}

export const raiseDebitCardLimit: BankTool = discoverable({
  name: "request_temporary_debit_card_limit_increase_8374",
  description: "Raises one of a debit card's daily limits by up to half, for a day.",
  kind: "write",
  parameters: {
    card_id: debitCardId,
    limit_type: choice("Which limit.", TYPES),
    new_limit: z.int().describe("The whole new limit, in dollars."),
  },
  run({ card_id: id, limit_type: type, new_limit }, { db, say }) {
    requireCardId(id);
    if (!isSet(type)) throw refusal`Error: Say which limit.`;
    if (!isOneOf(type, TYPES)) throw refusal`Error: A card has no '${type}' limit, only 'atm' and 'purchase'.`;
    const limit = readLimit(new_limit);
    const card = debitCardById(db, id);
    const account = accountInGoodStanding(db, card, id);
    const before = card[`daily_${type}_limit`] ?? (type === "atm" ? usualAtmLimit(account) : null);
    if (before === null) throw refusal`Error: This card has no ${LABELS[type].toLowerCase()} that could be raised.`;
    const largest = Math.trunc(Number(before) * LARGEST_MULTIPLE);
    if (limit > largest)
      throw refusal`Error: $${limit} is above $${largest}, which is half as much again as $${before}.`;
    const increase = limit - Number(before);
    if (increase <= 0) throw refusal`Error: $${limit} is no increase on $${before}.`;
    Object.assign(card, {
      [`daily_${type}_limit`]: limit,
      [`temporary_${type}_limit_increase`]: true,
      [`original_${type}_limit`]: before,
      [`temporary_${type}_limit_expires`]: TODAY,
    });
    return [
      say`The ${LABELS[type]} is raised.`,
      labelled({
        "Card ID": id,
        "Previous Limit": `$${str(before)}`,
        "New Temporary Limit": `$${limit}`,
        "Increase Amount": `$${str(before instanceof Float ? float(increase) : increase)}`,
      }),
      "",
      say`Bear in mind:`,
      say`- It lasts a day`,
      say`- Then it is $${before} again`,
      say`- It can be raised once a day`,
      "",
      say`Another bank's ATM can set`,
      say`lower limits of its own. In that case,`,
      say`withdraw in parts or use one of ours.`,
    ];
  },
});
