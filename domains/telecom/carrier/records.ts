import { z } from "zod";
import { foldsLookUps, refusal, type Setting } from "../../../src/core/index.ts";
import { textOf } from "../kit.ts";
import type { Bill, CarrierDb, Customer, Device, Line, Plan } from "./state.ts";

export const customerId = z.string().describe("The customer's id.");
export const customersLine = { customer_id: customerId, line_id: z.string().describe("One of that customer's lines.") };

export function customerById(db: CarrierDb, id: string): Customer {
  const customer = db.customers.find(({ customer_id }) => customer_id === id);
  if (!customer) throw refusal`No customer has the id ${id}`;
  return customer;
}

const digitsOf = (number: string): string => number.replace(/\P{Nd}/gu, "");

/** The first record that has a number. From release 2.0 only the digits count, and it must be the only one. */
function holderOf<Holder>(
  holders: Holder[],
  numbersOf: (holder: Holder) => string[],
  number: string,
  setting?: Setting,
): Holder | undefined {
  if (!setting || !foldsLookUps(setting)) return holders.find((holder) => numbersOf(holder).includes(number));
  const wanted = digitsOf(textOf(number, "phone_number"));
  const [only, other] = holders.filter((holder) => wanted && numbersOf(holder).map(digitsOf).includes(wanted));
  return other ? undefined : only;
}

export function customerByPhone(db: CarrierDb, number: string, setting?: Setting): Customer {
  const numbersOf = ({ phone_number, line_ids }: Customer): string[] => [
    phone_number,
    ...line_ids.map((id) => lineById(db, id).phone_number),
  ];
  const customer = holderOf(db.customers, numbersOf, number, setting);
  if (!customer) throw refusal`No customer has the number ${number}`;
  return customer;
}

export function lineById(db: CarrierDb, id: string): Line {
  const line = db.lines.find(({ line_id }) => line_id === id);
  if (!line) throw refusal`No line has the id ${id}`;
  return line;
}

export function lineByPhone(db: CarrierDb, number: string, setting?: Setting): Line {
  const line = holderOf(db.lines, ({ phone_number }) => [phone_number], number, setting);
  if (!line) throw refusal`No line has the number ${number}`;
  return line;
}

export function ownedLine(db: CarrierDb, { customer_id, line_id }: { customer_id: string; line_id: string }): Line {
  if (!customerById(db, customer_id).line_ids.includes(line_id)) {
    throw refusal`${line_id} is not a line of ${customer_id}`;
  }
  return lineById(db, line_id);
}

export function planById(db: CarrierDb, id: string): Plan {
  const plan = db.plans.find(({ plan_id }) => plan_id === id);
  if (!plan) throw refusal`No plan has the id ${id}`;
  return plan;
}

export function deviceById(db: CarrierDb, id: string): Device {
  const device = db.devices.find(({ device_id }) => device_id === id);
  if (!device) throw refusal`No device has the id ${id}`;
  return device;
}

export function billById(db: CarrierDb, id: string): Bill {
  const bill = db.bills.find(({ bill_id }) => bill_id === id);
  if (!bill) throw refusal`No bill has the id ${id}`;
  return bill;
}

export function billsOf(db: CarrierDb, customer: Customer): Bill[] {
  return customer.bill_ids.map((id) => billById(db, id));
}

export function firstBill(db: CarrierDb, customer: Customer, status: Bill["status"]): Bill | undefined {
  return billsOf(db, customer).find((bill) => bill.status === status);
}
