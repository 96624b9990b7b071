import { useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { Link } from "react-router";
import { Area, CartesianGrid, ComposedChart, Line, XAxis, YAxis } from "recharts";
import type { ScoredRun } from "../../api/scores.ts";
import { costText } from "../../api/text.ts";
import { client } from "../app/service.ts";
import { comparePath, runPath, unscoredNote } from "../runs/describe.ts";
import { AXIS, BAND, Chart, GRID, LINE, MARGIN, SHARE_AXIS, Tips } from "../ui/chart.tsx";
import { Select } from "../ui/form.tsx";
import { dateTime, dollars, percent, plural, range } from "../ui/format.ts";
import { useUrlState } from "../ui/hooks.ts";
import { Score } from "../ui/outcome.tsx";
import { Card, Page, Table } from "../ui/page.tsx";
import { Empty, Loaded } from "../ui/states.tsx";

const LATEST_RUNS = 100;

export function TrendsPage(): ReactNode {
  const [{ series: named }, change] = useUrlState({ series: "" });
  const query = useQuery({ queryKey: ["series"], queryFn: () => client.overview.series() });
  const all = query.data?.series ?? [];
  const name = named || (all.find(({ runs }) => runs > 1) ?? all[0])?.name;
  const options = all.map((series) => [series.name, `${series.name} (${plural(series.runs, "run")})`] as const);
  return (
    <Page
      title="Trends"
      about="Runs with the same name, over time."
      actions={
        name && <Select label="Series" value={name} options={options} onChange={(series) => change({ series })} />
      }
    >
      <Loaded query={query}>
        {() =>
          name ? (
            <Series name={name} />
          ) : (
            <Empty title="No series yet">
              <p>
                Give runs the same name, such as with <code>tau-edge run --name nightly</code>, and they are drawn here.
              </p>
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}

function Series({ name }: { name: string }): ReactNode {
  const query = useQuery({
    queryKey: ["series", name],
    queryFn: () => client.overview.search({ name, status: "completed", limit: LATEST_RUNS }),
  });
  return (
    <Loaded query={query}>
      {({ runs, next }) => {
        if (runs.length === 0) return <Empty title={`No run named ${name} has completed`} />;
        return [...Map.groupBy(runs, (run) => run.settings.domain)].map(([domain, runs]) => (
          <Card
            key={domain}
            title={`${name} on ${domain}`}
            aside={`${next ? "The latest " : ""}${plural(runs.length, "run")}`}
            flush
          >
            <div className="list-item">
              <TrendChart runs={runs} />
            </div>
            <Table label={`Runs on ${domain}`} head={["Started", "Agent", "pass^1", ">Cost", ">Change"]}>
              {runs.map((run, at) => {
                const before = runs[at + 1];
                return (
                  <tr key={run.id}>
                    <td className="nowrap">
                      <Link to={runPath(run.id)}>{dateTime(run.created_at)}</Link>
                    </td>
                    <td>{run.settings.agent_llm}</td>
                    <td>
                      <Score estimate={run.pass_1} /> <span className="warn-text small">{unscoredNote(run)}</span>
                    </td>
                    <td className="number">{costText(run.metrics, dollars)}</td>
                    <td className="number">
                      {before && <Link to={comparePath(run.id, before.id)}>Compare with the one before</Link>}
                    </td>
                  </tr>
                );
              })}
            </Table>
          </Card>
        ));
      }}
    </Loaded>
  );
}

function TrendChart({ runs }: { runs: ScoredRun[] }): ReactNode {
  const data = runs.toReversed().map(({ pass_1: score, ...run }) => ({
    time: Date.parse(run.created_at),
    value: score?.value,
    band: score?.interval && [score.interval.low, score.interval.high],
    tip: [
      dateTime(run.created_at),
      run.settings.agent_llm,
      `pass^1: ${percent(score?.value)}`,
      score?.interval && `95%: ${range(score)}`,
      unscoredNote(run),
    ].filter(Boolean),
  }));
  return (
    <Chart height={260} legend={{ line: "pass^1", band: "95% interval" }}>
      <ComposedChart data={data} margin={MARGIN} aria-label="pass^1 over time">
        <CartesianGrid {...GRID} />
        <XAxis
          {...AXIS}
          dataKey="time"
          type="number"
          domain={["dataMin", "dataMax"]}
          ticks={data.map(({ time }) => time)}
          interval="preserveStartEnd"
          minTickGap={40}
          padding={{ left: 16, right: 16 }}
          tickFormatter={dateTime}
        />
        <YAxis {...SHARE_AXIS} />
        <Tips />
        <Area {...BAND} dataKey="band" />
        <Line {...LINE} dataKey="value" />
      </ComposedChart>
    </Chart>
  );
}
