import { differenceNotes } from "../api/differences.ts";
import type { Run, TrialResult } from "../api/runs.ts";
import type { Report } from "../api/scores.ts";
import { costText } from "../api/text.ts";
import { isSuccess } from "../core/grading/reward.ts";
import { RewardType } from "../core/tasks.ts";

type Rows = AsyncIterable<TrialResult> | Iterable<TrialResult>;

const LISTED_TASKS = 100;
const CSV_FIELDS = [
  "task_id",
  "trial",
  "reward",
  "termination_reason",
  "turns",
  "duration",
  "prompt_tokens",
  "completion_tokens",
  "agent_cost",
  "user_cost",
  "judge_cost",
  "detail",
] as const;

/** Text that a spreadsheet would run as a formula gets a leading apostrophe. */
function csvCell(value: string | number | null | undefined): string {
  if (typeof value !== "string") return String(value ?? "");
  const text = /^(\s*[=+\-@＝＋－＠]|[\t\r\n])/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** One row a trial. The byte-order mark makes Excel read it as UTF-8. */
export async function* csv({ id, settings }: Run, rows: Rows): AsyncGenerator<string> {
  const line = (cells: (string | number | null | undefined)[]): string => `${cells.map(csvCell).join(",")}\r\n`;
  const checks = RewardType.options;
  yield `\uFEFF${line(["run", "domain", "agent_llm", ...CSV_FIELDS, ...checks.map((name) => name.toLowerCase())])}`;
  for await (const row of rows) {
    const breakdown = checks.map((name) => row.reward_breakdown?.[name]);
    yield line([id, settings.domain, settings.agent_llm, ...CSV_FIELDS.map((field) => row[field]), ...breakdown]);
  }
}

function causeOf({ reward_breakdown, termination_reason }: TrialResult): string {
  const unmet = Object.entries(reward_breakdown ?? {}).flatMap(([check, score]) => (score < 1 ? check : []));
  return unmet.length > 0 ? `failed ${unmet.join(", ")}` : `ended with ${termination_reason}`;
}

/** XML 1.0 has no way to write most control characters. */
export function xml(text: string): string {
  const legal = text.toWellFormed().replace(/(?![\t\n\r])[\p{Cc}\uFFFE\uFFFF]/gu, "\uFFFD");
  return legal.replace(/[&<>"\t\n\r]/g, (char) => `&#${char.charCodeAt(0)};`);
}

/** One test case a trial. An unscored trial is an error, and so is a run that has trials missing. */
export async function* junit({ id, settings, progress, metrics }: Run, rows: Rows): AsyncGenerator<string> {
  const { total, finished, passed, unscored } = progress;
  const short = Number(finished < total);
  const counts = `tests="${finished + short}" failures="${finished - passed - unscored}" errors="${unscored + short}"`;
  const domain = xml(settings.domain);
  const scores = Object.entries(metrics.pass_hat_k).map(([k, score]) => [`pass^${k}`, String(score)]);
  yield `<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name="tau-edge" ${counts}>\n`;
  yield `<testsuite name="${domain}" ${counts} skipped="0">\n<properties>\n`;
  for (const [name, value = ""] of [["run", id], ["agent_llm", settings.agent_llm], ...scores]) {
    yield `<property name="${name}" value="${xml(value)}"/>\n`;
  }
  yield "</properties>\n";
  for await (const row of rows) {
    const tag = row.reward === null ? "error" : isSuccess(row.reward) ? undefined : "failure";
    const message = xml(row.reward === null ? `unscored; ${causeOf(row)}` : causeOf(row));
    const fault = tag ? `<${tag} message="${message}">${xml(row.detail ?? "")}</${tag}>` : "";
    const name = `${xml(row.task_id)} (trial ${row.trial})`;
    yield `<testcase classname="${domain}" name="${name}" time="${row.duration.toFixed(3)}">${fault}</testcase>\n`;
  }
  if (short) {
    const error = `<error message="only ${finished} of ${total} trials finished"/>`;
    yield `<testcase classname="${domain}" name="every trial finished">${error}</testcase>\n`;
  }
  yield "</testsuite>\n</testsuites>\n";
}

/** Text that stays text: no markup, link, mention or new row. */
export function plain(text: string): string {
  const inert = text.replace(/\p{Cc}+/gu, " ").replaceAll("`", "'");
  return `\`${inert.replaceAll("\\", "＼").replaceAll("|", "\\|")}\``;
}

/** A summary for a pull request: the score, what qualifies it, and the tasks that failed most. */
export async function* markdown(run: Run, rows: Rows, scores: Report["scores"]): AsyncGenerator<string> {
  const { settings, progress, metrics, pins } = run;
  const figure = (share: number | null | undefined): string => share?.toFixed(3) ?? "-";
  const user = settings.user === "dummy_user" ? "no user" : `user ${plain(settings.user_llm)}`;
  const cost = costText(metrics, (dollars) => `$${dollars.toFixed(2)}`);
  yield `## ${plain(settings.agent_llm)} on ${plain(settings.domain)}\n\n`;
  yield `${plain(run.id)}, ${run.status}: ${progress.tasks} tasks × ${settings.num_trials} trials, ${user}, `;
  yield `release ${plain(pins.release ?? "unknown")}. ${progress.passed} of ${progress.finished} passed; cost ${cost}.\n\n`;
  if (pins.judged_checks === "not_run") yield "Judged checks were not run, and are left out of the reward.\n\n";
  for (const note of differenceNotes(pins)) yield `${note}\n\n`;
  yield "| Metric | Score | 95% interval | Note |\n|---|---|---|---|\n";
  const strict = metrics.pass_hat_k_unscored_as_failures;
  for (const k of Object.keys({ 1: 0, ...metrics.pass_hat_k })) {
    const interval = scores.find((score) => score.k === Number(k))?.pass_hat_k?.interval;
    const range = interval ? `${figure(interval.low)} to ${figure(interval.high)}` : "-";
    const notes = [
      progress.finished < progress.total && `only ${progress.finished} of ${progress.total} trials finished`,
      progress.unscored > 0 && `${progress.unscored} unscored; ${figure(strict?.[k])} with them as failures`,
    ];
    yield `| pass^${k} | ${figure(metrics.pass_hat_k[k])} | ${range} | ${notes.filter(Boolean).join("; ")} |\n`;
  }

  const tasks = new Map<string, { failed: number; scored: number; causes: Set<string> }>();
  for await (const row of rows) {
    if (row.reward === null) continue;
    const task = tasks.get(row.task_id) ?? { failed: 0, scored: 0, causes: new Set() };
    tasks.set(row.task_id, task);
    task.scored++;
    if (isSuccess(row.reward)) continue;
    task.failed++;
    task.causes.add(causeOf(row));
  }
  const failing = [...tasks].filter(([, task]) => task.failed > 0).sort(([, a], [, b]) => b.failed - a.failed);
  if (failing.length > 0) yield "\n| Task | Failed | Cause |\n|---|---|---|\n";
  for (const [id, { failed, scored, causes }] of failing.slice(0, LISTED_TASKS)) {
    yield `| ${plain(id)} | ${failed} of ${scored} | ${[...causes].join("; ")} |\n`;
  }
  if (failing.length > LISTED_TASKS) yield `\n${failing.length - LISTED_TASKS} more tasks had failures.\n`;
}
