import { refusal } from "../../../src/core/index.ts";
import { allSet, isOneOf, requireAll, requireReason } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { titled } from "../kit/format.ts";
import { newId } from "../kit/ids.ts";
import { indented } from "../kit/json.ts";
import { historyTool, requireCreditCard } from "../kit/listings.ts";
import { insert, rowOf } from "../kit/records.ts";
import { choice, creditCardId, discoverable, text, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

const CLOSURE_REASONS = [
  "annual_fee",
  "not_using_card",
  "found_better_card",
  "unhappy_with_rewards",
  "simplifying_finances",
  "negative_experience",
  "other",
];

export const logClosureReason: BankTool = discoverable({
  name: "log_credit_card_closure_reason_4521",
  description: "Records why a customer wants to close a credit card.",
  kind: "write",
  parameters: {
    credit_card_account_id: creditCardId,
    user_id: userId,
    closure_reason: choice("Why.", CLOSURE_REASONS),
  },
  async run(args, { db, say }) {
    const { credit_card_account_id: id, user_id, closure_reason } = args;
    requireAll(id, user_id, closure_reason);
    if (!isOneOf(closure_reason, CLOSURE_REASONS))
      throw refusal`Error: The reason for closing must be among ${CLOSURE_REASONS}`;
    const record_id = await newId("clsr", ["closure_reason", id, user_id]);
    insert(db.credit_card_closure_reasons, record_id, { record_id, ...args, logged_at: TODAY, status: "LOGGED" });
    return say`Noted ${indented(args)}\n'${closure_reason}' is on record for ${id}.`;
  },
});

export const getClosureReasons: BankTool = historyTool({
  name: "get_closure_reason_history_8293",
  description: "Lists the reasons given before for closing a credit card.",
  table: "credit_card_closure_reasons",
  of: "credit_card_account_id",
  words: (say, id) => ({
    opening: say`Here are the reasons given for closing.`,
    heading: say`Given for ${id}:`,
    none: say`\nNobody has asked to close it.`,
  }),
});

const FLAGS = ["annual_fee_waived", "promotional_apr", "rewards_bonus", "other"];
const FLAG_REASONS = ["retention_offer", "loyalty_benefit", "promotional", "error_correction", "other"];

export const flagCreditCard: BankTool = discoverable({
  name: "apply_credit_card_account_flag_6147",
  description: "Grants a credit card a benefit until some date, such as an offer to keep its holder.",
  kind: "write",
  parameters: {
    credit_card_account_id: creditCardId,
    user_id: userId,
    flag_type: choice("The benefit.", FLAGS),
    expiration_date: text("When it ends, as MM/DD/YYYY."),
    reason: choice("Why it is granted.", FLAG_REASONS),
  },
  async run(args, context) {
    const { db, say } = context;
    const { credit_card_account_id: id, user_id, flag_type, expiration_date } = args;
    if (!allSet(...Object.values(args)))
      throw refusal`Error: A flag needs a card, a customer, a type, an end date and a reason.`;
    if (!isOneOf(flag_type, FLAGS)) throw refusal`Error: The flag must be among ${FLAGS}`;
    const reason = requireReason(args.reason, FLAG_REASONS);
    requireCreditCard(context, id);
    const flag_id = await newId("ccflag", ["account_flag", id, flag_type, expiration_date]);
    const flag = {
      flag_id,
      credit_card_account_id: id,
      user_id,
      flag_type,
      effective_date: TODAY,
      expiration_date,
      reason,
      applied_at: TODAY,
      status: "ACTIVE",
    };
    if (!insert(db.credit_card_account_flags, flag_id, flag))
      throw refusal`Error: The flag '${flag_id}' has been set before.`;
    return say`Flag ${flag_id} on ${id} for ${user_id}: ${titled(flag_type)} from ${TODAY} to ${expiration_date} (${titled(reason)}).`;
  },
});

export const closeCreditCard: BankTool = discoverable({
  name: "close_credit_card_account_7834",
  description: "Closes a credit card account for good.",
  kind: "write",
  parameters: { credit_card_account_id: creditCardId, user_id: userId },
  run(args, context) {
    const { credit_card_account_id: id, user_id } = args;
    if (!allSet(id, user_id)) throw refusal`Error: Closing needs a card and a customer.`;
    requireCreditCard(context, id);
    const card = rowOf(context.db.credit_card_accounts, id);
    if (!card) throw refusal`Error: '${id}' could not be closed.`;
    Object.assign(card, { status: "CLOSED", closed_date: TODAY, closed_by: user_id });
    return context.say`Done with ${indented(args)}\n${id} is now closed.`;
  },
});
