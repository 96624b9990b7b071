import type { Command } from "commander";
import { type JsonFlag, jsonOption } from "../flags.ts";

export const ROLES = ["agent", "user", "judge"] as const;

/** The flags of `doctor`. */
export type DoctorFlags = JsonFlag & Partial<Record<`${(typeof ROLES)[number]}Llm${"" | "Args"}`, string>>;

/** Declares `doctor`. */
export function doctorCommand(program: Command): void {
  const command = program
    .command("doctor")
    .description("try each model in a short conversation, and say what is wrong");
  for (const role of ROLES) {
    command
      .option(`--${role}-llm <model>`, `the ${role}'s model`)
      .option(`--${role}-llm-args <json>`, "its arguments, as for run");
  }
  command
    .addOption(jsonOption())
    .addHelpText("after", "\nWith no model named, it tries the default model of run.")
    .action(async (flags: DoctorFlags) => (await import("../actions/doctor.ts")).doctor(flags));
}
