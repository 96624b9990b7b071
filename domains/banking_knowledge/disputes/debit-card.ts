import { refusal } from "../../../src/core/index.ts";
import { asNumber, isOneOf, isSet, requireAll } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { cents, dollars, labelled, titled } from "../kit/format.ts";
import { historyTool } from "../kit/listings.ts";
import {
  accountId,
  choice,
  debitCardId,
  discoverable,
  flag,
  number,
  type Sent,
  text,
  transactionId,
  userId,
} from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { fileDispute, requireCardAction } from "./filing.ts";

const CATEGORIES = [
  "unauthorized_transaction",
  "atm_cash_discrepancy",
  "atm_deposit_not_credited",
  "duplicate_charge",
  "incorrect_amount",
  "goods_services_not_received",
  "recurring_charge_after_cancellation",
  "card_present_fraud",
  "card_not_present_fraud",
];
const FRAUD = ["unauthorized_transaction", "card_present_fraud", "card_not_present_fraud"];
const TRANSACTION_TYPES = [
  "pin_purchase",
  "signature_purchase",
  "online_purchase",
  "atm_withdrawal",
  "atm_deposit",
  "recurring_payment",
  "person_to_person",
];
const PIN_STATES = ["yes_shared", "yes_observed", "no", "unknown"];
const CARD_ACTIONS = ["keep_active", "freeze_pending_investigation", "close_and_reissue"];
const POLICE_REPORT_ABOVE = 500;

const parameters = {
  transaction_id: transactionId,
  account_id: accountId,
  card_id: debitCardId,
  user_id: userId,
  dispute_category: choice("What is wrong.", CATEGORIES),
  transaction_date: text("The day of the transaction, as MM/DD/YYYY."),
  discovery_date: text("The day the customer noticed, as MM/DD/YYYY."),
  disputed_amount: number("How much is disputed, in dollars."),
  transaction_type: choice("How the card was used.", TRANSACTION_TYPES),
  card_in_possession: flag("Whether they still have the card."),
  pin_compromised: choice("Whether anyone else knows the PIN.", PIN_STATES),
  contacted_merchant: flag("Whether they took it up with the merchant."),
  police_report_filed: flag("Whether they told the police."),
  written_statement_provided: flag("Whether they gave an account in writing."),
  provisional_credit_eligible: flag("Whether they are owed a credit while it is looked into."),
  customer_max_liability_amount: number("The most that they can be made to bear, in dollars."),
  card_action: choice("What becomes of the card.", CARD_ACTIONS),
};

function requireComplete(args: Sent<typeof parameters>): void {
  requireAll(
    args.transaction_id,
    args.account_id,
    args.card_id,
    args.user_id,
    args.transaction_date,
    args.discovery_date,
  );
  requireAll(
    args.dispute_category,
    args.disputed_amount,
    args.transaction_type,
    args.pin_compromised,
    args.card_action,
  );
  if (args.customer_max_liability_amount === null)
    throw refusal`Error: State the most that the customer is liable for.`;
  const answers = [
    args.card_in_possession,
    args.contacted_merchant,
    args.police_report_filed,
    args.written_statement_provided,
  ];
  if (answers.includes(null))
    throw refusal`Error: Answer on the card, the merchant, the police and the written statement.`;
}

export const disputeDebitCardCharge: BankTool = discoverable({
  name: "file_debit_card_transaction_dispute_6281",
  description: "Opens a dispute over a debit card transaction, under Regulation E.",
  kind: "write",
  parameters,
  async run(args, { db, say }) {
    requireComplete(args);
    const { customer_max_liability_amount, card_action, ...claim } = args;
    const { dispute_category: category, disputed_amount: amount, provisional_credit_eligible: eligible } = claim;
    if (!isOneOf(category, CATEGORIES)) throw refusal`Error: The category must be among ${CATEGORIES}`;
    if (!isOneOf(claim.transaction_type, TRANSACTION_TYPES))
      throw refusal`Error: The type of transaction must be among ${TRANSACTION_TYPES}`;
    if (!isOneOf(claim.pin_compromised, PIN_STATES))
      throw refusal`Error: The state of the PIN must be among ${PIN_STATES}`;
    const action = requireCardAction(card_action, CARD_ACTIONS);
    if (asNumber(amount) <= 0) throw refusal`Error: A dispute must be over more than zero.`;
    const [fraud, pinShared] = [FRAUD.includes(category), claim.pin_compromised === "yes_shared"];
    const id = await fileDispute(db.debit_card_disputes, {
      ...claim,
      provisional_credit_issued: eligible,
      provisional_credit_amount: isSet(eligible) ? amount : null,
      customer_max_liability_amount,
      card_action,
      is_fraud_category: fraud,
      pin_shared_voluntarily: pinShared,
      submitted_at: TODAY,
      status: "OPEN",
    });
    const needsPolice = fraud && !isSet(claim.police_report_filed) && Number(amount) > POLICE_REPORT_ABOVE;
    return [
      labelled({
        "Dispute ID": id,
        Transaction: claim.transaction_id,
        Account: claim.account_id,
        Category: titled(category),
        "Disputed Amount": dollars(amount),
        "Card Action": titled(action),
      }),
      isSet(eligible)
        ? say`A provisional credit of $${cents(amount)} follows within 10 working days.`
        : say`The guidelines allow no provisional credit here.`,
      pinShared && say`The customer gave the PIN away, which may make them liable.`,
      needsPolice && say`Fraud of this size should be reported to the police.`,
    ];
  },
});

export const getDebitCardDisputes: BankTool = historyTool({
  name: "get_debit_dispute_status_7483",
  description: "Lists a customer's debit card disputes, and where each stands.",
  table: "debit_card_disputes",
  of: "user_id",
  words: (say, id) => ({
    opening: say`Here are the debit card disputes.`,
    heading: say`Debits disputed by ${id}:`,
    none: say`\nThey have disputed no debit.`,
  }),
});
