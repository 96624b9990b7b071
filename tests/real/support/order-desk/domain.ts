import { defineDomain, fileText, find, refusal, toolkit, z } from "tau-edge/domain";

const Db = z.object({ orders: z.record(z.string(), z.object({ open: z.boolean() })) });
const { tool } = toolkit<z.infer<typeof Db>>();

const cancelOrder = tool({
  name: "cancel_order",
  description: "Cancels an order.",
  kind: "write",
  parameters: { id: z.string() },
  run({ id }, { db }) {
    const order = find(db.orders, id);
    if (!order) throw refusal`No order has the id ${id}`;
    order.open = false;
    return "The order is cancelled.";
  },
});

export default defineDomain({
  name: "order-desk",
  about: "Cancelling an order",
  files: ["policy.md"],
  policy: (setting) => fileText(setting, "policy.md"),
  database: { file: "db.json", schema: Db },
  tools: [cancelOrder],
});
