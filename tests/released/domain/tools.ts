import { find, refusal, toolkit, z } from "tau-edge/domain";
import { type App, type Db, Ride, Rider } from "./state.ts";

const { tool, taskFunction } = toolkit<Db, App>();

const rider_id = z.string().describe("The rider's id, such as 'R-000'.");

// A refusal is a reply that the model reads. Any other error is a fault in the domain, and leaves the trial unscored.
function riderOf(db: Db, id: string) {
  const rider = find(db.riders, id);
  if (!rider) throw refusal`No rider has the id ${id}`;
  return rider;
}

const canUnlock = (db: Db, app: App) => app.bluetooth && riderOf(db, app.rider_id).status === "active";

/** The agent's tools. Only one of kind "write" may change state. */
export const tools = [
  tool({
    name: "get_rider",
    description: "Gives a rider's account and rides.",
    kind: "read",
    parameters: { rider_id },
    returns: Rider.extend({ rides: z.array(Ride) }),
    run: ({ rider_id }, { db }) => ({
      ...riderOf(db, rider_id),
      rides: Object.values(db.rides).filter((ride) => ride.rider_id === rider_id),
    }),
  }),
  tool({
    name: "refund_ride",
    description: "Refunds the whole fare of a ride.",
    kind: "write",
    parameters: { ride_id: z.string().describe("The ride's id, such as 'T-0000'.") },
    returns: Ride,
    run({ ride_id }, { db }) {
      const ride = find(db.rides, ride_id);
      if (!ride) throw refusal`No ride has the id ${ride_id}`;
      if (ride.refunded) throw refusal`The ride ${ride_id} is already refunded`;
      ride.refunded = true;
      return ride;
    },
  }),
  tool({
    name: "resume_account",
    description: "Makes a paused account active again.",
    kind: "write",
    parameters: { rider_id },
    returns: Rider,
    run({ rider_id }, { db }) {
      const rider = riderOf(db, rider_id);
      if (rider.status !== "paused") throw refusal`The account is ${rider.status}, not paused`;
      rider.status = "active";
      return rider;
    },
  }),
  tool({
    name: "transfer_to_human",
    description: "Hands the customer over to a person.",
    kind: "generic",
    parameters: { summary: z.string().describe("What the customer needs.") },
    run: () => "The customer has been handed over.",
  }),
];

/** The customer's tools. */
export const userTools = [
  tool({
    name: "try_unlock",
    description: "Tries to unlock the bike in front of you.",
    kind: "read",
    parameters: {},
    run: (_args, { db, userDb }) => (canUnlock(db, userDb) ? "The lock opens." : "Nothing happens."),
  }),
  tool({
    name: "switch_bluetooth",
    description: "Turns your phone's Bluetooth on or off.",
    kind: "write",
    parameters: { on: z.boolean() },
    run({ on }, { userDb }) {
      userDb.bluetooth = on;
      return `Bluetooth is ${on ? "on" : "off"}.`;
    },
  }),
];

/** Set-up and assertions: tasks call them, and models cannot. */
export const functions = [
  taskFunction({
    name: "set_status",
    parameters: { rider_id, status: Rider.shape.status },
    run({ rider_id, status }, { db }) {
      riderOf(db, rider_id).status = status;
    },
  }),
];

export const userFunctions = [
  taskFunction({ name: "assert_can_unlock", parameters: {}, run: (_args, { db, userDb }) => canUnlock(db, userDb) }),
];
