import { type Fields, refusal, type Say } from "../../../src/core/index.ts";
import { allSet, hasDigits, isOneOf } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { labelled, titled } from "../kit/format.ts";
import { debitCardById, entriesWhere, fieldOr } from "../kit/records.ts";
import { debitCardId, discoverable, lastFourDigits, text } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { isAccountShut, requireFourDigits, requireGoodPin, requireNotActive, requireSameDigits } from "./checks.ts";

/** Each reason for issuing a card has one tool that activates it. */
interface Activation {
  name: string;
  description: string;
  reasons: string[];
  /** What becomes of the account's other active cards. */
  retire(say: Say, reason: string): Fields;
  heading(say: Say): string;
  reasonLabel?: string;
  /** `retired` lists those other cards' ids, and is empty if there were none. */
  advice(say: Say, reason: string, retired: string): (string | false)[];
}

const deactivated = (deactivation_reason: string): Fields => ({
  status: "DEACTIVATED",
  deactivated_date: TODAY,
  deactivation_reason,
});

const ACTIVATIONS: Activation[] = [
  {
    name: "activate_debit_card_8291",
    description: "Activates an account's first debit card.",
    reasons: ["new_account", "first_card"],
    retire: (say) => deactivated(say`A first card took over`),
    heading: (say) => say`The new card is active.`,
    advice: (say, _reason, retired) => [
      say`It works at ATMs and in shops.`,
      say`Sign it on the back.`,
      retired !== "" && say`\nThese cards no longer work: ${retired}`,
    ],
  },
  {
    name: "activate_debit_card_8292",
    description: "Activates a debit card that replaces one that was lost, stolen or misused.",
    reasons: ["lost", "stolen", "fraud"],
    retire: (say, reason) => deactivated(say`A replacement took over (${reason})`),
    heading: (say) => say`The replacement is active.`,
    reasonLabel: "Replacement Reason",
    advice: (say, reason, retired) => [
      say`The replacement can be used at once.`,
      "",
      say`To stay safe:`,
      say`- Look for charges that you did not make`,
      say`- Tell us at once of anything odd`,
      reason === "fraud" && say`- Choose a new password for online banking`,
      retired !== "" && say`\nFor safety, these cards no longer work: ${retired}`,
    ],
  },
  {
    name: "activate_debit_card_8293",
    description:
      "Activates a debit card that was reissued because of age, damage, an upgrade or the bank's own choice.",
    reasons: ["expired", "damaged", "upgrade", "bank_reissue"],
    retire: (say, reason) => ({
      status: "GRACE_PERIOD",
      grace_period_ends: TODAY,
      deactivation_reason: say`A reissue took over (${reason})`,
    }),
    heading: (say) => say`The reissued card is active.`,
    reasonLabel: "Reissue Reason",
    advice: (say, reason, retired) => [
      say`The reissued card can be used at once.`,
      retired !== "" && say`\nThese cards work for one more day: ${retired}`,
      retired !== "" && say`Then they stop by themselves.`,
      isOneOf(reason, ["expired", "bank_reissue"]) &&
        say`\nIf the number is new, give it to those who bill you regularly.`,
    ],
  },
];

export const activationTools: BankTool[] = ACTIVATIONS.map(({ name, description, reasons, reasonLabel, ...words }) =>
  discoverable({
    name,
    description,
    kind: "write",
    parameters: {
      card_id: debitCardId,
      last_4_digits: lastFourDigits,
      expiration_date: text("The expiry date on the card."),
      cvv: text("The three digits on its back."),
      pin: text("The four-digit PIN that the customer chooses."),
    },
    // As in the reference, the expiry date and the CVV are never compared with the card's.
    run(args, { db, say }) {
      const { card_id: id, last_4_digits, cvv, pin } = args;
      if (!allSet(...Object.values(args)))
        throw refusal`Error: Activation needs the card, its last digits, its expiry date, its CVV and a PIN.`;
      requireGoodPin(pin, say);
      if (!hasDigits(cvv, 3)) throw refusal`Error: A CVV has three digits.`;
      requireFourDigits(last_4_digits);
      const card = debitCardById(db, id);
      const reason = fieldOr(card, "issue_reason", "new_account");
      if (!isOneOf(reason, reasons)) {
        const right = ACTIVATIONS.find((other) => isOneOf(reason, other.reasons))?.name ?? "unknown";
        throw refusal`Error: A card issued as '${reason}' is activated by ${right}, not by ${name}.`;
      }
      requireNotActive(card, id);
      if (card.status !== "PENDING")
        throw refusal`Error: '${id}' is ${card.status}, and only a pending card can be activated.`;
      requireSameDigits(card, last_4_digits);
      if (isAccountShut(db, card))
        throw refusal`Error: The card cannot be activated, as its account '${card.account_id}' is not open.`;

      const others = entriesWhere(db.debit_cards, "account_id", card.account_id).filter(
        ([, { status }]) => status === "ACTIVE",
      );
      for (const [, other] of others) Object.assign(other, words.retire(say, reason));
      Object.assign(card, { status: "ACTIVE", activated_date: TODAY });
      return [
        words.heading(say),
        labelled({
          "Card ID": id,
          ...(reasonLabel && { [reasonLabel]: titled(reason) }),
          Status: "ACTIVE",
          "Activation Date": TODAY,
        }),
        "",
        ...words.advice(say, reason, others.map(([otherId]) => otherId).join(", ")),
      ];
    },
  }),
);
