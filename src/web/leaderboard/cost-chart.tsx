import type { ReactNode } from "react";
import { CartesianGrid, ErrorBar, LabelList, Scatter, ScatterChart, XAxis, YAxis } from "recharts";
import type { BoardEntry } from "../../api/leaderboard.ts";
import { AXIS, Chart, GRID, MARGIN, SHARE_AXIS, Tips } from "../ui/chart.tsx";
import { dollars, percent } from "../ui/format.ts";

/** With more points than this, their names would overlap. */
const NAMED_POINTS = 6;
const LABEL = { dataKey: "label", position: "left", fill: "var(--muted)", fontSize: 11 } as const;

/** Score against cost. Each point bears its name, or its rank in the table. */
export function CostChart({
  entries,
  measure,
}: {
  entries: (BoardEntry & { cost: number })[];
  measure: string;
}): ReactNode {
  const points = entries.map(({ source, rank, model, cost, score: { value, interval } }) => ({
    source,
    label: entries.length > NAMED_POINTS ? rank : model.replaceAll(" ", "\u00a0"),
    cost,
    value,
    whiskers: interval ? [value - interval.low, interval.high - value] : [0, 0],
    tip: [model, `${measure}: ${percent(value)}`, `${dollars(cost)} a conversation`],
  }));
  const [ours, theirs] = ["run", "public"].map((source) => points.filter((point) => point.source === source));
  const legend = {
    dot: Boolean(ours?.length) && "Your runs, with 95% intervals",
    diamond: Boolean(theirs?.length) && "Public entries",
  };
  const label = {
    value: `${measure} against the agent's cost for a conversation`,
    position: "insideBottom",
    fill: "var(--muted)",
    fontSize: 12,
  } as const;
  return (
    <Chart height={260} legend={legend}>
      <ScatterChart margin={{ ...MARGIN, right: 28 }} accessibilityLayer={false}>
        <CartesianGrid {...GRID} />
        <XAxis
          {...AXIS}
          type="number"
          dataKey="cost"
          height={44}
          label={label}
          tickFormatter={(cost) => `$${cost > 0 && cost < 0.01 ? cost : cost.toFixed(2)}`}
        />
        <YAxis {...SHARE_AXIS} type="number" dataKey="value" />
        <Tips />
        <Scatter data={theirs} shape="diamond" fill="var(--muted)" isAnimationActive={false}>
          <LabelList {...LABEL} />
        </Scatter>
        <Scatter data={ours} fill="var(--accent)" isAnimationActive={false}>
          <LabelList {...LABEL} />
          <ErrorBar dataKey="whiskers" direction="y" stroke="var(--accent)" isAnimationActive={false} />
        </Scatter>
      </ScatterChart>
    </Chart>
  );
}
