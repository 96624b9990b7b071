import { useQuery } from "@tanstack/react-query";
import { Columns2 } from "lucide-react";
import { type ComponentProps, type ReactNode, useEffect, useMemo, useRef, useState } from "react";
import { Link } from "react-router";
import type { Run, TrialExplanation } from "../../client/index.ts";
import { snapshot } from "../app/service.ts";
import type { Cell } from "../run/grid-body.tsx";
import { trialPath } from "../runs/describe.ts";
import { useKeys, useUrlState } from "../ui/hooks.ts";
import { Status } from "../ui/outcome.tsx";
import { Loaded, Notice } from "../ui/states.tsx";
import { CallPlayer } from "../voice/player.tsx";
import { annotationsOf, FailureExplanation } from "./explanation.tsx";
import { ForkDialog } from "./fork-dialog.tsx";
import { explanationQuery, stateOf, type Trial, trialQuery } from "./queries.ts";
import { SidePanel } from "./side-panel.tsx";
import { showTurn, Transcript } from "./transcript.tsx";

const SIBLINGS_EACH_WAY = 12;

interface ConversationProps {
  runId: string;
  run: Run | undefined;
  index: number;
  trial: Trial;
  /** The trials of the same task. */
  siblings: Cell[];
}

/** Keeps the end of a live conversation in view, for a reader who was at the end. */
function useFollowing(live: boolean, length: number): void {
  const height = useRef(0);
  useEffect(() => {
    const before = height.current;
    height.current = document.documentElement.scrollHeight;
    if (live && length > 0 && before > 0 && scrollY + innerHeight >= before - 80) scrollTo(0, height.current);
  }, [live, length]);
}

export function Conversation({ runId, run, index, trial, siblings }: ConversationProps): ReactNode {
  const [{ turn, beside }, change] = useUrlState({ turn: "", beside: "" });
  const [forkAt, setForkAt] = useState<number>();
  const state = stateOf(trial);
  const wentWrong = state === "failed" || state === "unscored";
  const { data: explanation, error } = useQuery({ ...explanationQuery(runId, index), enabled: wentWrong });
  const annotations = useMemo(() => annotationsOf(explanation), [explanation]);
  const [firstBlamed] = annotations.keys();
  const passing = wentWrong
    ? (explanation?.parting?.index ?? siblings.find((cell) => cell[2] === "passed")?.[1])
    : undefined;
  const toggleBeside = passing === undefined ? undefined : () => change({ beside: beside ? "" : "passing" });

  useFollowing(state === "live", trial.messages.length);
  // The explanation arrives later and pushes the conversation down.
  const explained = explanation !== undefined;
  useEffect(() => showTurn(turn), [turn, explained]);
  useKeys({ s: toggleBeside, c: firstBlamed === undefined ? undefined : () => showTurn(firstBlamed) });

  const own = { chosen: turn ? Number(turn) : undefined, onFork: snapshot || state === "live" ? undefined : setForkAt };
  const transcript = { messages: trial.messages, annotations, own };
  return (
    <>
      <div className="row" hidden={siblings.length < 2}>
        <Siblings {...{ runId, index, siblings }} />
        {toggleBeside && (
          <button
            type="button"
            className="button"
            aria-pressed={Boolean(beside)}
            aria-keyshortcuts="s"
            onClick={toggleBeside}
          >
            <Columns2 /> {beside ? "Hide the passing trial" : "Beside a passing trial"}
          </button>
        )}
      </div>
      {wentWrong && explanation && <FailureExplanation explanation={explanation} firstBlamed={firstBlamed} />}
      {wentWrong && error && <Notice tone="warn">There is no explanation. {error.message}</Notice>}
      <CallPlayer {...{ runId, index, trial }} />
      {beside && passing !== undefined ? (
        <SideBySide runId={runId} passingIndex={passing} parting={explanation?.parting} transcript={transcript} />
      ) : (
        <div className="columns main-side">
          <section className="card flush" aria-label="Conversation">
            <Transcript {...transcript} />
            {state === "live" && (
              <p className="list-item muted" role="status">
                The conversation goes on…
              </p>
            )}
            {state !== "live" && trial.messages.length === 0 && (
              <p className="list-item muted">There are no messages.</p>
            )}
          </section>
          <SidePanel runId={runId} trial={trial} />
        </div>
      )}
      {run && forkAt !== undefined && (
        <ForkDialog run={run} index={index} turn={forkAt} onClose={() => setForkAt(undefined)} />
      )}
    </>
  );
}

function Siblings({ runId, index, siblings }: Pick<ConversationProps, "runId" | "index" | "siblings">): ReactNode {
  const first = Math.max(0, siblings.findIndex((cell) => cell[1] === index) - SIBLINGS_EACH_WAY);
  return (
    <nav className="siblings grow" aria-label="Trials of this task">
      <span className="muted small">Trials of this task</span>
      {siblings.slice(first, first + 2 * SIBLINGS_EACH_WAY).map(([trial, other, state]) => (
        <Link
          key={other}
          to={trialPath(runId, other)}
          className={`cell ${state}`}
          aria-label={`Trial ${trial}: ${state}`}
          aria-current={other === index && "page"}
        />
      ))}
    </nav>
  );
}

interface SideBySideProps {
  runId: string;
  passingIndex: number;
  parting: TrialExplanation["parting"] | undefined;
  transcript: ComponentProps<typeof Transcript>;
}

/** Both conversations are split where they diverge, so that the remainders are aligned. */
function SideBySide({ runId, passingIndex, parting, transcript }: SideBySideProps): ReactNode {
  return (
    <Loaded query={useQuery(trialQuery(runId, passingIndex))}>
      {(passing) => (
        <div className="card flush side-by-side">
          <h2 className="ours">This trial</h2>
          <h2 className="theirs">
            <Link to={trialPath(runId, passingIndex)}>Trial {passing.trial}</Link> <Status of={stateOf(passing)} />
          </h2>
          <div className="ours">
            <Transcript {...transcript} to={parting?.turn} />
          </div>
          <div className="theirs">
            <Transcript messages={passing.messages} to={parting?.passing_turn} />
          </div>
          {parting && (
            <>
              <p className="ours parting">Here the two part ways</p>
              <p className="theirs parting">What the passing trial did</p>
              <div className="ours">
                <Transcript {...transcript} from={parting.turn} />
              </div>
              <div className="theirs">
                <Transcript messages={passing.messages} from={parting.passing_turn} />
              </div>
            </>
          )}
        </div>
      )}
    </Loaded>
  );
}
