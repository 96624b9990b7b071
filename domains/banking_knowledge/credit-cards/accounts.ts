import { z } from "zod";
import { float, refusal } from "../../../src/core/index.ts";
import { handedOver } from "../discovery/handing-over.ts";
import { isOneOf, toFloat } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { digest, digitsOf } from "../kit/ids.ts";
import { indented } from "../kit/json.ts";
import { lookUp, requireCreditCard } from "../kit/listings.ts";
import { insert } from "../kit/records.ts";
import { creditCardId, number, text, tool, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";
import { CARDS } from "./products.ts";

export const getCreditCards: BankTool = tool({
  name: "get_credit_card_accounts_by_user",
  description: "Lists a customer's credit card accounts.",
  kind: "read",
  parameters: { user_id: userId },
  run: ({ user_id }, context) => lookUp(context, "credit_card_accounts", "user_id", user_id),
});

export const applyForCreditCard: BankTool = tool({
  name: "apply_for_credit_card",
  description: "Applies for a credit card.",
  kind: "write",
  parameters: {
    card_type: text("The card's full name."),
    customer_name: text("Your full name."),
    annual_income: number("What you earn in a year, in dollars."),
    rho_bank_subscription: z.boolean().default(false).describe("Whether you have the bank's subscription."),
  },
  async run({ card_type, customer_name, annual_income: sent, rho_bank_subscription }, { db, say }) {
    const offered = Object.keys(CARDS).sort();
    if (!isOneOf(card_type, offered)) throw refusal`Error: The bank offers no '${card_type}', only ${offered}`;
    const income = toFloat(sent);
    if (income === undefined) throw refusal`Error: The income is not a number.`;
    const application = { card_type, customer_name, annual_income: float(income), rho_bank_subscription };
    const id = await digest(["credit_card", ...Object.values(application)]);
    if (
      !insert(db.credit_card_applications, id, { application_id: id, ...application, status: "PENDING", date: TODAY })
    )
      throw refusal`The application '${id}' is already on record.`;
    return say`Your application is in. Expect an answer by email in 5 to 7 working days.`;
  },
});

export const getCardLastDigits: BankTool = handedOver({
  name: "get_card_last_4_digits",
  description: "Shows the four digits that end your credit card's number.",
  kind: "read",
  // Called by its own name it logs the call, but the reference takes it for a read and drops that row when it grades.
  mutates: true,
  ungraded: true,
  parameters: { credit_card_account_id: creditCardId },
  async run(args, context) {
    requireCreditCard(context, args.credit_card_account_id);
    const digits = digitsOf(await digest(["card_last4", args.credit_card_account_id], 64), 4).padEnd(4, "0");
    return context.say`The card for ${indented(args)} ends in ${digits}`;
  },
});
