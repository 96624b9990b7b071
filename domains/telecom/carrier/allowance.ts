import { z } from "zod";
import { fixed, float, inLocalCurrency, refusal } from "../../../src/core/index.ts";
import { type TelecomTool, tool } from "../kit.ts";
import { charge, nextBill } from "./bills.ts";
import { CYCLE_END } from "./calendar.ts";
import { customerById, customersLine, ownedLine, planById } from "./records.ts";

export const getDataUsage: TelecomTool = tool({
  name: "get_data_usage",
  description: "Shows how much data a line has used in this cycle, against its allowance and top-ups.",
  kind: "read",
  parameters: customersLine,
  run(args, { db }) {
    const line = ownedLine(db, args);
    return {
      line_id: line.line_id,
      data_used_gb: float(line.data_used_gb),
      data_limit_gb: float(planById(db, line.plan_id).data_limit_gb),
      data_refueling_gb: float(line.data_refueling_gb),
      cycle_end_date: CYCLE_END,
    };
  },
});

export const refuelData: TelecomTool = tool({
  name: "refuel_data",
  description: "Tops up a line's data, and puts the cost on the customer's next bill.",
  kind: "write",
  parameters: { ...customersLine, gb_amount: z.number().describe("Gigabytes to add.") },
  run(args, { db, sent, say, setting }) {
    // As in the reference, the line need not be active, nothing is rounded, and the amount is quoted as it was sent.
    const line = ownedLine(db, args);
    if (!["number", "boolean"].includes(typeof args.gb_amount)) throw new TypeError("gb_amount must be a number");
    const gigabytes = Number(args.gb_amount);
    if (gigabytes <= 0) throw refusal`A top-up has to be more than zero`;
    const price = planById(db, line.plan_id).data_refueling_price_per_gb;
    const cost = gigabytes * price;

    line.data_refueling_gb += gigabytes;
    const bill = nextBill(db, customerById(db, args.customer_id));
    charge(bill, cost, inLocalCurrency(setting, say`Top-up of ${sent.gb_amount} GB, $${float(price)} each`));
    return {
      message: inLocalCurrency(
        setting,
        say`${sent.gb_amount} GB went onto ${line.line_id}, costing $${fixed(cost, 2)}`,
      ),
      new_data_refueling_gb: float(line.data_refueling_gb),
      charge: float(cost),
    };
  },
});
