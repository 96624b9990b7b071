import { z } from "zod";
import { inLocalCurrency, localFee, refusal } from "../../../src/core/index.ts";
import { type TelecomTool, tool } from "../kit.ts";
import { TODAY } from "./calendar.ts";
import { customersLine, ownedLine } from "./records.ts";
import { Line } from "./state.ts";

const ChangedLine = z.object({ message: z.string(), line: Line });

export function suspend(line: Line): void {
  line.status = "Suspended";
  line.suspension_start_date = TODAY;
}

export const suspensionTools: TelecomTool[] = [
  tool({
    name: "suspend_line",
    description: "Puts an active line on hold.",
    kind: "write",
    parameters: { ...customersLine, reason: z.string().describe("Why the line goes on hold.") },
    returns: ChangedLine,
    run(args, { db, say, setting }) {
      const line = ownedLine(db, args);
      if (line.status !== "Active") throw refusal`Only an active line can go on hold`;
      suspend(line);
      return {
        message: inLocalCurrency(setting, say`The line is on hold, which costs $5 a month.`, (fee) =>
          localFee(setting, fee),
        ),
        line,
      };
    },
  }),
  tool({
    name: "resume_line",
    description: "Makes a line active that is on hold or awaits activation.",
    kind: "write",
    parameters: customersLine,
    returns: ChangedLine,
    run(args, { db, say }) {
      const line = ownedLine(db, args);
      if (line.status !== "Suspended" && line.status !== "Pending Activation") throw refusal`The line is not on hold`;
      line.status = "Active";
      line.suspension_start_date = null;
      return { message: say`The line is active again`, line };
    },
  }),
];

export const roamingTools: TelecomTool[] = [
  tool({
    name: "enable_roaming",
    description: "Lets a line use networks abroad.",
    kind: "write",
    parameters: customersLine,
    run(args, { db, say }) {
      const line = ownedLine(db, args);
      if (line.roaming_enabled) return say`The line could roam already`;
      line.roaming_enabled = true;
      return say`The line can now roam`;
    },
  }),
  tool({
    name: "disable_roaming",
    description: "Bars a line from networks abroad.",
    kind: "write",
    parameters: customersLine,
    run(args, { db, say }) {
      const line = ownedLine(db, args);
      if (!line.roaming_enabled) return say`The line was barred from roaming already`;
      line.roaming_enabled = false;
      return say`The line can no longer roam`;
    },
  }),
];
