import { z } from "zod";
import { refusal } from "../../../src/core/index.ts";
import { allSet, isSet, toFloat, toInteger } from "../kit/arguments.ts";
import { newestFirst } from "../kit/clock.ts";
import { cents, dollars } from "../kit/format.ts";
import { balanceOf, cardAmount, creditCardOf, rowOf, rowsWhere } from "../kit/records.ts";
import { creditCardId, discoverable, number, text, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

export const payCreditCard: BankTool = discoverable({
  name: "pay_credit_card_from_checking_9182",
  description: "Pays off some or all of a credit card's balance from its holder's checking account.",
  kind: "write",
  parameters: {
    user_id: userId,
    checking_account_id: text("The account that pays."),
    credit_card_account_id: creditCardId,
    amount: number("The payment, in dollars."),
  },
  run({ user_id, checking_account_id: from, credit_card_account_id: to, amount: sent }, { db, say }) {
    if (!allSet(user_id, from, to) || sent === null)
      throw refusal`Error: A payment needs a customer, both accounts and an amount.`;
    const amount = toFloat(sent);
    if (amount === undefined) throw refusal`Error: The payment is not a number.`;
    if (amount <= 0) throw refusal`Error: A payment must be of more than zero.`;
    const checking = rowOf(db.accounts, from);
    if (!checking) throw refusal`Error: There is no checking account '${from}'.`;
    if (checking.user_id !== user_id) throw refusal`Error: The checking account '${from}' is not held by '${user_id}'.`;
    if (checking.class !== "checking")
      throw refusal`Error: Payments come from checking accounts, and '${from}' is not one.`;
    const available = balanceOf(checking);
    if (amount > available)
      throw refusal`Error: The account holds $${cents(available)}, too little to pay $${cents(amount)}.`;
    const card = creditCardOf(db, to, user_id);
    const owed = cardAmount(card.current_balance);
    if (amount > owed) throw refusal`Error: $${cents(amount)} is more than the $${cents(owed)} that is owed.`;
    checking.current_holdings = cents(available - amount);
    card.current_balance = dollars(owed - amount);
    return say`Paid $${cents(amount)} from ${from} to ${to}. The account holds $${cents(available - amount)}, and the card owes $${cents(owed - amount)}.`;
  },
});

export const getPaymentHistory: BankTool = discoverable({
  name: "get_payment_history_6183",
  description: "Lists a credit card's latest payments, and counts how many in a row were on time.",
  kind: "read",
  parameters: { credit_card_account_id: creditCardId, months: z.int().describe("How many monthly payments to show.") },
  run({ credit_card_account_id: id, months: sent }, { db, say }) {
    if (!isSet(id) || sent === null) throw refusal`Error: A payment history needs a card and a number of months.`;
    const months = toInteger(sent);
    if (months === undefined) throw refusal`Error: The months are not a whole number.`;
    if (months <= 0) throw refusal`Error: Ask for one month or more.`;
    // As in the reference, dates are compared as text, so December comes before a later year's January.
    const all = newestFirst(rowsWhere(db.payment_history, "credit_card_account_id", id), (payment) =>
      String(payment.payment_date ?? ""),
    );
    if (all.length === 0) return say`No payments have been made to '${id}'.`;
    const payments = all.slice(0, months);
    const firstLate = payments.findIndex(({ status }) => status !== "ON_TIME");
    return [
      say`Payments to '${id}' over ${months} months:`,
      say`On time in a row: ${firstLate < 0 ? payments.length : firstLate}`,
      ...payments.map(({ payment_date, amount, status }) => say`- ${payment_date}: ${amount}, ${status}`),
    ];
  },
});
