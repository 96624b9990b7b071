import type { Reply } from "../../core/participant.ts";
import { totalCost } from "../../core/results.ts";
import type { UsageTotal } from "../../core/usage.ts";
import type { Departure } from "../../models/departures.ts";
import type { Role } from "./roles.ts";

/** By role, the cost of calls that gave no turn: the judge's, unusable answers and abandoned calls. Null if unknown. */
export type SideCosts = Partial<Record<Role, number | null>>;

/** What a trial has used, beside its steps. It is stored with them, so it costs no commit of its own. */
export interface CostLedger {
  /** US dollars known to have been spent since the trial was admitted. */
  spent: number;
  aside: SideCosts;
  /** The judge's calls, which no message records. */
  judged?: UsageTotal | undefined;
  /** How often the call that is being made has failed. */
  failures: number;
  /** The agent's next reply, paid for already, whose search met an outage. */
  pending?: Reply | undefined;
  /** By role, how its requests have differed from the reference's. */
  departures?: Partial<Record<Role, string[]>> | undefined;
  /** How often the agent's model has sent an empty reply. */
  emptyReplies?: number | undefined;
}

export function emptyLedger(): CostLedger {
  return { spent: 0, aside: {}, failures: 0 };
}

export function addOverhead({ aside }: CostLedger, role: Role, cost: number | null | undefined): void {
  aside[role] = totalCost([role in aside ? aside[role] : 0, cost]);
}

export function noteDeparture(meter: CostLedger, role: Role, departure: Departure): void {
  const known = meter.departures?.[role] ?? [];
  if (!known.includes(departure)) meter.departures = { ...meter.departures, [role]: [...known, departure].sort() };
}
