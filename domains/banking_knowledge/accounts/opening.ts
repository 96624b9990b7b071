import { z } from "zod";
import { type Fields, find, refusal } from "../../../src/core/index.ts";
import { isOneOf, isSet, requireAll } from "../kit/arguments.ts";
import { daysSince, TODAY } from "../kit/clock.ts";
import { cents } from "../kit/format.ts";
import { digest } from "../kit/ids.ts";
import { accountById, balanceOf, fieldOr, insert, isOpen, rowsWhere } from "../kit/records.ts";
import { accountId, choice, discoverable, text, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

const TYPES = ["checking", "savings", "business_checking", "business_savings"] as const;
const PERSONAL = ["checking", "personal_checking"];

function holds(accounts: Fields[], types: string[], minimumDays = Number.NEGATIVE_INFINITY): boolean {
  return accounts.some(
    (account) =>
      isOneOf(fieldOr(account, "account_type", account.class ?? null), types) &&
      isOpen(account) &&
      (daysSince(account.date_opened) ?? 0) >= minimumDays,
  );
}

/** Whether a customer with these accounts may open one of each type. */
const ELIGIBLE: Record<(typeof TYPES)[number], (accounts: Fields[]) => boolean> = {
  checking: () => true,
  savings: (accounts) => holds(accounts, PERSONAL, 14),
  business_checking: (accounts) => !accounts.some(({ status }) => status === "CLOSED") && holds(accounts, PERSONAL),
  business_savings: (accounts) =>
    !accounts.some((account) => balanceOf(account) < 0) && holds(accounts, ["business_checking"], 30),
};

export const openAccount: BankTool = discoverable({
  name: "open_bank_account_4821",
  description: "Opens a bank account for a customer who qualifies.",
  kind: "write",
  parameters: {
    user_id: userId,
    account_type: choice("The kind of account.", TYPES),
    account_class: text("The product's full name."),
  },
  async run({ user_id, account_type, account_class }, { db, say }) {
    requireAll(user_id, account_type, account_class);
    if (!isOneOf(account_type, TYPES)) throw refusal`Error: The account type must be among ${TYPES}`;
    if (!ELIGIBLE[account_type](rowsWhere(db.accounts, "user_id", user_id)))
      throw refusal`Error: The customer does not qualify for this account.`;
    const account_id = await digest(["account", user_id, account_type, account_class]);
    const account = {
      account_id,
      user_id,
      account_type,
      account_class,
      current_holdings: "0.00",
      status: "OPEN",
      date_opened: TODAY,
    };
    if (!insert(db.accounts, account_id, account)) throw refusal`The account '${account_id}' has been opened before.`;
    return say`Opened ${account_id} for ${user_id}: ${account_type}, ${account_class}, on ${TODAY}.`;
  },
});

/** The fee for closing an account of these levels within so many days of opening it. */
const EARLY_CLOSURE: Record<string, { fee: number; days: number; levels: string[] }[]> = {
  checking: [
    { fee: 15, days: 30, levels: ["Light Blue", "Light Green", "Green Fee-Free"] },
    { fee: 25, days: 60, levels: ["Blue", "Green"] },
    { fee: 50, days: 90, levels: ["Evergreen"] },
    { fee: 100, days: 180, levels: ["Bluest"] },
  ],
  // The official data spells this class `saving`, so there these fees never apply.
  savings: [
    { fee: 20, days: 60, levels: ["Bronze"] },
    { fee: 35, days: 90, levels: ["Silver", "Silver Plus"] },
    { fee: 75, days: 180, levels: ["Gold", "Gold Plus", "Gold Years"] },
    { fee: 150, days: 270, levels: ["Platinum", "Platinum Plus", "Diamond Elite"] },
  ],
};

function earlyClosureFee(account: Fields): number {
  const terms = find(EARLY_CLOSURE, account.class)?.find(({ levels }) =>
    levels.some((level) => account.level === `${level} Account`),
  );
  const age = daysSince(account.date_opened);
  return terms && age !== undefined && age < terms.days ? terms.fee : 0;
}

export const closeAccount: BankTool = discoverable({
  name: "close_bank_account_7392",
  description: "Closes a bank account that holds nothing but any fee for closing it early.",
  kind: "write",
  parameters: {
    account_id: accountId,
    reason: text("Why it is being closed.").optional(),
    waive_early_closure_fee: z.boolean().default(false).describe("Whether to forgo the fee for closing early."),
  },
  run({ account_id, reason, waive_early_closure_fee }, { db, say, sent }) {
    if (!isSet(account_id)) throw refusal`Error: Say which account to close.`;
    const account = accountById(db, account_id);
    if (account.status === "CLOSED") throw refusal`Error: The account '${account_id}' was closed before.`;
    const balance = balanceOf(account);
    const waived = isSet(waive_early_closure_fee);
    const fee = waived ? 0 : earlyClosureFee(account);
    if (fee > 0 && balance < fee) throw refusal`Error: This account cannot be closed as it stands.`;
    if (balance !== fee) throw refusal`Error: Empty the account first. It holds $${cents(balance)}`;
    const closure_reason = Object.hasOwn(sent, "reason") ? reason : say`At the customer's request`;
    Object.assign(account, {
      status: "CLOSED",
      date_closed: TODAY,
      closure_reason,
      early_closure_fee_waived: waive_early_closure_fee,
    });
    const [type, product] = ["account_type", "account_class"].map((field) => fieldOr(account, field, "N/A"));
    return say`Closed ${account_id} (${type}, ${product}) on ${TODAY}. Reason: ${closure_reason}. Fee waived: ${waived ? "Yes" : "No"}`;
  },
});
