import type { Job, JobCell } from "../../client/index.ts";
import { languageTable } from "../../suites/languages.ts";
import {
  checksOf,
  notesOf,
  SCORE_COLUMNS,
  scoreRow,
  TASK_COLUMNS,
  taskLists,
  taskRow,
  VERDICT_WORDS,
} from "../../suites/summary.ts";
import { languageText } from "./languages.ts";
import { table } from "./table.ts";
import { printable } from "./text.ts";

function taskTables({ name, run_id, result }: JobCell): string[] {
  return taskLists(result).map(({ title, tasks, more }) =>
    [`${title}: ${name} (${run_id})`, table(TASK_COLUMNS, tasks.map(taskRow)), more > 0 ? `And ${more} more.` : []]
      .flat()
      .join("\n"),
  );
}

export function outcomeOf({ verdict, status }: Job): string {
  if (!verdict) return status;
  return status === "completed" ? VERDICT_WORDS[verdict] : `${VERDICT_WORDS[verdict]} (${status})`;
}

/** What qualifies the scores of a job's cells, one paragraph each. */
export function noteLines(job: Job): string[] {
  return notesOf(job).map(({ cells, note }) => printable(`${cells.join(", ")}: ${note}`));
}

/** A job for a terminal. The verdict is the last line. */
export function jobText(job: Job): string {
  const scores = job.cells.map((cell) => [cell.name, ...scoreRow(cell)]);
  const checks = checksOf(job).map(({ cell, rule, verdict, detail }) => [cell ?? "", rule, verdict, detail]);
  const languages = languageTable(job);
  const sections = [
    table(SCORE_COLUMNS, scores),
    noteLines(job),
    languages ? languageText(languages) : [],
    ...job.cells.flatMap(taskTables),
    checks.length > 0 ? table(["Cell", "Rule", "Verdict", "Ground"], checks) : [],
    `${outcomeOf(job)}: ${job.message ?? job.id}`,
  ];
  return printable(sections.flat().join("\n\n"));
}
