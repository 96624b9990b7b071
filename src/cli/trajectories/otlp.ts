import { createHash } from "node:crypto";
import { DiagLogLevel, diag } from "@opentelemetry/api";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import { resourceFromAttributes } from "@opentelemetry/resources";
import { z } from "zod";
import manifest from "../../../package.json" with { type: "json" };
import type { Span } from "../../results/spans.ts";
import { CliError } from "../errors.ts";

type SdkSpan = Parameters<OTLPTraceExporter["export"]>[0][number];

const BATCH = { spans: 512, characters: 2 * 1024 * 1024 };
// The values of the API's SpanKind and SpanStatusCode.
const KINDS = { internal: 0, client: 2 } as const;
const [UNSET, ERROR] = [0, 2] as const;

const hash = (text: string, digits: number): string => createHash("sha256").update(text).digest("hex").slice(0, digits);
const hrTime = (ms: number): [number, number] => [Math.floor(ms / 1000), (ms % 1000) * 1e6];

const PartialSuccess = z.object({ rejectedSpans: z.coerce.number().default(0), errorMessage: z.string().optional() });

/** The exporter counts a partial success as a success, and gives its details only to the diagnostic log. */
function onPartialSuccess(listener: (answer: z.infer<typeof PartialSuccess>) => void): void {
  const ignore = (): void => {};
  const warn = (message: string, details: unknown): void => {
    if (/partial success/i.test(message)) listener(PartialSuccess.parse(JSON.parse(String(details))));
  };
  const logger = { warn, error: ignore, info: ignore, debug: ignore, verbose: ignore };
  diag.setLogger(logger, { logLevel: DiagLogLevel.WARN, suppressOverrideMessage: true });
}

/** Sends traces in batches as protobuf, the one encoding that Phoenix, Langfuse and Jaeger all take. */
export class TraceSender {
  readonly #exporter: OTLPTraceExporter;
  readonly #resource = resourceFromAttributes({ "service.name": process.env.OTEL_SERVICE_NAME || "tau-edge" });
  readonly #scope = { name: "tau-edge", version: manifest.version };
  #batch: SdkSpan[] = [];
  #characters = 0;
  /** How many spans the collector has rejected from requests that it otherwise took. */
  rejected = 0;
  /** What it said of those requests. It may also warn without rejecting anything. */
  readonly remarks = new Set<string>();

  /** Without `url`, and for headers, the exporter reads the standard `OTEL_EXPORTER_OTLP_*` variables. */
  constructor(url: string | undefined) {
    this.#exporter = new OTLPTraceExporter({ url });
    onPartialSuccess(({ rejectedSpans, errorMessage }) => {
      this.rejected += rejectedSpans;
      if (errorMessage) this.remarks.add(errorMessage);
    });
  }

  /** Ids follow from `key`, so a trace that is sent twice is the same trace. */
  async add(key: string, spans: Span[]): Promise<void> {
    const traceId = hash(key, 32);
    const context = (at: number) => ({ traceId, spanId: hash(`${key}/${at}`, 16), traceFlags: 1 });
    for (const [at, { name, kind, start, end, attributes, error }] of spans.entries()) {
      const known = Object.entries({ ...attributes, "error.type": error }).flatMap(([field, value]) =>
        value === null || value === undefined ? [] : [[field, value] as const],
      );
      this.#characters += known.reduce((sum, [, value]) => sum + String(value).length, 0);
      this.#batch.push({
        name,
        kind: KINDS[kind],
        spanContext: () => context(at),
        parentSpanContext: at > 0 ? context(0) : undefined,
        startTime: hrTime(start),
        endTime: hrTime(end),
        duration: hrTime(end - start),
        status: { code: error ? ERROR : UNSET },
        attributes: Object.fromEntries(known),
        links: [],
        events: [],
        ended: true,
        resource: this.#resource,
        instrumentationScope: this.#scope,
        droppedAttributesCount: 0,
        droppedEventsCount: 0,
        droppedLinksCount: 0,
      });
      if (this.#batch.length >= BATCH.spans || this.#characters >= BATCH.characters) await this.flush();
    }
  }

  async flush(): Promise<void> {
    const spans = this.#batch.splice(0);
    this.#characters = 0;
    if (spans.length === 0) return;
    const { code, error } = await new Promise<{ code: number; error?: Error }>((done) =>
      this.#exporter.export(spans, done),
    );
    if (code === 0) return;
    const remedy = "Check the endpoint, and OTEL_EXPORTER_OTLP_HEADERS if it needs a key.";
    throw new CliError(`The collector did not take the traces (${error?.message || "no answer"}). ${remedy}`);
  }
}
