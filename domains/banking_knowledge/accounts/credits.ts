import { type Fields, float, refusal, round, type Say, type Value } from "../../../src/core/index.ts";
import { allSet, isOneOf, missingArguments, toFloat } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { cents, dollars } from "../kit/format.ts";
import { digest } from "../kit/ids.ts";
import { accountById, balanceOf, classOf, fieldOr, requireOpen, rowOf } from "../kit/records.ts";
import { accountId, choice, discoverable, number, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

const STATEMENT_LINES = {
  rebate_credit: (say: Say) => say`REBATE`,
  fee_refund: (say: Say) => say`REFUNDED FEE`,
  interest_correction: (say: Say) => say`CORRECTED INTEREST`,
  goodwill_credit: (say: Say) => say`GESTURE OF GOODWILL`,
};

interface Terms {
  name: string;
  product: "checking" | "savings";
  types: (keyof typeof STATEMENT_LINES)[];
  requireProduct(account: Fields, id: Value): void;
  /** How the new balance is written, which differs between the two tools and is graded. */
  written(balance: number): string;
}

function creditTool({ name, product, types, requireProduct, written }: Terms): BankTool {
  return discoverable({
    name,
    description: `Credits a ${product} account.`,
    kind: "write",
    parameters: {
      account_id: accountId,
      amount: number("The credit, in dollars."),
      credit_type: choice("What it is for.", types),
    },
    async run({ account_id, amount: sent, credit_type: type }, { db, say }) {
      if (!allSet(account_id, type) || sent === null) throw missingArguments();
      const amount = toFloat(sent);
      if (amount === undefined) throw refusal`Error: The credit is not a number.`;
      if (amount <= 0) throw refusal`Error: A credit must be of more than zero.`;
      if (!isOneOf(type, types)) throw refusal`Error: The credit type must be among ${types}`;
      const account = accountById(db, account_id);
      requireProduct(account, account_id);
      requireOpen(account, account_id);
      const before = balanceOf(account);
      account.current_holdings = written(before + amount);
      const id = `txn_${await digest([`${product}_credit`, account_id, type, float(amount), TODAY])}`;
      // As in the reference, the same credit given twice is paid twice and listed once.
      db.bank_account_transaction_history.data[id] = {
        transaction_id: id,
        account_id,
        date: TODAY,
        description: STATEMENT_LINES[type](say),
        amount: float(amount),
        type,
        status: "posted",
      };
      return say`Posted ${id} to ${account_id}: ${type} of $${cents(amount)}, taking it from $${cents(before)} to $${cents(before + amount)}.`;
    },
  });
}

export const creditChecking: BankTool = creditTool({
  name: "apply_checking_account_credit_5829",
  product: "checking",
  types: ["rebate_credit", "fee_refund"],
  requireProduct(account, id) {
    if (classOf(account) !== "checking")
      throw refusal`Error: This credit is for checking accounts, and '${id}' is not one.`;
  },
  written: dollars,
});

export const creditSavings: BankTool = creditTool({
  name: "apply_savings_account_credit_6831",
  product: "savings",
  types: ["interest_correction", "fee_refund", "goodwill_credit"],
  requireProduct(account, id) {
    if (!isOneOf(classOf(account), ["saving", "savings"]))
      throw refusal`Error: This credit is for savings accounts, and '${id}' is not one.`;
  },
  written: cents,
});

export const reportInterestDiscrepancy: BankTool = discoverable({
  name: "submit_interest_discrepancy_report_7294",
  description: "Reports that an account has earned interest at the wrong rate.",
  kind: "write",
  parameters: {
    account_id: accountId,
    user_id: userId,
    expected_apy: number("The yield that was due, in percent."),
    actual_apy: number("The yield that was paid, in percent."),
    amount_difference: number("The interest that is missing, in dollars."),
  },
  // Nothing is stored: the reference files the report in a table that does not exist.
  async run({ account_id, user_id, expected_apy, actual_apy, amount_difference }, { db, say }) {
    const figures = [expected_apy, actual_apy, amount_difference];
    if (!allSet(account_id, user_id) || figures.includes(null)) throw missingArguments();
    const [due, paid, shortfall] = figures.map(toFloat);
    if (due === undefined || paid === undefined || shortfall === undefined)
      throw refusal`Error: Both yields and the difference have to be numbers.`;
    const level = fieldOr(accountById(db, account_id), "level", "Unknown");
    const user = rowOf(db.users, user_id);
    if (!user) throw refusal`Error: There is no customer '${user_id}'.`;
    const id = `IDR_${await digest(["interest_report", account_id, user_id, float(due), float(paid), TODAY])}`;
    const [customer, gap] = [fieldOr(user, "name", "Unknown"), float(round(due - paid, 4))];
    return say`Filed ${id} on ${account_id} (${level}) for ${customer}: ${float(due)}% was due and ${float(paid)}% paid, a gap of ${gap}% or $${cents(shortfall)}.`;
  },
});
