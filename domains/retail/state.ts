import { z } from "zod";
import { type Tool, toolkit } from "../../src/core/index.ts";

const ids = z.array(z.string());
const options = z.record(z.string(), z.string());

export const Variant = z.object({ item_id: z.string(), options, available: z.boolean(), price: z.number() });
export type Variant = z.output<typeof Variant>;

export const Product = z.object({ name: z.string(), product_id: z.string(), variants: z.record(z.string(), Variant) });
export type Product = z.output<typeof Product>;

export const Address = z
  .object({
    address1: z.string(),
    address2: z.string(),
    city: z.string(),
    country: z.string(),
    state: z.string(),
    zip: z.string(),
  })
  .meta({ title: "UserAddress" });

const PaymentMethod = z.union([
  z.object({ source: z.literal("credit_card"), id: z.string(), brand: z.string(), last_four: z.string() }),
  z.object({ source: z.literal("gift_card"), id: z.string(), balance: z.number() }),
  z.object({ source: z.literal("paypal"), id: z.string() }),
]);
export type PaymentMethod = z.output<typeof PaymentMethod>;

export const User = z.object({
  user_id: z.string(),
  name: z.object({ first_name: z.string(), last_name: z.string() }),
  address: Address,
  email: z.string(),
  payment_methods: z.record(z.string(), PaymentMethod),
  orders: ids,
});
export type User = z.output<typeof User>;

const OrderItem = z.object({
  name: z.string(),
  product_id: z.string(),
  item_id: z.string(),
  price: z.number(),
  options,
});
export type OrderItem = z.output<typeof OrderItem>;

const Transaction = z.object({
  transaction_type: z.enum(["payment", "refund"]),
  amount: z.number(),
  payment_method_id: z.string(),
});

export const CancelReason = z.enum(["no longer needed", "ordered by mistake"]);

export const Order = z.object({
  order_id: z.string(),
  user_id: z.string(),
  address: Address,
  items: z.array(OrderItem),
  status: z.enum([
    "processed",
    "pending",
    "pending (item modified)",
    "delivered",
    "cancelled",
    "exchange requested",
    "return requested",
  ]),
  fulfillments: z.array(z.object({ tracking_id: ids, item_ids: ids })),
  payment_history: z.array(Transaction),
  cancel_reason: CancelReason.nullish(),
  exchange_items: ids.nullish(),
  exchange_new_items: ids.nullish(),
  exchange_payment_method_id: z.string().nullish(),
  exchange_price_difference: z.number().nullish(),
  return_items: ids.nullish(),
  return_payment_method_id: z.string().nullish(),
});
export type Order = z.output<typeof Order>;

export const RetailDb = z.object({
  products: z.record(z.string(), Product),
  users: z.record(z.string(), User),
  orders: z.record(z.string(), Order),
});
export type RetailDb = z.output<typeof RetailDb>;

export type RetailTool = Tool<RetailDb, null>;
export const { tool } = toolkit<RetailDb>();
