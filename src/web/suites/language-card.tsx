import type { ReactNode } from "react";
import { Link } from "react-router";
import type { LanguageScore } from "../../api/benchmarks.ts";
import type { Job } from "../../client/index.ts";
import { route } from "../../client/transport.ts";
import { gapNotes } from "../../suites/languages.ts";
import { percent, points } from "../ui/format.ts";
import { Card, Table } from "../ui/page.tsx";
import { Notice } from "../ui/states.tsx";

/** Nothing, unless the job is a matrix of languages and domains. */
export function LanguageCard({ job }: { job: Job }): ReactNode {
  if (!job.languages) return null;
  const { k, domains, rows } = job.languages;
  const notes = gapNotes(job.languages);
  const head = ["Language", ...[...domains, "Mean"].map((title) => `>${title}`)];
  return (
    <>
      <Card title="Languages" aside={`pass^${k}, and in brackets the gap to English with its 95% interval`} flush>
        <Table label="Languages" head={head}>
          {rows.map(({ language, scores, mean }) => (
            <tr key={language}>
              <td>{language}</td>
              {scores.map((score, at) => (
                <Score key={domains[at]} {...score} />
              ))}
              <Score {...mean} />
            </tr>
          ))}
        </Table>
      </Card>
      {notes.length > 0 && <Notice tone="info">{notes.join(" ")}</Notice>}
    </>
  );
}

function Score({ value, gap, paired, run_id }: LanguageScore): ReactNode {
  const range = paired?.interval ? `, ${points(paired.interval.low)} to ${points(paired.interval.high)}` : "";
  return (
    <td className="number">
      {run_id ? <Link to={route`/runs/${run_id}`}>{percent(value)}</Link> : percent(value)}
      {gap !== null && ` (${points(gap)}${range})`}
    </td>
  );
}
