import { z } from "zod";
import { type Fields, refusal, type Value } from "../../../src/core/index.ts";
import { allSet, isOneOf, missingArguments, mustBeFloat, requireAll, toFloat } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { cents, dollars } from "../kit/format.ts";
import { newId } from "../kit/ids.ts";
import { historyTool } from "../kit/listings.ts";
import { cardAmount, creditCardOf, insert, noCreditCard, rowOf, rowsWhere } from "../kit/records.ts";
import { choice, creditCardId, discoverable, userId } from "../kit/tool.ts";
import type { BankDb, BankTool } from "../state.ts";

const holder = { credit_card_account_id: creditCardId, user_id: userId };
type Holder = Record<keyof typeof holder, Value>;

/** Requests and decisions take their id from the increase, so an approval of just what was asked is not stored. */
async function record(db: BankDb, who: Holder, increase: number, details: Fields): Promise<string | undefined> {
  const request_id = await newId("cli", ["cli_request", who.credit_card_account_id, who.user_id, cents(increase)]);
  return insert(db.credit_limit_increase_requests, request_id, { request_id, ...who, ...details })
    ? request_id
    : undefined;
}

export const requestLimitIncrease: BankTool = discoverable({
  name: "submit_credit_limit_increase_request_7392",
  description: "Records a customer's request for a higher credit limit.",
  kind: "write",
  parameters: { ...holder, requested_increase_amount: z.int().describe("How much to add, in whole dollars.") },
  async run({ requested_increase_amount: sent, ...who }, { db, say }) {
    if (!allSet(...Object.values(who)) || sent === null) throw missingArguments();
    const increase = toFloat(sent);
    if (increase === undefined) throw refusal`Error: The increase is not a number.`;
    if (!Number.isInteger(increase)) throw refusal`Error: The increase cannot have cents.`;
    if (increase <= 0) throw refusal`Error: An increase must be of more than zero.`;
    creditCardOf(db, who.credit_card_account_id, who.user_id);
    const id = await record(db, who, increase, {
      requested_increase_amount: increase,
      submitted_at: TODAY,
      status: "PENDING",
    });
    if (!id) throw refusal`Error: That increase has been asked for before.`;
    return say`Request ${id} is pending: ${who.credit_card_account_id} asks for $${BigInt(increase).toLocaleString("en-US")} more.`;
  },
});

/** As in the reference, this misses a replacement ordered or a card closed during the conversation. */
function isBlocked(db: BankDb, card: Fields, { credit_card_account_id, user_id }: Holder): boolean {
  const disputes = rowsWhere(db.transaction_disputes, "user_id", user_id);
  const orders = rowsWhere(db.credit_card_orders, "credit_card_account_id", credit_card_account_id);
  return (
    disputes.some(({ status }) => isOneOf(status, ["SUBMITTED", "UNDER_REVIEW", "PENDING"])) ||
    orders.some(({ status }) => isOneOf(status, ["PENDING", "PROCESSING", "SHIPPED"])) ||
    isOneOf(String(card.account_status).toUpperCase(), ["PAST_DUE", "DELINQUENT", "COLLECTIONS", "CLOSED"])
  );
}

export const approveLimitIncrease: BankTool = discoverable({
  name: "approve_credit_limit_increase_5847",
  description: "Raises a credit card's limit.",
  kind: "write",
  parameters: { ...holder, new_credit_limit: z.int().describe("The whole new limit, in dollars.") },
  async run({ new_credit_limit, ...who }, { db, say }) {
    if (!allSet(...Object.values(who)) || new_credit_limit === null) throw missingArguments();
    const card = creditCardOf(db, who.credit_card_account_id, who.user_id);
    if (isBlocked(db, card, who)) throw refusal`Error: This limit cannot be raised for now.`;
    const [before, after] = [cardAmount(card.credit_limit), mustBeFloat(new_credit_limit)];
    const increase = after - before;
    card.credit_limit = dollars(after);
    await record(db, who, increase, {
      previous_limit: dollars(before),
      new_limit: dollars(after),
      increase_amount: dollars(increase),
      decision_date: TODAY,
      status: "APPROVED",
    });
    return say`The limit of ${who.credit_card_account_id} goes from $${cents(before)} to $${cents(after)}, up $${cents(increase)}, as of ${TODAY}.`;
  },
});

const DENIAL_REASONS = [
  "insufficient_account_age",
  "cooldown_period_active",
  "pending_disputes",
  "pending_replacement_card",
  "past_due_balance",
  "high_utilization",
  "insufficient_payment_history",
  "requested_amount_exceeds_limit",
  "other",
];

export const denyLimitIncrease: BankTool = discoverable({
  name: "deny_credit_limit_increase_5848",
  description: "Turns down a request for a higher credit limit.",
  kind: "write",
  parameters: { ...holder, denial_reason: choice("Why.", DENIAL_REASONS) },
  async run({ denial_reason, ...who }, { db, say }) {
    const id = who.credit_card_account_id;
    requireAll(id, who.user_id, denial_reason);
    if (!isOneOf(denial_reason, DENIAL_REASONS))
      throw refusal`Error: The reason for a denial must be among ${DENIAL_REASONS.join(", ")}`;
    if (!rowOf(db.credit_card_accounts, id)) throw noCreditCard(id);
    await record(db, who, 0, { denial_reason, decision_date: TODAY, status: "DENIED" });
    return say`Turned down a higher limit for ${id} (${denial_reason}) on ${TODAY}.`;
  },
});

export const getLimitHistory: BankTool = historyTool({
  name: "get_credit_limit_increase_history_4829",
  description: "Lists a credit card's requests for a higher limit, and the decisions.",
  table: "credit_limit_increase_requests",
  of: "credit_card_account_id",
  words: (say, id) => ({
    opening: say`Here are the requests for a higher limit.`,
    heading: say`Asked for ${id}:`,
    none: say`\nNo higher limit has been asked for.`,
  }),
});
