import { z } from "zod";
import { comparable, dump, dumps, refusal, type Value } from "../../../src/core/index.ts";
import { type TelecomTool, textOf, tool } from "../kit.ts";
import { billById, customerById, customerByPhone, customerId, deviceById, lineById, planById } from "./records.ts";
import { Bill, type CarrierDb, Customer, Device, Line, Plan } from "./state.ts";

/** A date and time is stored with a `T` between them, and shown with a space. */
const spaced = (moment: string): string => moment.replace("T", " ");

const shownCustomer = (customer: Customer): Customer => ({ ...customer, created_at: spaced(customer.created_at) });

const shownDevice = (device: Device): Device => ({
  ...device,
  activation_date: device.activation_date && spaced(device.activation_date),
  last_esim_transfer_date: device.last_esim_transfer_date && spaced(device.last_esim_transfer_date),
});

function recordById(db: CarrierDb, id: string): Value {
  // In regional data, a customer's id is made of their name.
  const isCustomer = db.customers.some(({ customer_id }) => customer_id === id);
  switch (isCustomer ? "C" : id[0]) {
    case "C":
      return dump(Customer, shownCustomer(customerById(db, id)));
    case "L":
      return dump(Line, lineById(db, id));
    case "D":
      return dump(Device, shownDevice(deviceById(db, id)));
    case "B":
      return dump(Bill, billById(db, id));
    case "P":
      return dump(Plan, planById(db, id));
    default:
      throw refusal`No kind of record has an id like ${id}`;
  }
}

export const lookupTools: TelecomTool[] = [
  tool({
    name: "get_customer_by_phone",
    description: "Looks a customer up by their contact number, or the number of any of their lines.",
    kind: "read",
    parameters: { phone_number: z.string().describe("Written like 555-000-0000.") },
    returns: Customer,
    run: ({ phone_number }, { db, setting }) => shownCustomer(customerByPhone(db, phone_number, setting)),
  }),
  tool({
    name: "get_customer_by_id",
    description: "Looks a customer up by id.",
    kind: "read",
    parameters: { customer_id: customerId },
    returns: Customer,
    run: ({ customer_id }, { db }) => shownCustomer(customerById(db, customer_id)),
  }),
  tool({
    name: "get_customer_by_name",
    description: "Lists the customers who have this name and birthday.",
    kind: "read",
    parameters: {
      full_name: z.string().describe("First and last name, in any case."),
      dob: z.string().describe("The birthday, as YYYY-MM-DD."),
    },
    returns: z.array(Customer),
    run({ full_name, dob }, { db, setting }) {
      const name = comparable(setting, textOf(full_name, "full_name"));
      return db.customers
        .filter((customer) => comparable(setting, customer.full_name) === name && customer.date_of_birth === dob)
        .map(shownCustomer);
    },
  }),
  tool({
    name: "get_details_by_id",
    description: "Shows a customer, line, device, bill or plan.",
    kind: "read",
    parameters: { id: z.string().describe("Its id, whose first letter tells the kind of record.") },
    run: ({ id }, { db }) => dumps(recordById(db, textOf(id, "id"))),
  }),
];
