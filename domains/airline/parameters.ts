import { z } from "zod";
import { isFields, type Value, validated } from "../../src/core/index.ts";
import { listOf } from "../shared/lists.ts";

export const userId = z.string().describe("The customer's id.");
export const reservationId = z.string().describe("The reservation's six-character id.");
export const paymentId = z.string().describe("The customer's card or gift card that settles any difference.");
export const origin = z.string().describe("Where the trip starts, as a three-letter airport code.");
export const destination = z.string().describe("Where the trip goes, as a three-letter airport code.");
export const travelDate = z.string().describe("The day of departure, as YYYY-MM-DD.");

export const bagCounts = {
  total_baggages: z.int().describe("How many bags are checked in all."),
  nonfree_baggages: z.int().describe("How many of those are paid for."),
};

export const FlightChoice = z
  .object({
    flight_number: z.string().describe("Which flight to take"),
    date: z.string().describe("The day it leaves, as YYYY-MM-DD"),
  })
  .meta({ title: "FlightInfo" });
export type FlightChoice = z.output<typeof FlightChoice>;

/** A list of records, which the reference describes to a model as "this shape, or any object". */
export function recordList(record: z.ZodObject): z.ZodType<unknown[]> {
  return z.array(z.union([record, z.record(z.string(), z.unknown())]));
}

/** As in the reference, only a list of objects is read, up to the first bad one. Anything else gives undefined. */
export function readRecords<Shape extends z.ZodObject>(
  record: Shape,
  sent: Value | undefined,
  name: string,
): z.output<Shape>[] | undefined {
  // As in the reference, a lone object counts as its keys.
  const items = listOf<Value>(isFields(sent) ? Object.keys(sent) : (sent as Value[]), name);
  return items.every(isFields) ? items.map((item) => validated(record, item)) : undefined;
}

export function requireFlights(choices: FlightChoice[] | undefined): FlightChoice[] {
  if (!choices) throw new TypeError("flights must be a list of objects, each with a flight_number and a date");
  return choices;
}
