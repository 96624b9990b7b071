import { z } from "zod";
import { refusal } from "../../../src/core/index.ts";
import { type TelecomFunction, taskFunction } from "../kit.ts";
import { charge, openBill } from "./bills.ts";
import { LAST_MONTH } from "./calendar.ts";
import { suspend } from "./lines.ts";
import {
  billById,
  customerById,
  customerId,
  customersLine,
  firstBill,
  lineById,
  ownedLine,
  planById,
} from "./records.ts";

/** What a task does to the carrier's records before the conversation. */
export const carrierSetUp: TelecomFunction[] = [
  taskFunction({
    name: "set_data_usage",
    parameters: { ...customersLine, data_used_gb: z.number() },
    run(args, { db }) {
      ownedLine(db, args).data_used_gb = args.data_used_gb;
    },
  }),
  taskFunction({
    name: "suspend_line_for_overdue_bill",
    parameters: { ...customersLine, new_bill_id: z.string(), contract_ended: z.boolean() },
    run({ customer_id, line_id, new_bill_id, contract_ended }, { db, say }) {
      const line = lineById(db, line_id);
      if (line.status !== "Active") throw refusal`Only an active line can be cut off for debt`;
      const price = planById(db, line.plan_id).price_per_month;
      if (price <= 0) throw refusal`A free plan leaves nothing to owe`;
      const customer = customerById(db, customer_id);
      if (firstBill(db, customer, "Overdue")) throw refusal`The customer is behind on another bill`;

      const bill = openBill(db, customer, { ...LAST_MONTH, bill_id: new_bill_id, status: "Overdue" });
      charge(bill, price, say`Monthly price of ${line_id}`);
      suspend(line);
      if (contract_ended) line.contract_end_date = LAST_MONTH.period_end;
    },
  }),
];

export const carrierAssertions: TelecomFunction[] = [
  taskFunction({
    name: "assert_data_refueling_amount",
    parameters: { ...customersLine, expected_amount: z.number() },
    run: (args, { db }) => Math.abs(ownedLine(db, args).data_refueling_gb - args.expected_amount) < 1e-6,
  }),
  taskFunction({
    name: "assert_line_status",
    parameters: { ...customersLine, expected_status: z.string() },
    run: (args, { db }) => ownedLine(db, args).status === args.expected_status,
  }),
  taskFunction({
    name: "assert_overdue_bill_exists",
    parameters: { customer_id: customerId, overdue_bill_id: z.string() },
    // As in the reference, this one fails where the others would answer false.
    run({ customer_id, overdue_bill_id: id }, { db }) {
      if (!customerById(db, customer_id).bill_ids.includes(id)) throw refusal`The customer has no bill ${id}`;
      if (billById(db, id).status !== "Overdue") throw refusal`${id} is not past due`;
      return true;
    },
  }),
  taskFunction({
    name: "assert_no_overdue_bill",
    parameters: { overdue_bill_id: z.string() },
    run({ overdue_bill_id }, { db }) {
      const bill = db.bills.find(({ bill_id }) => bill_id === overdue_bill_id);
      return !bill || bill.status === "Paid";
    },
  }),
];
