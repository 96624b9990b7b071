import { equals, refusal } from "../../../src/core/index.ts";
import { handedOver } from "../discovery/handing-over.ts";
import { allSet, toFloat } from "../kit/arguments.ts";
import { cents, dollars } from "../kit/format.ts";
import { indented } from "../kit/json.ts";
import { accountById, balanceOf, isOpen, requireOpen, rowOf } from "../kit/records.ts";
import { accountId, discoverable, number, text } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

export const transferFunds: BankTool = discoverable({
  name: "transfer_funds_between_bank_accounts_7291",
  description: "Moves money from one open bank account to another.",
  kind: "write",
  parameters: {
    source_account_id: text("The account that pays."),
    destination_account_id: text("The account that receives."),
    amount: number("How much to move, in dollars."),
  },
  run({ source_account_id: from, destination_account_id: to, amount: sent }, { db, say }) {
    if (!allSet(from, to) || sent === null) throw refusal`Error: A transfer needs both accounts and an amount.`;
    const amount = toFloat(sent);
    if (amount === undefined) throw refusal`Error: '${sent}' is not an amount.`;
    if (amount <= 0) throw refusal`Error: A transfer must be of more than zero.`;
    if (equals(from, to)) throw refusal`Error: A transfer needs two different accounts.`;
    const source = rowOf(db.accounts, from);
    if (!source) throw refusal`Error: There is no account '${from}' to pay from.`;
    const destination = rowOf(db.accounts, to);
    if (!destination) throw refusal`Error: There is no account '${to}' to pay into.`;
    if (!isOpen(source)) throw refusal`Error: The paying account '${from}' is not open.`;
    if (!isOpen(destination)) throw refusal`Error: The receiving account '${to}' is not open.`;
    const available = balanceOf(source);
    if (available < amount)
      throw refusal`Error: The account holds $${cents(available)}, too little to send $${cents(amount)}.`;
    const [left, reached] = [available - amount, balanceOf(destination) + amount];
    source.current_holdings = dollars(left);
    destination.current_holdings = dollars(reached);
    return say`Moved $${cents(amount)} from ${from} (now $${cents(left)}) to ${to} (now $${cents(reached)}).`;
  },
});

export const depositCheck: BankTool = handedOver({
  name: "deposit_check_3847",
  description: "Pays a check into one of your accounts from a photo of it.",
  kind: "write",
  parameters: { account_id: accountId, check_amount: number("The check's amount, in dollars.") },
  run(args, { db, say }) {
    const { account_id, check_amount } = args;
    const amount = toFloat(check_amount);
    if (amount === undefined) throw refusal`Error: '${check_amount}' is not an amount for a check.`;
    if (amount <= 0) throw refusal`Error: A check must be for more than zero.`;
    const account = accountById(db, account_id);
    requireOpen(account, account_id);
    const before = balanceOf(account);
    account.current_holdings = dollars(before + amount);
    return say`Deposited ${indented(args)}\n${account_id} gains $${cents(amount)}, going from $${cents(before)} to $${cents(before + amount)}.`;
  },
});
