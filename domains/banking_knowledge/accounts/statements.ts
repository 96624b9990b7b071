import { requireArgument } from "../kit/arguments.ts";
import { newestFirst, timeOf } from "../kit/clock.ts";
import { listed, printRows } from "../kit/listings.ts";
import { accountById, entriesWhere } from "../kit/records.ts";
import { accountId, discoverable, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

export const getAllAccounts: BankTool = discoverable({
  name: "get_all_user_accounts_by_user_id_3847",
  description: "Lists a customer's bank accounts and credit card accounts.",
  kind: "read",
  parameters: { user_id: userId },
  run({ user_id }, context) {
    const { say } = context;
    requireArgument("user_id", user_id);
    return [
      say`Here are the customer's accounts.`,
      "\nExecuted: get_all_user_accounts_by_user_id_3847",
      say`Held by ${user_id}:`,
      "\nBank Accounts:",
      listed(context, "accounts", "user_id", user_id) ?? say`  They have no bank account.`,
      "\nCredit Card Accounts:",
      listed(context, "credit_card_accounts", "user_id", user_id) ?? say`  They have no credit card.`,
    ];
  },
});

export const getAccountTransactions: BankTool = discoverable({
  name: "get_bank_account_transactions_9173",
  description: "Lists a bank account's transactions, newest first.",
  kind: "read",
  parameters: { account_id: accountId },
  run({ account_id }, { db, say }) {
    requireArgument("account_id", account_id);
    accountById(db, account_id);
    const rows = newestFirst(
      entriesWhere(db.bank_account_transaction_history, "account_id", account_id),
      ([, { date }]) => timeOf(date) ?? Number.NEGATIVE_INFINITY,
    );
    return [
      say`Here is the account's statement.`,
      "\nExecuted: get_bank_account_transactions_9173",
      say`Posted to ${account_id}:`,
      rows.length > 0 ? printRows(say, "bank_account_transaction_history", rows) : say`\nIt has no transactions.`,
    ];
  },
});
