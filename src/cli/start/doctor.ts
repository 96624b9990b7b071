import type { Command } from "commander";
import { DoctorRequest, type ModelCheck } from "../../api/service.ts";
import { EXIT } from "../errors.ts";
import { type JsonFlag, jsonOption } from "../flags/parsers.ts";
import { requestOf } from "../flags/request.ts";
import { withService } from "../host/connect.ts";
import { indent, print, printable, printJson, style } from "../output/text.ts";

function describe(check: ModelCheck): string {
  const { role, model, ok, problem, remedy, base_url, adaptations, seconds, cost, remarks } = check;
  const facts = [base_url, seconds !== null && `${seconds.toFixed(2)} s`, cost !== null && `$${cost.toFixed(6)}`];
  const notes = [
    facts.filter(Boolean).join(", "),
    problem,
    remedy,
    adaptations.length > 0 && `A run adapts its requests, and pins that: ${adaptations.join(", ")}.`,
    ...remarks,
  ];
  const verdict = ok ? style.green("ok") : style.red("failed");
  return `${role} ${printable(model)}: ${verdict}\n${indent(printable(notes.filter(Boolean).join("\n")))}`;
}

/** Tries the models that the flags name. It fails if any of them does. */
export async function doctor(flags: JsonFlag): Promise<void> {
  const request = requestOf(DoctorRequest, flags);
  await withService({ readOnly: true }, async ({ client }) => {
    const report = await client.service.doctor(request);
    if (!report.ok) process.exitCode = EXIT.failed;
    if (flags.json) printJson(report);
    else print(report.models.map(describe).join("\n"));
  });
}

export function doctorCommand(command: Command): void {
  for (const role of ["agent", "user", "judge"]) {
    command
      .option(`--${role}-llm <model>`, `the ${role}'s model`)
      .option(`--${role}-llm-args <json>`, "its arguments, as for run");
  }
  command
    .addOption(jsonOption())
    .addHelpText("after", "\nWith no model named, it tries the default model of run.")
    .action(doctor);
}
