import { existsSync } from "node:fs";
import type { InteractionMetrics } from "../../core/voice.ts";
import { FileError, fitted } from "../../results/errors.ts";
import { parsed } from "../../results/pieces.ts";
import { FileInfo } from "../../results/record.ts";
import {
  interactionMetrics,
  meanOverDomains,
  metricsConfig,
  sumTallies,
  tallyStoredCall,
} from "../../voice/interaction.ts";
import { DEFAULT_TICK_SECONDS } from "../../voice/tick.ts";
import { CliError, EXIT } from "../errors.ts";
import { writeWhole } from "../files.ts";
import type { JsonFlag } from "../flags/parsers.ts";
import { withClient } from "../host/connect.ts";
import { note } from "../output/log.ts";
import { interactionTable } from "../output/report.ts";
import { print, printable, printJson } from "../output/text.ts";
import { findInputs, type Input, inputsAt } from "./inputs.ts";

interface Measured {
  domain: string;
  tickSeconds: number;
  metrics: InteractionMetrics;
}

async function measure({ name, open }: Input): Promise<Measured> {
  let info: FileInfo | undefined;
  let total = sumTallies([]);
  const tickSeconds = () => Number(info?.audio_native_config?.tick_duration_seconds) || DEFAULT_TICK_SECONDS;
  for await (const { key, item, text } of open()) {
    if (key === "info") info = fitted(FileInfo, parsed(text, `${name}: info`), `${name}: info`);
    if (key !== "simulations" || !item) continue;
    const tally = tallyStoredCall(parsed(text, `${name}: a simulation`), tickSeconds());
    if (tally) total = sumTallies([total, tally]);
  }
  if (!info) throw new FileError(`${name} is not a results file: it has no "info".`);
  if (total.calls === 0) throw new FileError(`${name} has no calls with ticks. Give the results of a voice run.`);
  return { domain: info.environment_info.domain_name, tickSeconds: tickSeconds(), metrics: interactionMetrics(total) };
}

async function measureAll(inputs: Input[]): Promise<Measured[]> {
  if (inputs.length === 0) throw new CliError("There are no results there. Give a voice run's folder.", EXIT.usage);
  const measured = new Map<string, Measured>();
  for (const input of inputs) {
    const one = await measure(input);
    if (measured.has(one.domain))
      throw new CliError(printable(`${input.name} is a second run of ${one.domain}. Give one a domain.`), EXIT.usage);
    measured.set(one.domain, one);
  }
  return [...measured.values()].sort((a, b) => (a.domain < b.domain ? -1 : 1));
}

type Block = {
  version: string;
  config: object;
  domains: Record<string, InteractionMetrics>;
  overall: InteractionMetrics;
};

/** A submission's `interaction_metrics`, from one input of each domain. */
export async function interactionBlock(inputs: Input[]): Promise<Block> {
  const measured = await measureAll(inputs);
  const lengths = new Set(measured.map(({ tickSeconds }) => tickSeconds));
  return {
    version: "1.0",
    config: metricsConfig(lengths.size === 1 ? measured[0]?.tickSeconds : undefined),
    domains: Object.fromEntries(measured.map(({ domain, metrics }) => [domain, metrics])),
    overall: meanOverDomains(measured.map(({ metrics }) => metrics)),
  };
}

/** Prints the interaction metrics of voice results, by domain and overall. Files need no service. */
export async function printInteractionMetrics(names: string[], { output, json }: InteractionFlags): Promise<void> {
  const block = names.every((name) => existsSync(name))
    ? await interactionBlock(names.flatMap(inputsAt))
    : await withClient(async (client) => interactionBlock(await findInputs(client, names)));
  const domains = Object.entries(block.domains);
  if (output) await writeWhole(output, [`${JSON.stringify(block, null, 2)}\n`]);
  if (json) return printJson(block);
  print(interactionTable(domains.length > 1 ? [...domains, ["All", block.overall]] : domains));
  if (output) note(`Wrote ${output}`);
}

interface InteractionFlags extends JsonFlag {
  output?: string;
}
