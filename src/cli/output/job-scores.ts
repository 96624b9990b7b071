import type { BenchmarkResult, Coverage, LanguageScore, LanguageTable } from "../../api/benchmarks.ts";
import type { Ablation } from "../../api/jobs.ts";
import type { Run } from "../../client/index.ts";
import type { ScoreEstimate } from "../../core/statistics/pass-k.ts";
import type { AgentKind } from "../../core/tasks.ts";
import { gapNotes } from "../../suites/languages.ts";
import { range } from "./report.ts";
import { costOf, figure } from "./score.ts";
import { table } from "./table.ts";
import { count, printable } from "./text.ts";

function signed(share: number): string {
  const size = figure(Math.abs(share));
  return `${share < 0 && Number(size) > 0 ? "-" : "+"}${size}`;
}

/** What follows a score that has a gap to English. */
const gapText = (score?: LanguageScore): string => (typeof score?.gap === "number" ? ` (${signed(score.gap)})` : "");

function grid({ domains, rows }: LanguageTable, shown: (score: LanguageScore) => string): string {
  const hasMean = domains.length > 1;
  const lines = rows.map(({ language, scores, mean }) => [
    language,
    ...[...scores, ...(hasMean ? [mean] : [])].map(shown),
  ]);
  return table(["Language", ...domains, ...(hasMean ? ["Mean"] : [])], lines);
}

/** The sections that follow a table of scores: the gaps' intervals, and which tasks they are over. */
function gapSections(languages: LanguageTable): string[] {
  const rows = languages.rows.filter(({ scores }) => scores.some(({ paired }) => paired?.interval));
  const gapRange = ({ paired }: LanguageScore): string =>
    paired?.interval ? `${signed(paired.interval.low)} to ${signed(paired.interval.high)}` : "-";
  const intervals = `95% interval of the gap to English, paired by task\n${grid({ ...languages, rows }, gapRange)}`;
  return [rows.length > 0 ? intervals : "", printable(gapNotes(languages).join("\n"))].filter(Boolean);
}

export function languageText(languages: LanguageTable): string {
  const hasGap = languages.rows.some(({ scores }) => scores.some(({ gap }) => gap !== null));
  const title = `pass^${languages.k}${hasGap ? ", and in brackets the gap to English" : ""}`;
  const scores = grid(languages, (score) => figure(score.value) + gapText(score));
  return [`${title}\n${scores}`, ...gapSections(languages)].join("\n\n");
}

const MODE_LABELS: [AgentKind, string][] = [
  ["llm_agent", "with a person"],
  ["llm_agent_solo", "alone"],
  ["llm_agent_gt", "given the plan"],
];

const estimateCells = (estimate: ScoreEstimate | undefined): string[] => [figure(estimate?.value), range(estimate)];

/** The finding in words. A loss is split only where the interval shows that the person makes a difference. */
export function conclusion({ loss: { total, guiding }, tasks }: Ablation): string {
  const scope = `On ${count(tasks, "task")}`;
  if (total.value === 0) return `${scope}, the agent loses nothing with a person.`;
  if (guiding.interval && guiding.interval.high < 0) return `${scope}, the agent does better with a person than alone.`;
  if (!guiding.interval || guiding.interval.low <= 0) {
    return `${scope}, guiding a person has no clear cost. More tasks or trials may show one.`;
  }
  const share = Math.round((100 * guiding.value) / total.value);
  return `${scope}, ${100 - share}% of the loss is reasoning and ${share}% is guiding a person.`;
}

/** The loss in its parts, and what follows from it. */
export function lossText(result: Ablation): string {
  const { total, reasoning, guiding } = result.loss;
  const parts = table(
    ["Loss", "pass^1", "95% interval", "Measured as"],
    [
      ["in all", ...estimateCells(total), "1 − with a person"],
      ["to reasoning", ...estimateCells(reasoning), "1 − alone"],
      ["to guiding a person", ...estimateCells(guiding), "alone − with a person"],
      ["won back by the plan", ...estimateCells(result.plan_gain), "given the plan − with a person"],
    ],
  );
  return `${parts}\n\n${conclusion(result)}`;
}

/** The three scores, and the loss in its parts. */
export function ablationText(result: Ablation | null, runs: Record<AgentKind, Run>, complete: boolean): string {
  const scores = table(
    ["Mode", "pass^1", "95% interval", "Cost", "Run", ""],
    MODE_LABELS.map(([mode, label]) => {
      const { total, finished, unscored } = runs[mode].progress;
      const missing = total - finished + unscored;
      const caveat = missing > 0 ? `${missing} of ${total} trials have no score` : "";
      return [label, ...estimateCells(result?.scores[mode]), costOf(runs[mode]), runs[mode].id, caveat];
    }),
  );
  if (!result) return `${scores}\n\nNo task has a score in all three modes.`;
  return `${scores}\n\n${lossText(result)}${complete ? "" : " The runs are incomplete."}`;
}

const coverageText = (coverage?: Coverage): string =>
  figure(coverage?.observed_score) + (coverage?.complete === false ? "*" : "");

/** Language × domain, and then the official score or why there is none. */
export function benchmarkText(result: BenchmarkResult): string {
  const { official_score, unofficial, unresolved_phrases, notes, requested, languages } = result;
  const { cells, by_domain, by_language, error_trials, unscored_trials, missing_trials } = requested;
  const domains = Object.keys(by_domain);
  const rows = Object.entries(by_language).map(([language, mean]) => {
    const gaps = languages?.rows.find((row) => row.language === language);
    const own = domains.map((domain) => cells.find((cell) => cell.language === language && cell.domain === domain));
    return [
      language,
      ...own.map((cell, at) => coverageText(cell) + gapText(gaps?.scores[at])),
      coverageText(mean) + gapText(gaps?.mean),
    ];
  });
  const hasGap = languages?.rows.some(({ scores }) => scores.some(({ gap }) => gap !== null));
  const lines = [
    `${requested.scored_trials} of ${count(requested.expected_trials, "trial")} scored.`,
    error_trials > 0 ? `${count(error_trials, "infrastructure error")} left out of the score.` : [],
    requested.complete ? [] : `* Incomplete: ${missing_trials} missing, ${unscored_trials} unscored.`,
    unresolved_phrases.length > 0
      ? `Our wording stood in for ${count(unresolved_phrases.length, "phrase")} of the release, so scores may differ.`
      : [],
    notes,
    official_score === null
      ? `No official score. ${unofficial.join(" ")}`
      : `Official score on ${requested.benchmark_version}: ${figure(official_score)}`,
  ];
  const means = ["Mean", ...Object.values(by_domain).map(coverageText), coverageText(requested)];
  const title = hasGap ? "Score, and in brackets the gap to English\n" : "";
  const scores = title + table(["Language", ...domains, "Mean"], [...rows, means]);
  return [scores, ...(languages ? gapSections(languages) : []), printable(lines.flat().join("\n"))].join("\n\n");
}
