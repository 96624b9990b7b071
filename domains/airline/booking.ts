import { Float, find, localFee, refusal, regionOf, validated } from "../../src/core/index.ts";
import { BAG_FEE, farePerPassenger, INSURANCE_FEE, quote } from "./fares.ts";
import {
  bagCounts,
  destination,
  FlightChoice,
  origin,
  readRecords,
  recordList,
  requireFlights,
  reservationId,
  userId,
} from "./parameters.ts";
import { payForBooking } from "./payments.ts";
import { reservationById, userById } from "./records.ts";
import {
  type AirlineDb,
  type AirlineTool,
  Cabin,
  FlightType,
  Insurance,
  Passenger,
  Payment,
  Reservation,
  tool,
} from "./state.ts";

/** The benchmark's current time, which is fixed. */
const NOW = "2024-05-15T15:00:00";
const NEW_RESERVATION_IDS = ["HATHAT", "HATHAU", "HATHAV"];

function unusedReservationId(db: AirlineDb): string {
  const id = NEW_RESERVATION_IDS.find((candidate) => !find(db.reservations, candidate));
  if (!id) throw refusal`No more reservations can be made in this conversation`;
  return id;
}

export const bookReservation: AirlineTool = tool({
  name: "book_reservation",
  description: "Books a trip and takes payment. The payments must come to exactly the fares, insurance and bag fees.",
  kind: "write",
  parameters: {
    user_id: userId,
    origin,
    destination,
    flight_type: FlightType.describe("Whether the trip includes the way back."),
    cabin: Cabin.describe("The cabin for every flight and passenger."),
    flights: recordList(FlightChoice).describe("The flights, in the order they are flown."),
    passengers: recordList(Passenger).describe("Everyone who travels."),
    payment_methods: recordList(Payment).describe("How the price is split between the customer's payment methods."),
    ...bagCounts,
    insurance: Insurance.describe("Whether to insure every passenger."),
  },
  returns: Reservation,
  run(args, { db, sent, setting }) {
    const choices = readRecords(FlightChoice, sent.flights, "flights");
    const passengers = readRecords(Passenger, sent.passengers, "passengers");
    const payments = readRecords(Payment, sent.payment_methods, "payment_methods");
    const user = userById(db, args.user_id);
    const reservation = validated(Reservation, {
      ...sent,
      user_id: args.user_id,
      reservation_id: unusedReservationId(db),
      flights: [],
      passengers: passengers ?? sent.passengers,
      payment_history: payments ?? sent.payment_methods,
      created_at: NOW,
    });
    const partySize = reservation.passengers.length;
    const quotes = requireFlights(choices).map((choice) => quote(db, choice, reservation.cabin, partySize));
    reservation.flights = quotes.map(({ leg }) => leg);

    // The reference prices the paid bags as they were sent: "1" fails, and 1.0 or a regional fee makes the price a float.
    if (typeof sent.nonfree_baggages === "string") throw new TypeError("nonfree_baggages must be a number, not text");
    const perPassenger =
      farePerPassenger(reservation.flights) + (reservation.insurance === "yes" ? localFee(setting, INSURANCE_FEE) : 0);
    const price = perPassenger * partySize + localFee(setting, BAG_FEE) * reservation.nonfree_baggages;
    const isFloat = sent.nonfree_baggages instanceof Float || regionOf(setting) !== null;
    payForBooking(user, reservation.payment_history, isFloat ? new Float(price) : price);

    for (const { seatsLeft } of quotes) seatsLeft[reservation.cabin] -= partySize;
    db.reservations[reservation.reservation_id] = reservation;
    user.reservations.push(reservation.reservation_id);
    return reservation;
  },
});

export const getReservationDetails: AirlineTool = tool({
  name: "get_reservation_details",
  description: "Shows a reservation: its flights, passengers, bags and payments.",
  kind: "read",
  parameters: { reservation_id: reservationId },
  returns: Reservation,
  run: ({ reservation_id }, { db }) => reservationById(db, reservation_id),
});

export const cancelReservation: AirlineTool = tool({
  name: "cancel_reservation",
  description: "Cancels every flight of a reservation and records the refunds.",
  kind: "write",
  parameters: { reservation_id: reservationId },
  returns: Reservation,
  run({ reservation_id }, { db }) {
    const reservation = reservationById(db, reservation_id);
    // As in the reference, no seat is freed, no gift card is credited, and a second call reverses the refunds too.
    const refunds = reservation.payment_history.map(({ payment_id, amount }) => ({ payment_id, amount: 0 - amount }));
    reservation.payment_history.push(...refunds);
    reservation.status = "cancelled";
    return reservation;
  },
});
