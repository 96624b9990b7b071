import { type Fields, foldsLookUps, isFields, storedKey } from "../../src/core/index.ts";
import type { AirlineDb, AirlineTool } from "./state.ts";

function respelled(db: AirlineDb, args: Fields): Fields {
  const tables = { user_id: db.users, reservation_id: db.reservations, flight_number: db.flights };
  const stored = { ...args };
  for (const [name, table] of Object.entries(tables))
    if (typeof args[name] === "string") stored[name] = storedKey(table, args[name]);
  if (Array.isArray(args.flights))
    stored.flights = args.flights.map((flight) => (isFields(flight) ? respelled(db, flight) : flight));
  return stored;
}

/** From release 2.0, a tool gets each id in the database's own spelling, whatever its case and accents were. */
export function withStoredIds(tool: AirlineTool): AirlineTool {
  return {
    ...tool,
    run(args, context) {
      const { db, sent, setting } = context;
      if (!foldsLookUps(setting)) return tool.run(args, context);
      // Flight records are validated as sent. Other sent ids stay as they are, since replies quote them.
      const flights = Array.isArray(sent.flights) && respelled(db, { flights: sent.flights });
      return tool.run(respelled(db, args as Fields), { ...context, sent: { ...sent, ...flights } });
    },
  };
}
