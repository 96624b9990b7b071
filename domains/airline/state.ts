import { z } from "zod";
import { type Tool, toolkit } from "../../src/core/index.ts";

export const Cabin = z.enum(["business", "economy", "basic_economy"]);
export type Cabin = z.output<typeof Cabin>;
export const FlightType = z.enum(["round_trip", "one_way"]);
export const Insurance = z.enum(["yes", "no"]);

export const Passenger = z
  .object({
    first_name: z.string().describe("The traveller's given name"),
    last_name: z.string().describe("The traveller's family name"),
    dob: z.string().describe("When the traveller was born, as YYYY-MM-DD"),
  })
  .meta({ title: "Passenger" });
export type Passenger = z.output<typeof Passenger>;

export const Payment = z
  .object({
    payment_id: z.string().describe("One of the customer's payment methods"),
    amount: z.int().describe("Whole dollars to charge to it"),
  })
  .meta({ title: "Payment" });
export type Payment = z.output<typeof Payment>;

export const Certificate = z
  .object({ source: z.literal("certificate"), id: z.string(), amount: z.number() })
  .meta({ title: "Certificate" });

const PaymentMethod = z.union([
  z.object({ source: z.literal("credit_card"), id: z.string(), brand: z.string(), last_four: z.string() }),
  z.object({ source: z.literal("gift_card"), id: z.string(), amount: z.number() }),
  Certificate,
]);
export type PaymentMethod = z.output<typeof PaymentMethod>;

export const User = z.object({
  user_id: z.string(),
  name: z.object({ first_name: z.string(), last_name: z.string() }),
  address: z.object({
    address1: z.string(),
    address2: z.string().nullish(),
    city: z.string(),
    country: z.string(),
    state: z.string(),
    zip: z.string(),
  }),
  email: z.string(),
  dob: z.string(),
  payment_methods: z.record(z.string(), PaymentMethod),
  saved_passengers: z.array(Passenger),
  membership: z.enum(["gold", "silver", "regular"]),
  reservations: z.array(z.string()),
});
export type User = z.output<typeof User>;

const route = { flight_number: z.string(), origin: z.string(), destination: z.string() };
const timetable = { scheduled_departure_time_est: z.string(), scheduled_arrival_time_est: z.string() };
const onSale = { available_seats: z.record(Cabin, z.int()), prices: z.record(Cabin, z.int()) };
const estimates = { estimated_departure_time_est: z.string(), estimated_arrival_time_est: z.string() };

/** A flight on one date. */
const Departure = z.union([
  z.object({ status: z.literal("available"), ...onSale }),
  z.object({ status: z.literal("landed"), actual_departure_time_est: z.string(), actual_arrival_time_est: z.string() }),
  z.object({ status: z.literal("cancelled") }),
  z.object({ status: z.literal(["delayed", "on time"]), ...estimates }),
  z.object({
    status: z.literal("flying"),
    actual_departure_time_est: z.string(),
    estimated_arrival_time_est: z.string(),
  }),
]);
export type Departure = z.output<typeof Departure>;

const Flight = z.object({ ...route, ...timetable, dates: z.record(z.string(), Departure) });
export type Flight = z.output<typeof Flight>;

/** A flight as a search lists it. */
export const Offer = z.object({
  ...route,
  status: z.literal("available"),
  ...timetable,
  date: z.string().nullish(),
  ...onSale,
});
export type Offer = z.output<typeof Offer>;

const Leg = z.object({ ...route, date: z.string(), price: z.int() });
export type Leg = z.output<typeof Leg>;

export const Reservation = z
  .object({
    reservation_id: z.string(),
    user_id: z.string(),
    origin: z.string(),
    destination: z.string(),
    flight_type: FlightType,
    cabin: Cabin,
    flights: z.array(Leg),
    passengers: z.array(Passenger),
    payment_history: z.array(Payment),
    created_at: z.string(),
    total_baggages: z.int(),
    nonfree_baggages: z.int(),
    insurance: Insurance,
    status: z.literal("cancelled").nullish(),
  })
  .meta({ title: "Reservation" });
export type Reservation = z.output<typeof Reservation>;

export const AirlineDb = z.object({
  flights: z.record(z.string(), Flight),
  users: z.record(z.string(), User),
  reservations: z.record(z.string(), Reservation),
});
export type AirlineDb = z.output<typeof AirlineDb>;

export type AirlineTool = Tool<AirlineDb, null>;
export const { tool } = toolkit<AirlineDb>();
