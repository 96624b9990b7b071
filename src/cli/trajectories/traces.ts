import type { Command } from "commander";
import { CONTENT, type Span, spansOf } from "../../results/spans.ts";
import { CliError, EXIT } from "../errors.ts";
import { RUN_ARGUMENT } from "../flags/parsers.ts";
import { findRun, trialsOf } from "../follow/find.ts";
import { withClient } from "../host/connect.ts";
import { count, print } from "../output/text.ts";
import { TraceSender } from "./otlp.ts";

/** The address of `--endpoint`, given with or without `/v1/traces`. Undefined leaves it to the environment. */
function tracesUrl(endpoint: string | undefined): string | undefined {
  const { OTEL_EXPORTER_OTLP_ENDPOINT: base, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: exact } = process.env;
  if (!endpoint && (base || exact)) return undefined;
  const url = URL.parse(endpoint ?? "");
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new CliError("Give the collector's address, as in --endpoint http://localhost:4318.", EXIT.usage);
  }
  url.pathname = url.pathname.replace(/(\/v1\/traces)?\/*$/, "/v1/traces");
  return url.href;
}

function withoutContent(span: Span): Span {
  return {
    ...span,
    attributes: Object.fromEntries(Object.entries(span.attributes).filter(([name]) => !CONTENT.test(name))),
  };
}

/** Sends each finished trial as one trace. They leave from this machine, so a collector on localhost works. */
async function sendTraces(name: string, { endpoint, content }: { endpoint?: string; content: boolean }): Promise<void> {
  const sender = new TraceSender(tracesUrl(endpoint));
  await withClient(async (client) => {
    const run = await findRun(client, name);
    let [traces, sent] = [0, 0];
    for (const row of await trialsOf(client, run.id)) {
      const record = await client.simulations.get(run.id, row.index);
      if ("live" in record) continue;
      const spans = spansOf(run, row, record);
      await sender.add(`${run.id}/${row.index}`, content ? spans : spans.map(withoutContent));
      traces++;
      sent += spans.length;
    }
    await sender.flush();
    // A collector may word each request's remark differently.
    const remarks = [...sender.remarks]
      .slice(0, 3)
      .map((remark) => `\nThe collector says: ${remark}`)
      .join("");
    const whole = `${count(traces, "trace")} of ${run.id}`;
    if (sender.rejected > 0)
      throw new CliError(
        `The collector rejected ${sender.rejected} of the ${count(sent, "span")} in ${whole}.${remarks}`,
      );
    print(`Sent ${whole}, with ${count(sent, "span")}.${remarks}`);
  });
}

export function tracesCommand(command: Command): void {
  command
    .argument("<run>", RUN_ARGUMENT)
    .option("--endpoint <url>", "such as http://localhost:4318 (default: OTEL_EXPORTER_OTLP_ENDPOINT)")
    .option("--no-content", "leave out messages, arguments and tool results")
    .action(sendTraces);
}
