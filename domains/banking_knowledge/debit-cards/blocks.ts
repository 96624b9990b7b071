import { type Fields, refusal, type Say, type Value } from "../../../src/core/index.ts";
import { isOneOf, isSet, requireArgument } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { labelled } from "../kit/format.ts";
import { debitCardById } from "../kit/records.ts";
import { choice, debitCardId, discoverable, flag, type Reply } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { requireCardId } from "./checks.ts";

export const blockRecurringPayments: BankTool = discoverable({
  name: "set_debit_card_recurring_block_7382",
  description: "Blocks or allows all recurring payments from a debit card.",
  kind: "write",
  parameters: { card_id: debitCardId, block_recurring: flag("True to block them, false to allow them.") },
  run({ card_id: id, block_recurring }, { db, say }) {
    requireArgument("card_id", id);
    const card = debitCardById(db, id);
    const status = String(card.status ?? "").toUpperCase();
    if (status !== "ACTIVE")
      throw refusal`Error: Recurring payments are set on an active card, and this one is '${status}'.`;
    card.recurring_blocked = block_recurring;
    return isSet(block_recurring)
      ? say`Within a day, ${id} stops paying recurring charges. Single purchases still work.`
      : say`Within a day, ${id} pays recurring charges again.`;
  },
});

function clearVelocityBlock(card: Fields, id: Value, say: Say): Reply {
  if (!isSet(card.velocity_blocked)) throw refusal`Error: '${id}' has no velocity block.`;
  Object.assign(card, { velocity_blocked: false, velocity_cleared_date: TODAY });
  return [
    say`The velocity block is lifted.`,
    labelled({ "Card ID": id, "Cleared Date": TODAY }),
    "",
    say`The card works as before.`,
    say`It is still watched, and if such use comes back`,
    say`so may the block.`,
  ];
}

function clearAlert(card: Fields, id: Value, say: Say): Reply {
  if (!isSet(card.fraud_alert_active)) throw refusal`Error: '${id}' has no fraud alert.`;
  if (card.alert_source === "bank_initiated")
    throw refusal`Error: The bank raised this alert, and only its security team can lift it. Transfer the customer.`;
  Object.assign(card, { fraud_alert_active: false, alert_source: null, fraud_alert_cleared_date: TODAY });
  return [
    say`The fraud alert is lifted.`,
    labelled({ "Card ID": id, "Cleared Date": TODAY }),
    "",
    say`The card carries no alert now.`,
    say`Payments go through as usual.`,
    "",
    say`The customer should look for charges that they did not make.`,
  ];
}

const REASONS = ["customer_verified", "velocity_clear"];

export const clearFraudAlert: BankTool = discoverable({
  name: "clear_debit_card_fraud_alert_4892",
  description: "Lifts a fraud alert or a velocity block from a debit card.",
  kind: "write",
  parameters: { card_id: debitCardId, reason: choice("The first lifts an alert, the second a block.", REASONS) },
  run({ card_id: id, reason }, { db, say }) {
    requireCardId(id);
    if (!isSet(reason)) throw refusal`Error: Give a reason.`;
    if (!isOneOf(reason, REASONS)) throw refusal`Error: '${reason}' lifts nothing. Use one of ${REASONS.join(", ")}`;
    const clear = reason === "velocity_clear" ? clearVelocityBlock : clearAlert;
    return clear(debitCardById(db, id), id, say);
  },
});
