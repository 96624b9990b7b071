import type { BenchmarkResult, Coverage } from "../../benchmarks/score.ts";
import { gapSections, gapText } from "./languages.ts";
import { figure } from "./score.ts";
import { table } from "./table.ts";
import { count, printable } from "./text.ts";

const shown = (coverage?: Coverage): string =>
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
      ...own.map((cell, at) => shown(cell) + gapText(gaps?.scores[at])),
      shown(mean) + gapText(gaps?.mean),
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
  const means = ["Mean", ...Object.values(by_domain).map(shown), shown(requested)];
  const title = hasGap ? "Score, and in brackets the gap to English\n" : "";
  const scores = title + table(["Language", ...domains, "Mean"], [...rows, means]);
  return [scores, ...(languages ? gapSections(languages) : []), printable(lines.flat().join("\n"))].join("\n\n");
}
