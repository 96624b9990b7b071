import { z } from "zod";
import { find, refusal } from "../../src/core/index.ts";
import type { Order, Product, RetailDb, User } from "./state.ts";

export function orderById(db: RetailDb, id: string): Order {
  const order = find(db.orders, id);
  if (!order) throw refusal`No order has that id`;
  return order;
}

export function userById(db: RetailDb, id: string): User {
  const user = find(db.users, id);
  if (!user) throw refusal`No customer has that id`;
  return user;
}

export function productById(db: RetailDb, id: string): Product {
  const product = find(db.products, id);
  if (!product) throw refusal`No product has that id`;
  return product;
}

export const orderId = z.string().describe("The order's id, with its leading '#'.");
export const userId = z.string().describe("The customer's id.");

export const addressLines = {
  address1: z.string().describe("Street and number."),
  address2: z.string().describe("Flat or suite. Empty if there is none."),
  city: z.string().describe("Town or city."),
  state: z.string().describe("Two-letter state code."),
  country: z.string().describe("Name of the country."),
  zip: z.string().describe("Five-digit postal code."),
};

export const itemSwap = {
  order_id: orderId,
  item_ids: z.array(z.string()).describe("The items to give up. Repeat an id for each unit."),
  new_item_ids: z.array(z.string()).describe("What replaces each, in the same order: a variant of the same product."),
  payment_method_id: z.string().describe("The customer's payment method that settles the difference in price."),
};
