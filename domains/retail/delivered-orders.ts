import { z } from "zod";
import { refusal, round } from "../../src/core/index.ts";
import { listOf } from "../shared/lists.ts";
import { firstShortfall, planSwap, totalDifference } from "./items.ts";
import { orderText } from "./orders.ts";
import { canPay, methodFor } from "./payments.ts";
import { itemSwap, orderById, orderId } from "./records.ts";
import { Order, type RetailTool, tool } from "./state.ts";

export const exchangeDeliveredOrderItems: RetailTool = tool({
  name: "exchange_delivered_order_items",
  description:
    "Asks to exchange delivered items for other variants, once the customer has agreed. Works once an order.",
  kind: "write",
  parameters: itemSwap,
  returns: Order,
  run({ order_id, item_ids, new_item_ids, payment_method_id }, { db }) {
    const order = orderById(db, order_id);
    if (order.status !== "delivered") throw refusal`Only a delivered order can be exchanged`;
    const oldIds = listOf(item_ids, "item_ids");
    const shortfall = firstShortfall(order, oldIds);
    if (shortfall) throw refusal`The order has too few of ${shortfall.id} to exchange`;
    const newIds = listOf(new_item_ids, "new_item_ids");
    if (newIds.length !== oldIds.length) throw refusal`Each item to exchange needs exactly one replacement`;
    const swaps = oldIds.map((oldId, index) => planSwap(db, order, oldId, newIds[index]));
    const difference = round(totalDifference(swaps), 2);
    const method = methodFor(db, order, payment_method_id);
    if (!canPay(method, difference)) throw refusal`The gift card holds less than the exchange costs`;

    // As in the reference, no money moves yet, and sorting each list alone forgets which item replaces which.
    order.status = "exchange requested";
    order.exchange_items = oldIds.toSorted();
    order.exchange_new_items = newIds.toSorted();
    order.exchange_payment_method_id = payment_method_id;
    order.exchange_price_difference = difference;
    return orderText(order);
  },
});

export const returnDeliveredOrderItems: RetailTool = tool({
  name: "return_delivered_order_items",
  description: "Asks to send delivered items back for a refund, once the customer has agreed. Works once an order.",
  kind: "write",
  parameters: {
    order_id: orderId,
    item_ids: z.array(z.string()).describe("The items to send back. Repeat an id for each unit."),
    payment_method_id: z.string().describe("Where the refund goes: the method that paid, or a gift card."),
  },
  returns: Order,
  run({ order_id, item_ids, payment_method_id }, { db }) {
    const order = orderById(db, order_id);
    if (order.status !== "delivered") throw refusal`Only a delivered order can be returned`;
    const method = methodFor(db, order, payment_method_id);
    if (method.source !== "gift_card" && payment_method_id !== order.payment_history[0]?.payment_method_id) {
      throw refusal`A refund goes to the method that paid, or to a gift card`;
    }
    const ids = listOf(item_ids, "item_ids");
    if (firstShortfall(order, ids)) throw refusal`The order does not hold all of those items`;

    order.status = "return requested";
    order.return_items = ids.toSorted();
    order.return_payment_method_id = payment_method_id;
    return order;
  },
});
