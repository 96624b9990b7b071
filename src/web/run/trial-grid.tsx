import type { UseQueryResult } from "@tanstack/react-query";
import { X } from "lucide-react";
import { type ReactNode, useMemo } from "react";
import type { Grid, Run } from "../../client/index.ts";
import { SearchBox, Segments } from "../ui/form.tsx";
import { plural, words } from "../ui/format.ts";
import { useUrlState } from "../ui/hooks.ts";
import { Card } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { FILTER, filterRows, GridBody } from "./grid-body.tsx";

const SHOW = [
  ["all", "All"],
  ["failed", "Failed"],
  ["flaky", "Flaky"],
  ["never", "Never passed"],
  ["unscored", "Unscored"],
] as const;

const STATES = ["passed", "failed", "unscored", "live", "waiting"];

export function TrialGrid({ run, query }: { run: Run; query: UseQueryResult<Grid> }): ReactNode {
  const [{ show, cause, task }, change] = useUrlState(FILTER);
  const rows = useMemo(
    () => (query.data ? filterRows(query.data, { show, cause, task }) : []),
    [query.data, show, cause, task],
  );
  const legend = STATES.map((state) => (
    <span key={state} className="key">
      <i className={`cell ${state}`} />
      {state === "waiting" ? "not run" : state}
    </span>
  ));
  return (
    <Card title="Tasks × trials" aside={legend} flush>
      <div className="toolbar">
        <Segments label="Tasks to show" value={show} options={SHOW} onChange={(show) => change({ show })} />
        {cause && (
          <button type="button" className="badge info" title="Show every cause" onClick={() => change({ cause: "" })}>
            {cause.replace(/^[^:]+/, words).replaceAll(":", ": ")} <X />
          </button>
        )}
        <SearchBox label="Search tasks" placeholder="Search tasks" value={task} onChange={(task) => change({ task })} />
        <span className="muted small">{plural(rows.length, "task")}</span>
      </div>
      <Loaded query={query}>
        {(grid) =>
          rows.length > 0 ? (
            <GridBody runId={run.id} trials={run.settings.num_trials} grid={grid} rows={rows} cause={cause} />
          ) : (
            <Empty title="No task matches" />
          )
        }
      </Loaded>
    </Card>
  );
}
