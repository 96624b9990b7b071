import { z } from "zod";
import { refusal, validated } from "../../src/core/index.ts";
import { listOf } from "../shared/lists.ts";
import { firstItem, firstShortfall, planSwap, type Swap, totalDifference } from "./items.ts";
import { canPay, charge, credit, methodFor } from "./payments.ts";
import { addressLines, itemSwap, orderById, orderId } from "./records.ts";
import { Address, CancelReason, Order, type RetailDb, type RetailTool, tool } from "./state.ts";

/** Includes an order whose items were changed, which can no longer be cancelled or have them changed again. */
function unshippedOrder(db: RetailDb, id: string): Order {
  const order = orderById(db, id);
  if (!order.status.includes("pending")) throw refusal`Only a pending order can be changed`;
  return order;
}

function replaceItems(order: Order, swaps: Swap[]): void {
  const last = swaps.at(-1)?.variant;
  for (const { oldId, newId } of swaps) {
    // As in the reference, every item gets the last variant's price and options, and A→B, B→C can hit one item twice.
    Object.assign(firstItem(order, oldId), { item_id: newId, price: last?.price, options: last?.options });
  }
}

export const cancelPendingOrder: RetailTool = tool({
  name: "cancel_pending_order",
  description: "Cancels an order that is still pending and refunds it, once the customer has agreed.",
  kind: "write",
  parameters: { order_id: orderId, reason: z.string().describe("Either 'no longer needed' or 'ordered by mistake'.") },
  returns: Order,
  run({ order_id, reason }, { db }) {
    const order = orderById(db, order_id);
    if (order.status !== "pending") throw refusal`Only a pending order can be cancelled`;
    const accepted = CancelReason.options.find((option) => option === reason);
    if (!accepted) throw refusal`That is not an accepted reason for cancelling`;

    // As in the reference, earlier refunds are refunded too.
    const refunds = order.payment_history.map((entry) => ({ ...entry, transaction_type: "refund" as const }));
    for (const { payment_method_id, amount } of refunds) credit(methodFor(db, order, payment_method_id), amount);
    order.payment_history.push(...refunds);
    order.status = "cancelled";
    order.cancel_reason = accepted;
    return order;
  },
});

export const modifyPendingOrderAddress: RetailTool = tool({
  name: "modify_pending_order_address",
  description: "Sends a pending order to another address, once the customer has agreed.",
  kind: "write",
  parameters: { order_id: orderId, ...addressLines },
  returns: Order,
  run({ order_id, ...address }, { db }) {
    const order = unshippedOrder(db, order_id);
    order.address = validated(Address, address);
    return order;
  },
});

export const modifyPendingOrderItems: RetailTool = tool({
  name: "modify_pending_order_items",
  description: "Swaps items of a pending order for other variants, once the customer has agreed. Works once an order.",
  kind: "write",
  parameters: itemSwap,
  returns: Order,
  run({ order_id, item_ids, new_item_ids, payment_method_id }, { db }) {
    const order = orderById(db, order_id);
    if (order.status !== "pending") throw refusal`Only a pending order can be changed`;
    const oldIds = listOf(item_ids, "item_ids");
    const shortfall = firstShortfall(order, oldIds);
    if (shortfall) throw refusal`The order has too few of ${shortfall.id} to change`;
    const newIds = listOf(new_item_ids, "new_item_ids");
    if (newIds.length !== oldIds.length) throw refusal`Each item to change needs exactly one replacement`;
    const swaps = oldIds.map((oldId, index) => {
      if (oldId === newIds[index]) throw refusal`An item cannot replace itself`;
      return planSwap(db, order, oldId, newIds[index]);
    });

    // As in the reference, the difference is recorded unrounded, and no difference is a refund of nothing.
    const difference = totalDifference(swaps);
    const method = methodFor(db, order, payment_method_id);
    if (!canPay(method, difference)) throw refusal`The gift card holds less than the change costs`;
    charge(method, difference);
    const transaction_type = difference > 0 ? "payment" : "refund";
    order.payment_history.push({ transaction_type, amount: Math.abs(difference), payment_method_id });
    replaceItems(order, swaps);
    order.status = "pending (item modified)";
    return order;
  },
});

export const modifyPendingOrderPayment: RetailTool = tool({
  name: "modify_pending_order_payment",
  description: "Charges a pending order to another payment method and refunds the first, once the customer has agreed.",
  kind: "write",
  parameters: { order_id: orderId, payment_method_id: z.string().describe("The payment method to charge instead.") },
  returns: Order,
  run({ order_id, payment_method_id }, { db }) {
    const order = unshippedOrder(db, order_id);
    const method = methodFor(db, order, payment_method_id);
    const [paid, ...later] = order.payment_history;
    if (paid?.transaction_type !== "payment" || later.length > 0) {
      throw refusal`Only an order that was paid in one go can move to another payment method`;
    }
    if (paid.payment_method_id === payment_method_id) throw refusal`The order is already paid that way`;
    if (!canPay(method, paid.amount)) throw refusal`The gift card holds less than the order costs`;

    order.payment_history.push({ ...paid, payment_method_id }, { ...paid, transaction_type: "refund" });
    charge(method, paid.amount);
    credit(methodFor(db, order, paid.payment_method_id), paid.amount);
    return order;
  },
});
