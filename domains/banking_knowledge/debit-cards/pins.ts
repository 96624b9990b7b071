import { refusal, type Say, type Value } from "../../../src/core/index.ts";
import { allSet, hasDigits } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { labelled } from "../kit/format.ts";
import { debitCardById } from "../kit/records.ts";
import { debitCardId, discoverable, lastFourDigits, type Reply, text } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { requireFourDigits, requireGoodPin, requireSameDigits } from "./checks.ts";

const newPin = text("The four-digit PIN to use from now on.");

function confirmation(say: Say, id: Value, heading: string, note: string | false): Reply {
  return [
    heading,
    labelled({ "Card ID": id, "PIN Changed": TODAY }),
    "",
    say`It holds from now on.`,
    note,
    say`It works at ATMs and at the till.`,
    "",
    say`Keep it secret.`,
  ];
}

export const resetPin: BankTool = discoverable({
  name: "reset_debit_card_pin_6284",
  description: "Sets a new PIN for a customer who has forgotten theirs, and unlocks the card.",
  kind: "write",
  parameters: { card_id: debitCardId, last_4_digits: lastFourDigits, new_pin: newPin },
  run({ card_id: id, last_4_digits, new_pin }, { db, say }) {
    if (!allSet(id, last_4_digits, new_pin))
      throw refusal`Error: A reset needs the card, its last digits and the new PIN.`;
    requireFourDigits(last_4_digits);
    requireGoodPin(new_pin, say);
    const card = debitCardById(db, id);
    requireSameDigits(card, last_4_digits);
    if (card.status !== "ACTIVE")
      throw refusal`Error: A PIN is reset on an active card, and this one is ${card.status}.`;
    Object.assign(card, { pin_last_changed: TODAY, pin_locked: false, pin_attempts_remaining: 3 });
    return confirmation(say, id, say`The PIN is reset.`, say`The card is no longer locked.`);
  },
});

export const changePin: BankTool = discoverable({
  name: "change_debit_card_pin_6285",
  description: "Sets a new PIN for a customer who knows their present one.",
  kind: "write",
  parameters: { card_id: debitCardId, current_pin: text("The PIN in use now."), new_pin: newPin },
  // No PIN is stored, so any four digits pass for the current one.
  run({ card_id: id, current_pin, new_pin }, { db, say }) {
    if (!allSet(id, current_pin, new_pin))
      throw refusal`Error: A change needs the card, its present PIN and the new one.`;
    if (!hasDigits(current_pin, 4)) throw refusal`Error: The present PIN has four digits.`;
    requireGoodPin(new_pin, say);
    if (current_pin === new_pin) throw refusal`Error: That is the present PIN.`;
    const card = debitCardById(db, id);
    if (card.status !== "ACTIVE")
      throw refusal`Error: A PIN is changed on an active card, and this one is ${card.status}.`;
    card.pin_last_changed = TODAY;
    return confirmation(say, id, say`The PIN is changed.`, false);
  },
});
