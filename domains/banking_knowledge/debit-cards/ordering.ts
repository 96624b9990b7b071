import { type Fields, float, refusal, str, type Value } from "../../../src/core/index.ts";
import { allSet, asText, isOneOf, toFloat } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { cents, dollars, labelled } from "../kit/format.ts";
import { digest, digitsOf, newId } from "../kit/ids.ts";
import { accountById, insert, rowOf, rowsWhere } from "../kit/records.ts";
import { accountId, choice, discoverable, number, shippingAddress, userId } from "../kit/tool.ts";
import type { BankDb, BankTool } from "../state.ts";
import { itemized, readFees } from "./fees.ts";

const DELIVERIES = ["STANDARD", "EXPEDITED", "RUSH"] as const;
const DAYS = { STANDARD: "7-10", EXPEDITED: "3-5", RUSH: "1-2" };
const DESIGNS = ["CLASSIC", "PREMIUM", "CUSTOM"];
const MINIMUM_BALANCE = 25;
/** The end of this month, four years on. */
const EXPIRY = "11/30/2029";

/** Checks that an account may have a new card, and gives its balance. */
function eligibleBalance(db: BankDb, id: Value, user: Value): number {
  const account = accountById(db, id);
  if (account.class !== "checking")
    throw refusal`Error: Debit cards need a checking account, and '${id}' is of class ${account.class}.`;
  if (account.status !== "OPEN")
    throw refusal`Error: Debit cards need an open account, and '${id}' is ${account.status}`;
  if (account.user_id !== user) throw refusal`Error: The account '${id}' is not held by '${user}'.`;
  // As in the reference, a balance written with `$`, as a transfer leaves it, reads as zero.
  const balance = toFloat(str(account.current_holdings).replaceAll(",", "")) ?? 0;
  if (balance < MINIMUM_BALANCE)
    throw refusal`Error: A debit card needs $25 in the account, which holds $${cents(balance)}`;
  if (rowsWhere(db.debit_card_orders, "account_id", id).some(({ status }) => status === "PENDING"))
    throw refusal`Error: A card for '${id}' is on its way already.`;
  if (rowsWhere(db.debit_cards, "account_id", id).some(({ status }) => status === "ACTIVE"))
    throw refusal`Error: '${id}' has its one active card.`;
  return balance;
}

/** Decides which tool activates the card. Only the account's first closed card counts. */
function issueReason(earlier: Fields[]): string {
  const closedFor = earlier.find(({ status }) => status === "CLOSED")?.closure_reason;
  if (closedFor === "fraud_suspected") return "fraud";
  if (isOneOf(closedFor, ["lost", "stolen", "fraud"])) return closedFor;
  return earlier.length > 0 ? "first_card" : "new_account";
}

/** The id depends on the day, so a second card for one account is not stored. */
async function issueCard(db: BankDb, account_id: Value, user_id: Value, card_design: string): Promise<string> {
  const card_id = await newId("dbc", ["debit_card", account_id, user_id, TODAY]);
  const digits = async (part: string, count: number) =>
    digitsOf(await digest(["card_details", card_id, part], 2 * count), count).padStart(count, "0");
  insert(db.debit_cards, card_id, {
    card_id,
    account_id,
    user_id,
    cardholder_name: str(rowOf(db.users, user_id)?.name ?? "cardholder").toUpperCase(),
    last_4_digits: await digits("last4", 4),
    cvv: await digits("cvv", 3),
    status: "PENDING",
    issue_date: TODAY,
    expiration_date: EXPIRY,
    card_design,
    issue_reason: issueReason(rowsWhere(db.debit_cards, "account_id", account_id)),
  });
  return card_id;
}

export const orderDebitCard: BankTool = discoverable({
  name: "order_debit_card_5739",
  description: "Orders a debit card for a checking account, and charges the fees to it.",
  kind: "write",
  parameters: {
    account_id: accountId,
    user_id: userId,
    delivery_option: choice("How fast it is sent.", DELIVERIES),
    delivery_fee: number("The fee for that delivery, in dollars."),
    card_design: choice("How it looks.", DESIGNS),
    design_fee: number("The fee for that design, in dollars."),
    shipping_address: shippingAddress,
    excess_replacement_fee: number("The fee for one replacement too many, in dollars.").optional(),
  },
  async run(args, { db, say }) {
    const { account_id, user_id, shipping_address } = args;
    const fees = readFees(args.delivery_fee, args.design_fee, args.excess_replacement_fee);
    if (!fees || !allSet(account_id, user_id, args.delivery_option, args.card_design, shipping_address))
      throw refusal`Error: An order needs an account, a customer, a delivery, a design, their fees and an address.`;
    const delivery_option = asText(args.delivery_option, "upper").toUpperCase();
    if (!isOneOf(delivery_option, DELIVERIES)) throw refusal`Error: The delivery must be among ${DELIVERIES}`;
    const card_design = asText(args.card_design, "upper").toUpperCase();
    if (!DESIGNS.includes(card_design)) throw refusal`Error: The design must be among ${DESIGNS}`;
    const balance = eligibleBalance(db, account_id, user_id);
    const total = Number(fees.total_fee);
    if (balance < total) throw refusal`Error: Fees of $${cents(total)} are more than the balance of $${cents(balance)}`;

    const order_id = await newId("dcord", ["debit_card_order", account_id, user_id, delivery_option]);
    const expected_delivery = `${DAYS[delivery_option]} business days`;
    const order = { order_id, account_id, user_id, delivery_option, card_design, shipping_address, ...fees };
    if (!insert(db.debit_card_orders, order_id, { ...order, order_date: TODAY, expected_delivery, status: "PENDING" }))
      throw refusal`Error: That card has been ordered before.`;
    if (total > 0) {
      accountById(db, account_id).current_holdings = cents(balance - total);
      const transaction_id = `btxn_dcfee_${order_id.slice(-8)}`;
      const description = say`FEES FOR A NEW CARD: ${itemized(fees, " ")}`;
      insert(db.bank_account_transaction_history, transaction_id, {
        transaction_id,
        account_id,
        date: TODAY,
        description,
        amount: float(-total),
        type: "debit_card_fee",
        status: "posted",
      });
    }
    return [
      say`The debit card is ordered.`,
      labelled({
        "Order ID": order_id,
        "Card ID": await issueCard(db, account_id, user_id, card_design),
        "Linked Account": account_id,
        "Delivery Option": delivery_option,
        "Card Design": card_design,
        "Shipping Address": shipping_address,
        "Expected Delivery": expected_delivery,
      }),
      "",
      say`The customer has to call and activate it when it comes.`,
      total > 0
        ? say`Fees of $${cents(total)} (${itemized(fees, ": ")}) were taken from ${account_id}.`
        : say`There are no fees.`,
      total > 0 && `New Account Balance: ${dollars(balance - total)}`,
    ];
  },
});
