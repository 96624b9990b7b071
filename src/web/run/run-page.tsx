import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link, useParams } from "react-router";
import { callsAsTextWarning, differenceNotes } from "../../api/differences.ts";
import type { Run } from "../../client/index.ts";
import { snapshot } from "../app/service.ts";
import { originOf, sizeOf, titleOf, trialPath } from "../runs/describe.ts";
import { dateTime, percent, plural } from "../ui/format.ts";
import { Status } from "../ui/outcome.tsx";
import { Card, Page } from "../ui/page.tsx";
import { Loaded, Notice } from "../ui/states.tsx";
import { RunActions } from "./actions.tsx";
import { FailureGroups } from "./failure-groups.tsx";
import { Breakdown, Figures, Pins, TurnTaking } from "./figures.tsx";
import { PassCurve } from "./pass-curve.tsx";
import { gridQuery, reportQuery, useRun } from "./queries.ts";
import { TrialGrid } from "./trial-grid.tsx";
import "./run.css";

const TRAIL = snapshot ? undefined : [{ to: "/runs", label: "Runs" }];

export function RunPage(): ReactNode {
  const { id = "" } = useParams();
  const [query, report, grid] = [useRun(id), useQuery(reportQuery(id)), useQuery(gridQuery(id))];
  const run = query.data;
  if (!run)
    return (
      <Page title="Run" trail={TRAIL}>
        <Loaded query={query}>{() => null}</Loaded>
      </Page>
    );

  const { domain, agent_llm, user, user_llm } = run.settings;
  const customer = user === "dummy_user" ? "no customer" : `customer ${user_llm}`;
  const about = [
    run.name && `${agent_llm} on ${domain}`,
    sizeOf(run),
    customer,
    originOf(run),
    dateTime(run.created_at),
  ];
  return (
    <Page
      title={titleOf(run)}
      trail={TRAIL}
      badge={<Status of={run.status} />}
      about={about.filter(Boolean).join(" · ")}
      actions={!snapshot && <RunActions run={run} />}
    >
      {query.error && <Notice tone="fail">This may be out of date. {query.error.message}</Notice>}
      <Caveats run={run} />
      <Figures run={run} report={report.data} />
      <div className="columns level">
        <Card title="pass^k" aside="The chance that k trials of a task all pass" flush>
          <div className="list-item">
            <Loaded query={report}>{(report) => <PassCurve report={report} />}</Loaded>
          </div>
        </Card>
        <FailureGroups run={run} />
      </div>
      <TurnTaking run={run} />
      <TrialGrid run={run} query={grid} />
      <div className="columns">
        {report.data && <Breakdown report={report.data} />}
        <Pins run={run} citation={report.data?.citation} />
      </div>
    </Page>
  );
}

function Caveats({ run: { message, status, progress, metrics, pins } }: { run: Run }): ReactNode {
  const strict = percent(metrics.pass_hat_k_unscored_as_failures?.[1]);
  const unparsed = callsAsTextWarning({ pins, progress });
  return (
    <>
      {message && <Notice tone={status === "failed" ? "fail" : "warn"}>{message}</Notice>}
      {progress.unscored > 0 && (
        <Notice tone="warn">
          <b>{plural(progress.unscored, "trial")} without a score.</b> The figures leave them out. Counted as failures,
          they make pass^1 {strict}.
        </Notice>
      )}
      {unparsed && <Notice tone="warn">{unparsed}</Notice>}
      {differenceNotes(pins).map((note) => (
        <Notice key={note} tone="info">
          {note}
        </Notice>
      ))}
      {pins.fork && (
        <Notice tone="info">
          <p>
            Every trial begins as{" "}
            <Link to={`${trialPath(pins.fork.run, pins.fork.index)}?turn=${pins.fork.turn}`}>another conversation</Link>{" "}
            did, and is played anew from turn {pins.fork.turn}.
          </p>
        </Notice>
      )}
    </>
  );
}
