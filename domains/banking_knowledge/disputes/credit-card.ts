import { refusal } from "../../../src/core/index.ts";
import { handedOver } from "../discovery/handing-over.ts";
import { isOneOf, isSet, requireAll } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { dollars, labelled, titled } from "../kit/format.ts";
import { indented } from "../kit/json.ts";
import { historyTool } from "../kit/listings.ts";
import { insert } from "../kit/records.ts";
import { choice, discoverable, flag, lastFourDigits, number, text, transactionId, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { disputeId, fileDispute, requireCardAction } from "./filing.ts";

const NAME = "file_credit_card_transaction_dispute_4829";
const CARD_ACTIONS = ["keep_active", "cancel_and_reissue"];
const RESOLUTIONS = ["full_refund", "partial_refund"];
const REASONS = [
  "unauthorized_fraudulent_charge",
  "duplicate_charge",
  "incorrect_amount",
  "goods_services_not_received",
  "goods_services_not_as_described",
  "canceled_subscription_still_charging",
  "refund_never_processed",
];

export const disputeCreditCardCharge: BankTool = discoverable({
  name: NAME,
  description: "Opens a dispute over a charge to a credit card.",
  kind: "write",
  parameters: {
    transaction_id: transactionId,
    card_action: choice("What becomes of the card.", CARD_ACTIONS),
    card_last_4_digits: lastFourDigits,
    full_name: text("The cardholder's name."),
    user_id: userId,
    phone: text("Their phone number."),
    email: text("Their email address."),
    address: text("Their postal address."),
    contacted_merchant: flag("Whether they took it up with the merchant."),
    purchase_date: text("The day of the charge, as MM/DD/YYYY."),
    issue_noticed_date: text("The day they noticed, as MM/DD/YYYY."),
    dispute_reason: choice("What is wrong.", REASONS),
    resolution_requested: choice("What they want.", RESOLUTIONS),
    eligible_for_provisional_credit: flag("Whether they are owed a credit while it is looked into."),
    partial_refund_amount: number("How much they want back, for a partial refund.").optional(),
  },
  async run(args, { db, say }) {
    const { transaction_id, user_id, card_action, card_last_4_digits, full_name, ...rest } = args;
    const { eligible_for_provisional_credit: eligible, ...claim } = rest;
    const { dispute_reason: reason, resolution_requested: resolution, partial_refund_amount: refund } = claim;
    requireAll(transaction_id, user_id);
    requireCardAction(card_action, CARD_ACTIONS);
    if (!isOneOf(reason, REASONS)) throw refusal`Error: The reason for a dispute must be among ${REASONS}`;
    if (!isOneOf(resolution, RESOLUTIONS)) throw refusal`Error: The resolution must be among ${RESOLUTIONS}`;
    if (resolution === "partial_refund" && refund === null) throw refusal`Error: A partial refund needs its amount.`;
    const id = await fileDispute(db.transaction_disputes, {
      transaction_id,
      user_id,
      card_action,
      card_last_4_digits,
      full_name,
      ...claim,
      eligible_for_provisional_credit: eligible,
      provisional_credit_given: eligible,
      submitted_at: TODAY,
      status: "SUBMITTED",
    });
    return [
      say`The dispute is open, and will be looked at within 10 working days.`,
      "",
      labelled({
        Executed: NAME,
        "Dispute ID": id,
        Transaction: transaction_id,
        Reason: titled(reason),
        "Resolution Requested": titled(resolution),
      }),
      isSet(refund) && `Partial Refund Amount: ${dollars(refund)}`,
      isSet(eligible)
        ? say`A provisional credit follows within 2 working days.`
        : say`No provisional credit is given for now.`,
    ];
  },
});

export const getCreditCardDisputes: BankTool = historyTool({
  name: "get_user_dispute_history_7291",
  description: "Lists a customer's disputes over credit card charges.",
  table: "transaction_disputes",
  of: "user_id",
  words: (say, id) => ({
    opening: say`Here are the credit card disputes.`,
    heading: say`Charges disputed by ${id}:`,
    none: say`\nThey have disputed no credit card charge.`,
  }),
});

export const disputeCashBack: BankTool = handedOver({
  name: "submit_cash_back_dispute_0589",
  description: "Disputes the rewards that one of your purchases earned.",
  kind: "write",
  parameters: { user_id: userId, transaction_id: transactionId },
  async run(args, { db, say }) {
    const dispute_id = await disputeId(args.user_id, args.transaction_id);
    const settledAtOnce = isSet(db.task_config.data.dispute_settings?.auto_resolve_disputes);
    const dispute = {
      dispute_id,
      ...args,
      submitted_at: TODAY,
      status: settledAtOnce ? "RESOLVED" : "SUBMITTED",
      ...(settledAtOnce && { resolution: "APPROVED" }),
    };
    const status = settledAtOnce ? say`It is upheld, and the rewards are now to be corrected.` : say`It awaits review.`;
    const outcome = insert(db.cash_back_disputes, dispute_id, dispute)
      ? `Dispute ID: ${dispute_id}\n${status}`
      : say`You have disputed this purchase before.`;
    return say`Rewards were disputed with ${indented(args)}\n` + outcome;
  },
});
