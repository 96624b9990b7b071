import { join } from "node:path";
import { SuiteName } from "../../api/suites.ts";
import type { Client, Job, RunRequest, SuiteDocument } from "../../client/index.ts";
import { languageTable } from "../../suites/languages.ts";
import { AgentProcess } from "../agent/process.ts";
import { CliError, EXIT } from "../errors.ts";
import { namesFolder } from "../flags/parsers.ts";
import { languageFields, runRequest } from "../flags/request.ts";
import type { RunFlags } from "../flags/run.ts";
import { followJob } from "../follow/follow.ts";
import { warningsFor } from "../follow/warnings.ts";
import { withService } from "../host/connect.ts";
import { estimateText } from "../output/estimate.ts";
import { languageText } from "../output/languages.ts";
import { note, setLogLevel, warn } from "../output/log.ts";
import { figure } from "../output/score.ts";
import { table } from "../output/table.ts";
import { commandLine, print, printJson } from "../output/text.ts";
import { prepareFolder, saveResults } from "../results/save.ts";
import { noteLines } from "./jobs.ts";

type Language = ReturnType<typeof languageFields>;

function refuseForOneRun(flags: RunFlags): void {
  const given = { "--auto-resume": flags.autoResume, "--auto-review": flags.autoReview };
  const [what] = Object.entries(given).find(([, value]) => value) ?? [];
  if (what) throw new CliError(`${what} goes with one domain and one language.`, EXIT.usage);
}

async function domainNames(given: string[]): Promise<string[]> {
  const names: string[] = [];
  for (const domain of given) {
    if (!namesFolder(domain)) names.push(domain);
    else names.push((await (await import("../domains/folder.ts")).pushFolder(domain)).manifest.domain);
  }
  return names;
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
    gate: { max_cost },
  };
}

async function dryRun(request: RunRequest, domains: string[], languages: Language[], json?: boolean): Promise<void> {
  const cells = (languages.length > 0 ? languages : [undefined]).flatMap((own) =>
    domains.map((domain) => ({ ...own, domain })),
  );
  const estimates = await withService({ readOnly: true }, ({ client }) =>
    Promise.all(
      cells.map(async (cell) => ({
        language: cell.language,
        ...(await client.runs.estimate({ ...request, ...cell })),
      })),
    ),
  );
  if (json) printJson(estimates);
  else print(estimates.map((one) => [one.language ?? [], estimateText(one)].flat().join(" ")).join("\n\n"));
}

function scoresText(job: Job): string {
  const languages = languageTable(job);
  const rows = job.cells.map(({ name, run_id, progress, result }) => {
    const { value, interval } = result?.score ?? {};
    const scored = progress ? `${progress.finished - progress.unscored} of ${progress.total}` : "-";
    return [name, run_id, scored, figure(value), interval ? `${figure(interval.low)}–${figure(interval.high)}` : "-"];
  });
  const cells = table(["Cell", "Run", "Scored", "pass^1", "95% interval"], rows);
  return [cells, ...noteLines(job), ...(languages ? [languageText(languages)] : [])].join("\n\n");
}

async function conclude(client: Client, job: Job, { saveTo, json }: RunFlags): Promise<void> {
  const started = job.cells.filter((cell) => cell.progress);
  for (const { name, run_id } of saveTo ? started : []) {
    const folder = join(saveTo ?? "", name.replace("/", "-"));
    await prepareFolder(folder);
    await saveResults(client, run_id, folder);
  }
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
  const domains = await domainNames(flags.domains ?? []);
  const suite = suiteOf(request, domains, languages);
  if (flags.dryRun) return dryRun(request, domains, languages, flags.json);
  if (flags.saveTo) await prepareFolder(flags.saveTo);
  using agent = await AgentProcess.open(flags);
  await withService({ readOnly: false }, async ({ client }) => {
    const started = await client.jobs.create({ suite });
    const goOn = (): void => note(`To go on: ${commandLine(`ci --resume ${started.id}${agent ? " --agent …" : ""}`)}`);
    note(`${started.id}: ${started.cells.map((cell) => cell.name).join(", ")}`);
    process.once("exit", goOn);
    const job = await followJob(client, started, agent);
    if (job.verdict === "passed") process.off("exit", goOn);
    await conclude(client, job, flags);
  });
}
