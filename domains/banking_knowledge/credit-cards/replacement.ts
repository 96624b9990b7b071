import { z } from "zod";
import { refusal } from "../../../src/core/index.ts";
import { allSet, isSet, requireReason } from "../kit/arguments.ts";
import { TODAY } from "../kit/clock.ts";
import { labelled, titled } from "../kit/format.ts";
import { newId } from "../kit/ids.ts";
import { historyTool, requireCreditCard } from "../kit/listings.ts";
import { insert, rowOf } from "../kit/records.ts";
import { choice, creditCardId, discoverable, shippingAddress, userId } from "../kit/tool.ts";
import type { BankTool } from "../state.ts";

const REASONS = ["fraud_suspected", "lost", "stolen", "damaged", "expired", "other"];

export const replaceCreditCard: BankTool = discoverable({
  name: "order_replacement_credit_card_7291",
  description: "Cancels a credit card and sends a new one.",
  kind: "write",
  parameters: {
    credit_card_account_id: creditCardId,
    user_id: userId,
    shipping_address: shippingAddress,
    reason: choice("Why it is replaced.", REASONS),
    expedited_shipping: z.boolean().default(false).describe("Whether to send it quickly."),
  },
  async run(order, context) {
    const { db, say } = context;
    const { credit_card_account_id: id, user_id, shipping_address } = order;
    if (!allSet(id, user_id, shipping_address, order.reason))
      throw refusal`Error: A replacement needs a card, a customer, an address and a reason.`;
    const reason = requireReason(order.reason, REASONS);
    requireCreditCard(context, id);
    const order_id = await newId("ccord", ["credit_card_order", id, user_id, reason]);
    if (
      !insert(db.credit_card_orders, order_id, {
        order_id,
        ...order,
        order_date: TODAY,
        status: "ORDERED",
        old_card_cancelled: true,
      })
    )
      throw refusal`Error: That replacement has been ordered before.`;
    const card = rowOf(db.credit_card_accounts, id);
    if (card) Object.assign(card, { status: "CLOSED", closed_date: TODAY });
    const [method, days] = isSet(order.expedited_shipping) ? ["Expedited", "2-3"] : ["Standard", "7-10"];
    return [
      labelled({
        "Order ID": order_id,
        "Card Account": id,
        Reason: titled(reason),
        "Shipping Address": shipping_address,
        "Shipping Method": method,
        "Expected Delivery": `${days} business days`,
      }),
      "",
      say`The old card no longer works. The account stays, with a new card number and CVV.`,
    ];
  },
});

export const getReplacementOrders: BankTool = historyTool({
  name: "get_pending_replacement_orders_5765",
  description: "Lists the replacements ordered for a credit card.",
  table: "credit_card_orders",
  of: "credit_card_account_id",
  words: (say, id) => ({
    opening: say`Here are the replacement orders.`,
    heading: say`Ordered for ${id}:`,
    none: say`\nNo replacement has been ordered.`,
  }),
});
