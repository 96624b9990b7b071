import type { ExportFormat } from "../../api/files.ts";
import type { Run } from "../../api/runs.ts";
import { csv, junit, markdown } from "../../results/tables.ts";
import { requireRunPack } from "../explain/trials.ts";
import type { Env } from "../platform/env.ts";
import { textStream } from "../platform/streams.ts";
import { resultsFile, simulationTexts } from "../runs/results-file.ts";
import { reportOf } from "../scores/report.ts";
import { eachResult } from "../storage/results.ts";
import { chatLines } from "./chat.ts";

async function* jsonLines(env: Env, run: Run): AsyncGenerator<string> {
  for await (const text of simulationTexts(env, run)) yield `${text}\n`;
}

async function* summary(env: Env, run: Run): AsyncGenerator<string> {
  yield* markdown(run, eachResult(env, run.id), (await reportOf(env, run)).scores);
}

const ofRows = (write: typeof csv) => (env: Env, run: Run) => write(run, eachResult(env, run.id));

const FORMATS: Record<ExportFormat, { type: string; ending: string; write: typeof resultsFile }> = {
  json: { type: "application/json", ending: "json", write: resultsFile },
  jsonl: { type: "application/x-ndjson", ending: "jsonl", write: jsonLines },
  csv: { type: "text/csv; charset=utf-8", ending: "csv", write: ofRows(csv) },
  junit: { type: "application/xml", ending: "xml", write: ofRows(junit) },
  markdown: { type: "text/markdown; charset=utf-8", ending: "md", write: summary },
  chat: { type: "application/x-ndjson", ending: "chat.jsonl", write: chatLines },
};

/** A run as a download, produced as it is read. */
export async function exportRun(env: Env, run: Run, format: ExportFormat): Promise<Response> {
  // Once the stream has begun, a refusal can no longer say why.
  if (format === "chat") await requireRunPack(env, run);
  const { type, ending, write } = FORMATS[format];
  const headers = { "content-type": type, "content-disposition": `attachment; filename="${run.id}.${ending}"` };
  return new Response(textStream(write(env, run)), { headers });
}
