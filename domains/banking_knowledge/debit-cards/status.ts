import { type Fields, refusal } from "../../../src/core/index.ts";
import { allSet, asText, isOneOf, isSet, requireReason } from "../kit/arguments.ts";
import { newestFirst, TODAY } from "../kit/clock.ts";
import { labelled, titled } from "../kit/format.ts";
import { indented } from "../kit/json.ts";
import { accountById, classOf, debitCardById, entriesWhere } from "../kit/records.ts";
import { accountId, choice, debitCardId, discoverable } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { isAccountShut, requireCardId, requireNotActive } from "./checks.ts";

/** Stored fields that are shown under another name, after the rest. */
const SHOWN_AS = { last_4_digits: "card_number_last_4", issue_date: "date_issued", created_date: "date_issued" };

function shown([card_id, stored]: [string, Fields]): Fields {
  const card: Fields = { card_id, ...stored };
  for (const [field, name] of Object.entries(SHOWN_AS)) {
    if (!(field in card) || name in card) continue;
    card[name] = card[field] ?? null;
    delete card[field];
  }
  return card;
}

export const getDebitCards: BankTool = discoverable({
  name: "get_debit_cards_by_account_id_7823",
  description: "Lists every debit card that a checking account has had.",
  kind: "read",
  parameters: { account_id: accountId },
  run({ account_id: id }, { db, say }) {
    if (!isSet(id)) throw refusal`Error: Say whose cards to list.`;
    if (!isOneOf(classOf(accountById(db, id)), ["checking", "business_checking"]))
      throw refusal`Error: Only checking accounts have debit cards, and '${id}' is not one.`;
    const cards = entriesWhere(db.debit_cards, "account_id", id).map(shown);
    if (cards.length === 0) return say`'${id}' has had no debit card.`;
    // As in the reference, dates are compared as text, month first.
    return indented(newestFirst(cards, (card) => String(card.date_issued ?? "")));
  },
});

const AT_RISK = ["lost", "stolen", "fraud_suspected"];
const CLOSURE_REASONS = [...AT_RISK, "damaged", "no_longer_needed", "account_closing"];

export const closeDebitCard: BankTool = discoverable({
  name: "close_debit_card_4721",
  description: "Closes a debit card for good.",
  kind: "write",
  parameters: { card_id: debitCardId, reason: choice("Why.", CLOSURE_REASONS) },
  run({ card_id: id, reason: sent }, { db, say }) {
    if (!allSet(id, sent)) throw refusal`Error: Closing needs a debit card and a reason.`;
    const reason = requireReason(asText(sent, "lower").toLowerCase(), CLOSURE_REASONS);
    const card = debitCardById(db, id);
    const { status } = card;
    if (!isOneOf(status, ["ACTIVE", "PENDING"]))
      throw refusal`Error: '${id}' is ${status}, and only an active or pending card can be closed.`;
    Object.assign(card, { status: "CLOSED", closed_date: TODAY, closure_reason: reason });
    return [
      say`The debit card is closed.`,
      labelled({
        "Card ID": id,
        "Previous Status": status,
        "New Status": "CLOSED",
        "Closure Reason": titled(reason),
        "Closure Date": TODAY,
      }),
      "",
      ...(AT_RISK.includes(reason)
        ? [say`For safety, it stopped working at once.`, say`Charges under way may yet be paid.`]
        : []),
      reason === "fraud_suspected" && say`The customer should dispute any charge that they did not make.`,
      reason === "fraud_suspected" && say`They should choose a new password for online banking too.`,
      "",
      say`This cannot be undone, but a new card can be ordered.`,
      say`Those who bill this card regularly will need another.`,
    ];
  },
});

export const freezeDebitCard: BankTool = discoverable({
  name: "freeze_debit_card_3892",
  description: "Stops a debit card from working until it is unfrozen.",
  kind: "write",
  parameters: { card_id: debitCardId },
  run({ card_id: id }, { db, say }) {
    requireCardId(id);
    const card = debitCardById(db, id);
    if (card.status === "FROZEN") throw refusal`Error: The debit card '${id}' was frozen before.`;
    if (card.status !== "ACTIVE")
      throw refusal`Error: '${id}' is ${card.status}, and only an active card can be frozen.`;
    Object.assign(card, { status: "FROZEN", frozen_date: TODAY });
    return [
      say`The debit card is frozen.`,
      labelled({ "Card ID": id, Status: "FROZEN", "Frozen Date": TODAY }),
      "",
      say`Until it is unfrozen:`,
      say`- It buys nothing`,
      say`- It pays no regular bills`,
      say`- Charges approved before may yet be paid`,
      "",
      say`The customer can undo this by phone or in the app.`,
      say`A card that is gone for good is better closed.`,
    ];
  },
});

export const unfreezeDebitCard: BankTool = discoverable({
  name: "unfreeze_debit_card_3893",
  description: "Makes a frozen debit card work again.",
  kind: "write",
  parameters: { card_id: debitCardId },
  run({ card_id: id }, { db, say }) {
    requireCardId(id);
    const card = debitCardById(db, id);
    requireNotActive(card, id);
    if (card.status !== "FROZEN")
      throw refusal`Error: '${id}' is ${card.status}, and only a frozen card can be unfrozen.`;
    if (isAccountShut(db, card))
      throw refusal`Error: The card stays frozen, as its account '${card.account_id}' is not open.`;
    Object.assign(card, { status: "ACTIVE", unfrozen_date: TODAY });
    return [
      say`The debit card is unfrozen.`,
      labelled({ "Card ID": id, Status: "ACTIVE", "Unfrozen Date": TODAY }),
      "",
      say`It can be used again at once.`,
      say`Payments go through as usual.`,
    ];
  },
});
