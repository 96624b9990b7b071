import { find, float, refusal } from "../../../src/core/index.ts";
import { allSet, asNumber, isOneOf, requireAll, requireReason, truncated } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { cents, dollars, titled } from "../kit/format.ts";
import { newId, textSeed } from "../kit/ids.ts";
import { indented } from "../kit/json.ts";
import { lookUp, requireCreditCard } from "../kit/listings.ts";
import { insert, requireKey, rowOf } from "../kit/records.ts";
import { choice, creditCardId, discoverable, number, text, tool, transactionId, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { CARDS } from "./products.ts";

export const getCardTransactions: BankTool = tool({
  name: "get_credit_card_transactions_by_user",
  description: "Lists the transactions on all of a customer's credit cards.",
  kind: "read",
  parameters: { user_id: userId },
  run: ({ user_id }, context) => lookUp(context, "credit_card_transaction_history", "user_id", user_id),
});

export const submitTransaction: BankTool = tool({
  name: "submit_transaction",
  description: "Makes a purchase with a credit card, and earns its points.",
  kind: "write",
  parameters: {
    user_id: userId,
    credit_card_type: text("The card's full name."),
    merchant_name: text("Who is paid."),
    amount: number("The price, in dollars."),
    category: text("The kind of purchase, such as Travel."),
  },
  async run({ user_id, credit_card_type, merchant_name, amount, category }, { db, say }) {
    requireKey(credit_card_type);
    const card = find(CARDS, credit_card_type);
    if (!card) throw refusal`Error: '${credit_card_type}' is none of the bank's cards: ${Object.keys(CARDS)}`;
    const id = await newId(
      "txn",
      textSeed(["transaction", user_id, credit_card_type, merchant_name, cents(amount), category]),
    );
    const rate = card.bonus && isOneOf(category, card.bonus.categories) ? card.bonus.rate : card.base;
    const points = truncated(Number(amount) * rate);
    const purchase = {
      transaction_id: id,
      user_id,
      credit_card_type,
      merchant_name,
      transaction_amount: dollars(amount),
      transaction_date: TODAY,
      category,
      status: "COMPLETED",
      rewards_earned: `${BigInt(points)} points`,
    };
    if (!insert(db.credit_card_transaction_history, id, purchase))
      throw refusal`The purchase '${id}' is already on record.`;
    return say`Purchase ${id}: ${user_id} used the ${credit_card_type} at ${merchant_name} for $${cents(amount)} (${category}) on ${TODAY}, earning ${points} points at ${float(rate)}%.`;
  },
});

export const updateRewards: BankTool = discoverable({
  name: "update_transaction_rewards_3847",
  description: "Corrects the rewards that a credit card transaction earned.",
  kind: "write",
  parameters: { transaction_id: transactionId, new_rewards_earned: text("The right rewards, such as '120 points'.") },
  run(args, { db, say }) {
    const { transaction_id, new_rewards_earned } = args;
    requireAll(transaction_id, new_rewards_earned);
    const transaction = rowOf(db.credit_card_transaction_history, transaction_id);
    if (!transaction) throw refusal`Error: There is no transaction '${transaction_id}'.`;
    transaction.rewards_earned = new_rewards_earned;
    return say`Corrected with ${indented(args)}\n${transaction_id} now earns ${new_rewards_earned}.`;
  },
});

const CREDIT_REASONS = [
  "goodwill_adjustment",
  "promotional_credit",
  "annual_fee_reversal",
  "late_fee_reversal",
  "interest_charge_reversal",
  "dispute_resolution",
  "price_match",
  "retention_offer",
  "error_correction",
  "other",
];

export const applyStatementCredit: BankTool = discoverable({
  name: "apply_statement_credit_8472",
  description: "Puts a credit on a credit card's statement.",
  kind: "write",
  parameters: {
    user_id: userId,
    credit_card_account_id: creditCardId,
    amount: number("The credit, in dollars."),
    reason: choice("What it is for.", CREDIT_REASONS),
  },
  async run({ user_id, credit_card_account_id, amount, reason }, context) {
    const { db, say } = context;
    if (!allSet(user_id, credit_card_account_id, reason) || amount === null)
      throw refusal`Error: A statement credit needs a customer, a card, an amount and a reason.`;
    if (asNumber(amount) <= 0) throw refusal`Error: A credit must be of more than zero.`;
    const credit_reason = requireReason(reason, CREDIT_REASONS);
    requireCreditCard(context, credit_card_account_id);
    const category = "Statement Credit";
    const id = await newId(
      "txn",
      textSeed(["transaction", user_id, "STATEMENT_CREDIT", reason, cents(amount), category]),
    );
    const credit = {
      transaction_id: id,
      user_id,
      credit_card_account_id,
      credit_card_type: "N/A",
      merchant_name: `Rho-Bank ${category}`,
      transaction_amount: `-${dollars(amount)}`,
      transaction_date: TODAY,
      category,
      status: "COMPLETED",
      rewards_earned: "0 points",
      credit_reason,
    };
    if (!insert(db.credit_card_transaction_history, id, credit))
      throw refusal`Error: The credit '${id}' has been given before.`;
    return say`Credit ${id} for ${user_id} on ${credit_card_account_id}: $${cents(amount)} (${titled(credit_reason)}) on ${TODAY}.`;
  },
});
