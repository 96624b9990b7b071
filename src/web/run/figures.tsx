import type { ReactNode } from "react";
import { costText } from "../../api/text.ts";
import type { Report, Run } from "../../client/index.ts";
import { isActive, unscoredNote } from "../runs/describe.ts";
import { count, dollars, duration, NONE, percent, range } from "../ui/format.ts";
import { Stat } from "../ui/page.tsx";

export function Figures({ run, report }: { run: Run; report?: Report }): ReactNode {
  const { passed, finished, total, live, unscored } = run.progress;
  const scores = report?.scores.filter((score) => score.pass_hat_k) ?? [];
  const last = scores.length > 1 ? scores.at(-1) : undefined;
  const score = ({ k, pass_hat_k: estimate }: Partial<Report["scores"][number]>) => {
    const notes = [
      estimate?.interval && `95%: ${range(estimate)}`,
      unscoredNote(run),
      finished < total && (isActive(run) ? "so far" : "incomplete"),
    ];
    return <Stat label={`pass^${k}`} value={percent(estimate?.value)} note={notes.filter(Boolean).join(" · ")} />;
  };
  const tally = [
    `${count(passed)} passed`,
    `${count(finished - passed - unscored)} failed`,
    unscoredNote(run),
    live > 0 && `${count(live)} live`,
  ];
  const perTrial = report?.cost.per_trial;
  return (
    <dl className="stats">
      {score(scores[0] ?? { k: 1 })}
      {last && score(last)}
      <Stat
        label="Trials"
        value={finished === total ? count(total) : `${count(finished)} of ${count(total)}`}
        note={tally.filter(Boolean).join(" · ")}
      />
      <Stat
        label="Cost"
        value={costText(run.metrics, dollars)}
        note={typeof perTrial === "number" && `${dollars(perTrial)} a trial`}
      />
      <Stat
        label="Time"
        value={elapsed(run)}
        note={report?.seconds && `${duration(report.seconds.median)} a conversation (median)`}
      />
    </dl>
  );
}

function elapsed(run: Run): string {
  // These times would be those of reading the file, not of its conversations.
  if (run.kind !== "played") return NONE;
  const end = run.finished_at ? Date.parse(run.finished_at) : isActive(run) && Date.now();
  return end ? duration(Math.max(0, end - Date.parse(run.created_at)) / 1000) : NONE;
}
