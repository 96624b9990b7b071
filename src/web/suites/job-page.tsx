import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useParams } from "react-router";
import type { LanguageScore } from "../../api/benchmarks.ts";
import type { GateVerdict, JobCell } from "../../api/jobs.ts";
import { costText } from "../../api/text.ts";
import type { Job } from "../../client/index.ts";
import { route } from "../../client/transport.ts";
import { gapNotes } from "../../suites/languages.ts";
import { changeOf, checksOf, notesOf, TASK_COLUMNS, taskLists, taskRow, VERDICT_WORDS } from "../../suites/reports.ts";
import { cache, client } from "../app/service.ts";
import { count, dateTime, dollars, NONE, percent, points, range, words } from "../ui/format.ts";
import { Card, Page, Table } from "../ui/page.tsx";
import { Loaded, Notice } from "../ui/states.tsx";

const REFRESH_MS = 1000;
const TONES = { passed: "info", failed: "fail", inconclusive: "warn" } as const;

export function JobPage(): ReactNode {
  const { id = "" } = useParams();
  const query = useQuery({
    queryKey: ["job", id],
    queryFn: () => client.jobs.get(id),
    refetchInterval: ({ state }) => (state.data && !state.data.verdict ? REFRESH_MS : false),
  });
  return <Loaded query={query}>{(job) => <JobView job={job} />}</Loaded>;
}

function JobView({ job }: { job: Job }): ReactNode {
  const { id, suite, status, verdict, message, cells } = job;
  const control = useMutation({
    mutationFn: (action: "cancel" | "resume") => client.jobs[action](id),
    onSuccess: (now) => cache.setQueryData(["job", id], now),
  });
  const button = (action: "cancel" | "resume", label: string) => (
    <button type="button" className="button" disabled={control.isPending} onClick={() => control.mutate(action)}>
      {label}
    </button>
  );
  const canGoOn = status === "paused" || (status === "completed" && cells.some((cell) => cell.progress?.unscored));
  const checks = checksOf(job);
  return (
    <Page
      title={suite}
      trail={[{ to: "/suites", label: "Suites" }]}
      badge={<Verdict verdict={verdict} status={status} />}
      about={[changeOf(job), dateTime(job.created_at), verdict ? `cost ${costText(job, dollars)}` : [], id]
        .flat()
        .join(" · ")}
      actions={
        <>
          {canGoOn && button("resume", "Resume")}
          {(!verdict || status === "paused") && button("cancel", "Cancel")}
        </>
      }
    >
      {control.error && <Notice tone="fail">{control.error.message}</Notice>}
      {verdict && verdict !== "passed" && <Notice tone={TONES[verdict]}>{message}</Notice>}
      {notesOf(job).map((noted) => (
        <Notice key={noted.note} tone="info">
          {noted.cells.join(", ")}: {noted.note}
        </Notice>
      ))}
      <LanguageCard job={job} />
      <Card title="Cells" aside="Scores leave out the known-flaky tasks" flush>
        <Table label="Cells" head={["Cell", "Verdict", ">Scored", ">Score", ">95% interval", ">Baseline", ">Change"]}>
          {cells.map((cell) => (
            <CellRow key={cell.name} cell={cell} />
          ))}
        </Table>
      </Card>
      {checks.length > 0 && (
        <Card title="Gate" flush>
          <Table label="Gate" head={["Cell", "Rule", "Verdict", "Reason"]}>
            {checks.map((check) => (
              <tr key={`${check.cell} ${check.rule}`}>
                <td>{check.cell ?? "All"}</td>
                <td>{words(check.rule)}</td>
                <td>
                  <Verdict verdict={check.verdict} />
                </td>
                <td>{check.detail}</td>
              </tr>
            ))}
          </Table>
        </Card>
      )}
      {cells.map((cell) => (
        <TaskCards key={cell.name} cell={cell} />
      ))}
    </Page>
  );
}

function CellRow({ cell: { name, run_id, status, progress, result } }: { cell: JobCell }): ReactNode {
  const { score, baseline, k } = result ?? {};
  return (
    <tr>
      <td>{progress ? <Link to={route`/runs/${run_id}`}>{name}</Link> : name}</td>
      <td>
        <Verdict verdict={result?.verdict} status={status} />
      </td>
      <td className="number">
        {progress ? `${count(progress.finished - progress.unscored)} of ${count(progress.total)}` : NONE}
      </td>
      <td className="number">{score ? `pass^${k} ${percent(score.value)}` : NONE}</td>
      <td className="number">{score ? range(score) : NONE}</td>
      <td className="number">
        {baseline ? <Link to={route`/runs/${baseline.run_id}`}>{percent(baseline.score?.value)}</Link> : NONE}
      </td>
      <td className="number">{baseline?.difference ? points(baseline.difference.value) : NONE}</td>
    </tr>
  );
}

function TaskCards({ cell: { name, result } }: { cell: JobCell }): ReactNode {
  return taskLists(result).map(({ title, tasks, more }) => (
    <Card key={title} title={`${title}: ${name}`} aside={more > 0 && `And ${count(more)} more`} flush>
      <Table label={`${title}: ${name}`} head={TASK_COLUMNS}>
        {tasks.map((task) => (
          <tr key={task.task_id}>
            {taskRow(task).map((text, at) => (
              <td key={TASK_COLUMNS[at]}>{text}</td>
            ))}
          </tr>
        ))}
      </Table>
    </Card>
  ));
}

/** Renders nothing unless the job is a matrix of languages and domains. */
function LanguageCard({ job }: { job: Job }): ReactNode {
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
                <ScoreCell key={domains[at]} {...score} />
              ))}
              <ScoreCell {...mean} />
            </tr>
          ))}
        </Table>
      </Card>
      {notes.length > 0 && <Notice tone="info">{notes.join(" ")}</Notice>}
    </>
  );
}

function ScoreCell({ value, gap, paired, run_id }: LanguageScore): ReactNode {
  const range = paired?.interval ? `, ${points(paired.interval.low)} to ${points(paired.interval.high)}` : "";
  return (
    <td className="number">
      {run_id ? <Link to={route`/runs/${run_id}`}>{percent(value)}</Link> : percent(value)}
      {gap !== null && ` (${points(gap)}${range})`}
    </td>
  );
}

const BADGE_TONES: Record<GateVerdict, string> = { passed: "pass", failed: "fail", inconclusive: "warn" };

/** A gate's verdict, or the status if there is no verdict. */
export function Verdict({ verdict, status }: { verdict: GateVerdict | null | undefined; status?: string }): ReactNode {
  if (!verdict || status === "cancelled") return <span className={verdict ? "badge" : "badge info"}>{status}</span>;
  return <span className={`badge ${BADGE_TONES[verdict]}`}>{VERDICT_WORDS[verdict]}</span>;
}
