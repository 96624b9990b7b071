import { expect, test } from "vitest";
import { retail } from "../../domains/retail/index.ts";
import { startSmall } from "../support/small-world.ts";
import { testEveryTool } from "../support/tool-table.ts";

const address = { address1: "1 Elm St", address2: "", city: "Reno", country: "USA", state: "NV", zip: "89501" };
const variant = (item_id: string, price: number) => ({ item_id, options: { size: item_id }, available: true, price });

function order(order_id: string, status: string) {
  const items = [variant("S", 10.1), variant("S", 10.1)].map((item) => ({ ...item, name: "Mug", product_id: "mug" }));
  const payment_history = [{ transaction_type: "payment", amount: 20.2, payment_method_id: "card" }];
  return { order_id, user_id: "ada", address, items, status, fulfillments: [], payment_history };
}

const start = () =>
  startSmall(retail, {
    products: {
      mug: {
        name: "Mug",
        product_id: "mug",
        variants: { S: variant("S", 10.1), M: variant("M", 12), L: variant("L", 15) },
      },
    },
    users: {
      ada: {
        user_id: "ada",
        name: { first_name: "Ada", last_name: "Lee" },
        address,
        email: "ada@example.com",
        payment_methods: {
          gift: { source: "gift_card", id: "gift", balance: 30 },
          card: { source: "paypal", id: "card" },
        },
        orders: ["#1", "#2"],
      },
    },
    orders: { "#1": order("#1", "pending"), "#2": order("#2", "delivered") },
  });

const swap = { item_ids: ["S", "S"], new_item_ids: ["M", "L"], payment_method_id: "gift" };

test("changed items all take the last variant's price, and the order can then not be cancelled", async () => {
  const { call, changes } = await start();
  await call("modify_pending_order_items", { order_id: "#1", ...swap });
  expect(changes()).toMatchObject({
    "orders/#1/items": [
      { item_id: "M", price: 15, options: { size: "L" } },
      { item_id: "L", price: 15, options: { size: "L" } },
    ],
    "users/ada/payment_methods/gift/balance": 23.2,
  });
  expect(await call("cancel_pending_order", { order_id: "#1", reason: "no longer needed" })).toBe(
    "Error: Only a pending order can be cancelled",
  );
});

test("an exchange records its cost and moves no money", async () => {
  const { call, changes } = await start();
  await call("exchange_delivered_order_items", { order_id: "#2", ...swap });
  expect(changes()).toEqual({
    "orders/#2/status": "exchange requested",
    "orders/#2/exchange_items": ["S", "S"],
    "orders/#2/exchange_new_items": ["L", "M"],
    "orders/#2/exchange_payment_method_id": "gift",
    "orders/#2/exchange_price_difference": 6.8,
  });
});

test("cancelling after a change of payment refunds every entry of the history", async () => {
  const { call } = await start();
  await call("modify_pending_order_payment", { order_id: "#1", payment_method_id: "gift" });
  const cancelled = await call("cancel_pending_order", { order_id: "#1", reason: "ordered by mistake" });
  expect(JSON.parse(cancelled).payment_history).toHaveLength(6);
  expect(await call("get_user_details", { user_id: "ada" })).toContain('"balance": 30.0');
});

test("more units than the order holds cannot be returned", async () => {
  const { call, changes } = await start();
  const request = { order_id: "#2", item_ids: ["S", "S", "S"], payment_method_id: "card" };
  expect(await call("return_delivered_order_items", request)).toBe("Error: The order does not hold all of those items");
  expect(changes()).toEqual({});
});

const moved = { ...address, address1: "2 Oak St" };

testEveryTool(start, {
  find_user_id_by_email: [
    { email: "ADA@example.com" },
    ["ignores case", {}, /^ada$/],
    ["refuses a stranger", { email: "zed@example.com" }, "Error: No customer"],
  ],
  find_user_id_by_name_zip: [
    { first_name: "ada", last_name: "LEE", zip: "89501" },
    ["ignores case", {}, /^ada$/],
    ["needs the zip code too", { zip: "89502" }, "Error: No customer"],
  ],
  get_user_details: [
    { user_id: "ada" },
    ["shows them", {}, "ada@example.com"],
    ["refuses an unknown id", { user_id: "zed" }, "Error: No customer"],
  ],
  get_order_details: [
    { order_id: "#2" },
    ["shows it", {}, '"status": "delivered"'],
    ["needs the # sign", { order_id: "2" }, "Error: No order"],
  ],
  get_product_details: [
    { product_id: "mug" },
    ["shows every variant", {}, /"S".*"M".*"L"/],
    ["refuses an item's id", { product_id: "M" }, "Error: No product"],
  ],
  get_item_details: [
    { item_id: "M" },
    ["shows it", {}, '"price": 12.0'],
    ["refuses a product's id", { item_id: "mug" }, "Error: No item"],
  ],
  list_all_product_types: [{}, ["gives ids by name", {}, '{"Mug": "mug"}']],
  modify_user_address: [
    { user_id: "ada", ...moved },
    ["leaves their orders alone", {}, { "users/ada/address": { address1: "2 Oak St" } }],
  ],
  modify_pending_order_address: [
    { order_id: "#1", ...moved },
    ["changes that order alone", {}, { "orders/#1/address": { address1: "2 Oak St" } }],
    ["refuses a delivered order", { order_id: "#2" }, "Error: Only a pending order"],
  ],
  modify_pending_order_items: [
    { order_id: "#1", ...swap },
    ["refuses the same item", { new_item_ids: ["S", "M"] }, "Error: An item cannot replace itself"],
  ],
  modify_pending_order_payment: [
    { order_id: "#1", payment_method_id: "card" },
    ["refuses the same method", {}, "Error: The order is already paid that way"],
  ],
  cancel_pending_order: [
    { order_id: "#1", reason: "too dear" },
    ["refuses an unlisted reason", {}, "Error: That is not an accepted reason"],
  ],
  exchange_delivered_order_items: [
    { order_id: "#1", ...swap },
    ["refuses a pending order", {}, "Error: Only a delivered order"],
  ],
  return_delivered_order_items: [
    { order_id: "#2", item_ids: ["S"], payment_method_id: "gift" },
    [
      "records the request, and moves no money",
      {},
      {
        "orders/#2": { status: "return requested", return_payment_method_id: "gift" },
        "orders/#2/return_items": { 0: "S" },
      },
    ],
    ["refuses a pending order", { order_id: "#1" }, "Error: Only a delivered order"],
  ],
  calculate: [{ expression: "(7 + 2) / 4" }, ["works out a sum", {}, /^2\.25$/]],
  transfer_to_human_agents: [{ summary: "Wants a person" }, ["only answers", {}, "A person will take over"]],
});
