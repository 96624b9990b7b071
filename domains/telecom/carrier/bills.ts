import { z } from "zod";
import { Float, refusal } from "../../../src/core/index.ts";
import { fingerprint } from "../../../src/core/wording.ts";
import { type TelecomTool, tool } from "../kit.ts";
import { type BillingPeriod, NEXT_MONTH, TODAY } from "./calendar.ts";
import { billById, billsOf, customerById, customerId, firstBill } from "./records.ts";
import { Bill, type CarrierDb, type Customer } from "./state.ts";

export function openBill(
  db: CarrierDb,
  customer: Customer,
  head: BillingPeriod & Pick<Bill, "bill_id" | "status">,
): Bill {
  const bill: Bill = { ...head, customer_id: customer.customer_id, total_due: 0, line_items: [] };
  db.bills.push(bill);
  customer.bill_ids.push(bill.bill_id);
  return bill;
}

/** The customer's draft bill, which is opened if there is none. */
export function nextBill(db: CarrierDb, customer: Customer): Bill {
  // The reference draws these eight digits at random. Ours follow from the state, so that a replay gives the same bill.
  const bill_id = `B${fingerprint(`${db.bills.length} ${customer.customer_id}`).slice(0, 8)}`;
  return firstBill(db, customer, "Draft") ?? openBill(db, customer, { ...NEXT_MONTH, bill_id, status: "Draft" });
}

export function charge(bill: Bill, amount: number, description: string): void {
  bill.line_items.push({ description, amount, date: TODAY, item_type: amount < 0 ? "Credit" : "Charge" });
  bill.total_due += amount;
}

export const billTools: TelecomTool[] = [
  tool({
    name: "get_bills_for_customer",
    description: "Lists a customer's bills, from the newest back.",
    kind: "read",
    parameters: { customer_id: customerId, limit: z.int().default(12).describe("How many to list at most.") },
    returns: z.array(Bill),
    run({ customer_id, limit }, { db, sent }) {
      const bills = billsOf(db, customerById(db, customer_id));
      bills.sort((left, right) => right.issue_date.localeCompare(left.issue_date));
      if (limit === null) return bills;
      // The reference slices a list with it, which takes neither "2" nor 2.0.
      const whole = typeof limit === "boolean" || (Number.isInteger(limit) && !(sent.limit instanceof Float));
      if (!whole) throw new TypeError("limit must be an integer");
      return bills.slice(0, Number(limit));
    },
  }),
  tool({
    name: "send_payment_request",
    description: "Asks the customer, on their phone, to pay a bill. One at a time. A paid bill is not refused.",
    kind: "write",
    parameters: { customer_id: customerId, bill_id: z.string().describe("One of that customer's bills.") },
    run({ customer_id, bill_id }, { db, say }) {
      const customer = customerById(db, customer_id);
      if (firstBill(db, customer, "Awaiting Payment")) throw refusal`The customer has yet to answer an earlier request`;
      if (!customer.bill_ids.includes(bill_id)) throw refusal`${bill_id} is not a bill of ${customer_id}`;
      billById(db, bill_id).status = "Awaiting Payment";
      return say`The customer has been asked to pay ${bill_id}`;
    },
  }),
];
