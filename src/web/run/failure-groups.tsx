import { useQuery } from "@tanstack/react-query";
import { ListFilter } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";
import type { Run } from "../../client/index.ts";
import { trialPath } from "../runs/describe.ts";
import { count, percent, plural } from "../ui/format.ts";
import { useUrlState } from "../ui/hooks.ts";
import { Card } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";
import { causeKey, FILTER } from "./grid-body.tsx";
import { failuresQuery } from "./queries.ts";

export function FailureGroups({ run }: { run: Run }): ReactNode {
  const query = useQuery(failuresQuery(run.id));
  const [{ cause }, change] = useUrlState(FILTER);
  return (
    <Card title="Failures by cause" aside={query.data?.failed ? plural(query.data.failed, "trial") : undefined} flush>
      <Loaded query={query}>
        {({ groups, failed }) =>
          groups.length === 0 ? (
            <Empty title={run.status === "completed" ? "No trial failed" : "No trial has failed so far"} />
          ) : (
            <ul className="causes">
              {groups.map((group) => {
                const key = causeKey(group);
                return (
                  <li key={key} className="list-item">
                    <span
                      className="share"
                      title={`${plural(group.trials, "trial")} of ${plural(group.tasks, "task")}`}
                    >
                      <b>{count(group.trials)}</b>
                      <i style={{ width: percent(group.trials / failed) }} />
                    </span>
                    <div className="grow">
                      <Link to={trialPath(run.id, group.example.index)}>{group.title}</Link>{" "}
                      {group.suspect && <span className="badge warn">may be the {group.suspect}</span>}
                      <p className="muted small clip" title={group.example.headline}>
                        {group.example.headline}
                      </p>
                    </div>
                    <button
                      type="button"
                      className="button quiet"
                      aria-label={`Show only ${group.title} in the grid`}
                      title="Show only these in the grid"
                      aria-pressed={key === cause}
                      onClick={() => change({ cause: key === cause ? "" : key, show: "all" })}
                    >
                      <ListFilter />
                    </button>
                  </li>
                );
              })}
            </ul>
          )
        }
      </Loaded>
    </Card>
  );
}
