import type { Command } from "commander";
import type { ModelCheck } from "../../api/service.ts";
import type { DoctorRequest } from "../../client/index.ts";
import { EXIT } from "../errors.ts";
import { type JsonFlag, jsonOption } from "../flags/parsers.ts";
import { parseJsonArgument } from "../flags/request.ts";
import { withService } from "../host/connect.ts";
import { indent, print, printable, printJson, style } from "../output/text.ts";

export type DoctorFlags = JsonFlag & Partial<Record<`${(typeof ROLES)[number]}Llm${"" | "Args"}`, string>>;

function describe({
  role,
  model,
  ok,
  problem,
  remedy,
  base_url,
  adaptations,
  seconds,
  cost,
  remarks,
}: ModelCheck): string {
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
export async function doctor(flags: DoctorFlags): Promise<void> {
  const request: DoctorRequest = {};
  for (const role of ROLES) {
    const args = flags[`${role}LlmArgs`];
    request[`${role}_llm`] = flags[`${role}Llm`];
    if (args !== undefined)
      request[`${role}_llm_args`] = parseJsonArgument(`--${role}-llm-args`, args, '{"temperature": 0.5}');
  }
  await withService({ readOnly: true, callsModels: true }, async ({ client }) => {
    const report = await client.service.doctor(request);
    if (!report.ok) process.exitCode = EXIT.failed;
    if (flags.json) printJson(report);
    else print(report.models.map(describe).join("\n"));
  });
}

export const ROLES = ["agent", "user", "judge"] as const;

export function doctorCommand(command: Command): void {
  for (const role of ROLES) {
    command
      .option(`--${role}-llm <model>`, `the ${role}'s model`)
      .option(`--${role}-llm-args <json>`, "its arguments, as for run");
  }
  command
    .addOption(jsonOption())
    .addHelpText("after", "\nWith no model named, it tries the default model of run.")
    .action(doctor);
}
