import { isFields, localFee, refusal } from "../../src/core/index.ts";
import { listOf } from "../shared/lists.ts";
import { BAG_FEE, farePerPassenger, quote } from "./fares.ts";
import {
  bagCounts,
  FlightChoice,
  paymentId,
  readRecords,
  recordList,
  requireFlights,
  reservationId,
} from "./parameters.ts";
import { payForChange } from "./payments.ts";
import { reservationById } from "./records.ts";
import { type AirlineTool, Cabin, Passenger, Reservation, tool } from "./state.ts";

export const updateReservationBaggages: AirlineTool = tool({
  name: "update_reservation_baggages",
  description: "Sets a reservation's bag counts. Extra paid bags are charged for; fewer bags earn no refund.",
  kind: "write",
  parameters: { reservation_id: reservationId, ...bagCounts, payment_id: paymentId },
  returns: Reservation,
  run({ reservation_id, total_baggages, nonfree_baggages, payment_id }, { db, sent, setting }) {
    const reservation = reservationById(db, reservation_id);
    if (!Number.isFinite(nonfree_baggages)) throw new TypeError("nonfree_baggages must be a number");
    if (typeof total_baggages === "boolean") throw new TypeError("total_baggages must be a number");
    const extraBags = Math.max(0, nonfree_baggages - Number(reservation.nonfree_baggages));
    payForChange(db, reservation, payment_id, localFee(setting, BAG_FEE) * extraBags);
    // As in the reference, the counts are stored as they were sent, so "3" and 3.0 do not earn the reward of 3.
    return Object.assign(reservation, { total_baggages: sent.total_baggages, nonfree_baggages: sent.nonfree_baggages });
  },
});

export const updateReservationFlights: AirlineTool = tool({
  name: "update_reservation_flights",
  description: "Replaces a reservation's flights or cabin, and charges or refunds the difference in fare.",
  kind: "write",
  parameters: {
    reservation_id: reservationId,
    cabin: Cabin.describe("The cabin for the whole trip from now on."),
    flights: recordList(FlightChoice).describe("Every flight of the trip, those that stay the same included."),
    payment_id: paymentId,
  },
  returns: Reservation,
  run({ reservation_id, cabin, payment_id }, { db, sent }) {
    const choices = readRecords(FlightChoice, sent.flights, "flights");
    const reservation = reservationById(db, reservation_id);
    const partySize = reservation.passengers.length;
    const keepable = cabin === reservation.cabin ? reservation.flights : [];
    // As in the reference, seats are checked but neither taken nor freed.
    const legs = requireFlights(choices).map(
      (choice) =>
        keepable.find((leg) => leg.flight_number === choice.flight_number && leg.date === choice.date) ??
        quote(db, choice, cabin, partySize).leg,
    );
    const difference = farePerPassenger(legs) - farePerPassenger(reservation.flights);
    payForChange(db, reservation, payment_id, difference * partySize);
    reservation.flights = legs;
    reservation.cabin = cabin;
    return reservation;
  },
});

export const updateReservationPassengers: AirlineTool = tool({
  name: "update_reservation_passengers",
  description: "Replaces a reservation's passengers with the same number of others.",
  kind: "write",
  parameters: { reservation_id: reservationId, passengers: recordList(Passenger).describe("Everyone who travels.") },
  returns: Reservation,
  run({ reservation_id, passengers }, { db, sent }) {
    const read = readRecords(Passenger, sent.passengers, "passengers");
    // As in the reference, a lone object counts as its keys, and a list of bare names is stored as it is.
    const entries = listOf<unknown>(isFields(passengers) ? Object.keys(passengers) : passengers, "passengers");
    const party = read ?? (entries as Passenger[]);
    const reservation = reservationById(db, reservation_id);
    if (party.length !== reservation.passengers.length) throw refusal`The size of the party cannot change`;
    if (!Array.isArray(passengers) || (!read && entries.some(isFields)))
      throw new TypeError("passengers must be a list of objects");
    reservation.passengers = party;
    return reservation;
  },
});
