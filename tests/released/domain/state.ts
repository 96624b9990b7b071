import { z } from "tau-edge/domain";

// z.number() is a float and z.int() an integer: a model sees 12.0 for one and 12 for the other.
export const Rider = z.object({
  rider_id: z.string(),
  name: z.string(),
  status: z.enum(["active", "paused", "banned"]),
});
export const Ride = z.object({
  ride_id: z.string(),
  rider_id: z.string(),
  minutes: z.int(),
  fare: z.number(),
  refunded: z.boolean(),
});

/** What the agent's tools work on. */
export const Db = z.object({ riders: z.record(z.string(), Rider), rides: z.record(z.string(), Ride) });
export type Db = z.infer<typeof Db>;

/** The customer's phone. */
export const App = z.object({ rider_id: z.string(), bluetooth: z.boolean() });
export type App = z.infer<typeof App>;
