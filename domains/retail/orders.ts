import { z } from "zod";
import { dump, dumps } from "../../src/core/index.ts";
import { orderById, orderId } from "./records.ts";
import { Order, type RetailTool, tool } from "./state.ts";

const OrderWithEmptyExchange = Order.extend({ exchange_price_difference: z.int() });

/** An order that may hold an exchange. As in the reference, an exchange of no items costs `0`, not `0.0`. */
export function orderText(order: Order): string {
  return dumps(dump(order.exchange_items?.length === 0 ? OrderWithEmptyExchange : Order, order));
}

export const getOrderDetails: RetailTool = tool({
  name: "get_order_details",
  description: "Shows an order: its status, items, address and payments.",
  kind: "read",
  parameters: { order_id: orderId },
  returns: Order,
  run: ({ order_id }, { db }) => orderText(orderById(db, order_id)),
});
