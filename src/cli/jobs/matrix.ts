import type { SuiteDocument } from "../../api/suites.ts";
import { SuiteName } from "../../api/suites.ts";
import type { Client, Job, RunRequest } from "../../client/index.ts";
import { AgentProcess } from "../agent/process.ts";
import { CliError, EXIT } from "../errors.ts";
import { languageFields, runRequest } from "../flags/request.ts";
import type { RunFlags } from "../flags/run.ts";
import { warningsFor } from "../follow/warnings.ts";
import { withClient, withService } from "../host/connect.ts";
import { estimateText } from "../output/estimate.ts";
import { languageText } from "../output/job-scores.ts";
import { setLogLevel, warn } from "../output/log.ts";
import { figure } from "../output/score.ts";
import { table } from "../output/table.ts";
import { print, printJson } from "../output/text.ts";
import { noteLines } from "./jobs.ts";
import { playSuite } from "./runner.ts";

type Language = ReturnType<typeof languageFields>;

function refuseForOneRun(flags: RunFlags): void {
  const given = { "--auto-resume": flags.autoResume, "--auto-review": flags.autoReview };
  const [what] = Object.entries(given).find(([, value]) => value) ?? [];
  if (what) throw new CliError(`${what} goes with one domain and one language.`, EXIT.usage);
}

/** `--max-cost` caps the whole job. */
function suiteOf(request: RunRequest, domain: string[], languages: Language[]): SuiteDocument {
  const { name, max_cost, domain: _first, ...defaults } = request;
  const language = languages.map((fields) => fields.language);
  const twice = [domain, language].flatMap((values) => values.filter((value, at) => values.indexOf(value) < at));
  if (twice[0]) throw new CliError(`${twice[0]} is named twice.`, EXIT.usage);
  const { error } = SuiteName.nullish().safeParse(name);
  if (error) throw new CliError(`--name: ${error.issues[0]?.message}.`, EXIT.usage);
  return {
    name: name ?? "run",
    defaults,
    language_packs: languages.flatMap((fields) => fields.language_pack ?? []),
    matrix: { ...(language.length > 0 && { language }), domain },
    gate: { max_cost: max_cost ?? undefined },
  };
}

async function dryRun(suite: SuiteDocument, json?: boolean): Promise<void> {
  const { cells } = await withClient((client) => client.jobs.estimate({ suite }));
  const estimates = cells.map(({ axes, name: _name, ...estimate }) => ({ language: axes.language, ...estimate }));
  if (json) printJson(estimates);
  else print(estimates.map((one) => [one.language ?? [], estimateText(one)].flat().join(" ")).join("\n\n"));
}

function scoresText(job: Job): string {
  const { languages } = job;
  const rows = job.cells.map(({ name, run_id, progress, result }) => {
    const { value, interval } = result?.score ?? {};
    const scored = progress ? `${progress.finished - progress.unscored} of ${progress.total}` : "-";
    return [name, run_id, scored, figure(value), interval ? `${figure(interval.low)}–${figure(interval.high)}` : "-"];
  });
  const cells = table(["Cell", "Run", "Scored", "pass^1", "95% interval"], rows);
  return [cells, ...noteLines(job), ...(languages ? [languageText(languages)] : [])].join("\n\n");
}

async function printOutcome(client: Client, job: Job, json?: boolean): Promise<void> {
  const started = job.cells.filter((cell) => cell.progress);
  if (json) printJson(job);
  else print(scoresText(job));
  const runs = await Promise.all(started.map(({ run_id }) => client.runs.get(run_id)));
  const warnings = await Promise.all(runs.map((run) => warningsFor(client, run)));
  for (const warning of new Set(warnings.flat())) warn(warning);
  if (job.verdict === "passed") return;
  process.exitCode = EXIT.incomplete;
  warn(job.message ?? "Some trials have no score.");
}

/** Runs each of several domains in each of several languages, as one job. */
export async function runMatrix(flags: RunFlags): Promise<void> {
  refuseForOneRun(flags);
  const languages = (flags.languages ?? []).map(languageFields);
  const request = runRequest({ ...flags, language: undefined });
  setLogLevel(flags.logLevel);
  const suite = suiteOf(request, flags.domains ?? [], languages);
  if (flags.dryRun) return dryRun(suite, flags.json);
  using agent = await AgentProcess.open(flags);
  await withService({ readOnly: false }, async ({ client }) => {
    await printOutcome(client, await playSuite(client, suite, { folder: flags.saveTo, agent }), flags.json);
  });
}
