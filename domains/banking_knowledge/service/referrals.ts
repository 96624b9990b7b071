import { refusal, type Value } from "../../../src/core/index.ts";
import { handedOver } from "../discovery/handing-over.ts";
import { TODAY } from "../kit/clock.ts";
import { digest, textSeed } from "../kit/ids.ts";
import { indented } from "../kit/json.ts";
import { lookUp } from "../kit/listings.ts";
import { insert } from "../kit/records.ts";
import { text, tool, userId } from "../kit/tool.ts";
import type { BankDb, BankTool } from "../state.ts";

function refer(db: BankDb, referral_id: string, referrer_id: Value, referred_account_type: Value): boolean {
  return insert(db.referrals, referral_id, {
    referral_id,
    referrer_id,
    referred_account_type,
    referral_status: "NO_PROGRESS",
    date: TODAY,
  });
}

export const getReferrals: BankTool = tool({
  name: "get_referrals_by_user",
  description: "Lists the referrals that a customer has made.",
  kind: "read",
  parameters: { user_id: userId },
  run: ({ user_id }, context) => lookUp(context, "referrals", "referrer_id", user_id),
});

export const submitReferral: BankTool = tool({
  name: "submit_referral",
  description: "Refers someone for an account.",
  kind: "write",
  parameters: { user_id: userId, account_type: text("The kind of account to refer them for.") },
  async run({ user_id, account_type }, { db, say }) {
    const id = await digest(textSeed(["referral", user_id, account_type]));
    if (!refer(db, id, user_id, account_type)) throw refusal`The referral '${id}' is already on record.`;
    return say`Referral ${id} by ${user_id} for ${account_type} was made on ${TODAY}. Pass its id on.`;
  },
});

export const getReferralLink: BankTool = handedOver({
  name: "get_referral_link",
  description: "Makes a link with which to refer someone for a credit card.",
  kind: "write",
  parameters: { user_id: userId, card_name: text("The card's full name.") },
  async run(args, { db, say }) {
    const id = await digest(["referral_link", args.user_id, args.card_name]);
    const outcome = refer(db, id, args.user_id, args.card_name)
      ? say`Referral ${id} has the link https://rhobank.com/refer/${id}`
      : say`You already have a link for this card.`;
    return say`A referral link was asked for with ${indented(args)}\n` + outcome;
  },
});
