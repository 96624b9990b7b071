import "./conversation.css";
import { useQuery } from "@tanstack/react-query";
import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import { useNavigate, useParams, useSearchParams } from "react-router";
import type { Grid } from "../../client/index.ts";
import { snapshot } from "../app/service.ts";
import { gridQuery, useRun } from "../run/queries.ts";
import { runPath, titleOf, trialPath } from "../runs/describe.ts";
import { count, dollars, duration, plural, words } from "../ui/format.ts";
import { useKeys } from "../ui/hooks.ts";
import { Status } from "../ui/outcome.tsx";
import { Page } from "../ui/page.tsx";
import { Loaded } from "../ui/states.tsx";
import { Conversation } from "./conversation.tsx";
import { stateOf, type Trial, useTrial } from "./queries.ts";

function about(trial: Trial): string {
  const basics = `Trial ${trial.trial ?? 0} · ${plural(trial.messages.length, "message")}`;
  if ("live" in trial) return basics;
  const { duration: seconds, agent_cost, termination_reason } = trial;
  return `${basics} · ${duration(Number(seconds))} · agent's cost ${dollars(agent_cost)} · ended by ${words(termination_reason)}`;
}

export function ConversationPage(): ReactNode {
  const { id = "", index: indexText } = useParams();
  const index = Number(indexText);
  const [run, query] = [useRun(id).data, useTrial(id, index)];
  const grid = useQuery({ ...gridQuery(id), staleTime: 60_000 }).data;
  const trial = query.data;
  const trail = [
    ...(snapshot ? [] : [{ to: "/runs", label: "Runs" }]),
    { to: runPath(id), label: run ? titleOf(run) : id },
  ];
  return (
    <Page
      title={trial ? `Task ${trial.task_id}` : "Conversation"}
      trail={trail}
      badge={trial && <Status of={stateOf(trial)} />}
      about={trial && about(trial)}
      actions={<FailureNavigation runId={id} index={index} grid={grid} />}
    >
      <Loaded query={query}>
        {(trial) => {
          const siblings = grid?.rows.find((row) => row.task_id === trial.task_id)?.cells ?? [];
          return <Conversation key={`${id}/${index}`} runId={id} {...{ run, index, trial, siblings }} />;
        }}
      </Loaded>
    </Page>
  );
}

/** Buttons and keys that go through a run's failures, in the order of its grid. */
function FailureNavigation({ runId, index, grid }: { runId: string; index: number; grid?: Grid }): ReactNode {
  const [navigate, panel] = [useNavigate(), useSearchParams()[0].get("panel")];
  const cells = useMemo(() => grid?.rows.flatMap((row) => row.cells) ?? [], [grid]);
  const failing = ([, , state]: (typeof cells)[number]) => state === "failed" || state === "unscored";
  const at = cells.findIndex((cell) => cell[1] === index);
  const [before, after] = [cells.slice(0, Math.max(at, 0)).filter(failing), cells.slice(at + 1).filter(failing)];
  const search = panel ? `?${new URLSearchParams({ panel })}` : "";
  const [previous, next] = [before.at(-1), after[0]].map(
    (cell) => cell && (() => void navigate(trialPath(runId, cell[1]) + search)),
  );
  useKeys({ j: next, k: previous, u: () => navigate(runPath(runId)) });

  const here = cells[at];
  const total = before.length + after.length;
  return (
    <>
      {grid && (
        <span className="muted small">
          {here && failing(here)
            ? `Failure ${count(before.length + 1)} of ${count(total + 1)}`
            : plural(total, "failure")}
        </span>
      )}
      <button type="button" className="button" aria-keyshortcuts="k" disabled={!previous} onClick={previous}>
        <ChevronLeft /> <span className="unseen">Previous failure</span>
        <kbd className="wide-only">k</kbd>
      </button>
      <button type="button" className="button" aria-keyshortcuts="j" disabled={!next} onClick={next}>
        Next failure <kbd className="wide-only">j</kbd> <ChevronRight />
      </button>
    </>
  );
}
