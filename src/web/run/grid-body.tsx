import { useVirtualizer } from "@tanstack/react-virtual";
import {
  type KeyboardEvent,
  type MouseEvent,
  memo,
  type RefObject,
  useLayoutEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { useHref, useNavigate } from "react-router";
import type { FailureGroup } from "../../api/explanations.ts";
import type { GridRow } from "../../api/scores.ts";
import type { Grid } from "../../client/index.ts";
import { searchKey } from "../../core/language/fold.ts";
import { runPath, trialPath } from "../runs/describe.ts";

export const FILTER = { show: "all", cause: "", task: "" };

export type Cell = GridRow["cells"][number];

/** One line on screen: a task's trials from `first` on, as many as fit. A trial that has not begun is undefined. */
export interface Line {
  row: GridRow;
  first: number;
  cells: (Cell | undefined)[];
}

export const causeKey = ({ kind, subject, suspect }: Pick<FailureGroup, "kind" | "subject" | "suspect">): string =>
  [kind, subject, suspect].filter(Boolean).join(":");

const has = (row: GridRow, state: Cell[2]): boolean => row.cells.some((cell) => cell[2] === state);

const SHOWN: Record<string, (row: GridRow) => boolean> = {
  failed: (row) => has(row, "failed"),
  flaky: (row) => has(row, "failed") && has(row, "passed"),
  never: (row) => has(row, "failed") && !has(row, "passed"),
  unscored: (row) => has(row, "unscored"),
};

function hasCause({ causes }: Grid, [, , , place]: Cell, key: string): boolean {
  const cause = place === null ? undefined : causes[place];
  return cause !== undefined && causeKey(cause) === key;
}

export function filterRows(grid: Grid, { show, cause, task }: typeof FILTER): GridRow[] {
  const sought = searchKey(task);
  return grid.rows.filter(
    (row) =>
      searchKey(row.task_id).includes(sought) &&
      (SHOWN[show]?.(row) ?? true) &&
      (!cause || row.cells.some((cell) => hasCause(grid, cell, cause))),
  );
}

/** An imported file may number its trials as it likes, and then they are simply set side by side. */
function slotsOf({ cells }: GridRow, trials: number): (Cell | undefined)[] {
  if (cells.some(([trial]) => trial < 0 || trial >= trials)) return cells;
  const slots = Array.from<Cell | undefined>({ length: trials });
  for (const cell of cells) slots[cell[0]] = cell;
  return slots;
}

export function linesOf(rows: GridRow[], trials: number, perLine: number): Line[] {
  return rows.flatMap((row) => {
    const slots = slotsOf(row, trials);
    return Array.from({ length: Math.ceil(slots.length / perLine) }, (_, line) => ({
      row,
      first: line * perLine,
      cells: slots.slice(line * perLine, (line + 1) * perLine),
    }));
  });
}

const [CELL, LINE_HEIGHT] = [24, 28];
/** The width of a line's padding and gaps, and of its tally, which a phone goes without. */
const [MARGINS, TALLY] = [44, 72];

interface GridBodyProps {
  runId: string;
  trials: number;
  grid: Grid;
  rows: GridRow[];
  /** Trials with another cause are dimmed. */
  cause: string;
}

function useWidth(element: RefObject<HTMLElement | null>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setWidth(element.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return width;
}

/** The grid is one stop for Tab, and the arrow keys move within it. */
function moveFocus(event: KeyboardEvent<HTMLElement>): void {
  const here = (event.target as HTMLElement).closest("a");
  const links = [...event.currentTarget.querySelectorAll("a")];
  const at = here ? links.indexOf(here) : -1;
  const inColumn = (link: HTMLElement) => link.offsetLeft === here?.offsetLeft;
  const top = event.currentTarget.getBoundingClientRect().top;
  const moves: Record<string, () => HTMLElement | undefined> = {
    ArrowRight: () => links[at + 1],
    ArrowLeft: () => links[at - 1],
    ArrowDown: () => links.slice(at + 1).find(inColumn),
    ArrowUp: () => links.slice(0, at).findLast(inColumn),
  };
  if (!Object.hasOwn(moves, event.key)) return;
  event.preventDefault();
  (here ? moves[event.key]?.() : links.find((link) => link.getBoundingClientRect().top >= top))?.focus();
}

/** Only the lines in view are in the page, so a run of any size opens and scrolls alike. */
export const GridBody = memo(({ runId, trials, grid, rows, cause }: GridBodyProps) => {
  const box = useRef<HTMLElement>(null);
  const [width, navigate, base] = [useWidth(box), useNavigate(), useHref(runPath(runId))];
  const longestId = useMemo(() => grid.rows.reduce((most, row) => Math.max(most, row.task_id.length), 0), [grid]);
  const label = Math.round(Math.min(longestId * 7.3 + 4, width * 0.3));
  const perLine = Math.max(1, Math.floor((width - label - MARGINS - (innerWidth < 900 ? 0 : TALLY)) / CELL));
  const lines = useMemo(() => (width ? linesOf(rows, trials, perLine) : []), [rows, trials, perLine, width]);
  const view = useVirtualizer({
    count: lines.length,
    getScrollElement: () => box.current,
    estimateSize: () => LINE_HEIGHT,
    overscan: 6,
  });

  // One handler in place of a router link for each of a thousand cells.
  const open = (event: MouseEvent): void => {
    const index = (event.target as HTMLElement).dataset.index;
    if (index === undefined || event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    navigate(trialPath(runId, Number(index)));
  };
  return (
    <section
      ref={box}
      className="trial-grid"
      // biome-ignore lint/a11y/noNoninteractiveTabindex: it stands for its links, which the arrow keys reach
      tabIndex={0}
      aria-label="Trials. The arrow keys move, and Enter opens one."
      onKeyDown={moveFocus}
      onClick={open}
    >
      <div className="virtual" style={{ height: view.getTotalSize() }}>
        {view.getVirtualItems().map(({ index, start }) => {
          const line = lines[index];
          return (
            line && (
              <GridLine
                key={index}
                {...{ line, grid, cause, base, label }}
                top={start}
                span={Math.min(trials, perLine) * CELL}
              />
            )
          );
        })}
      </div>
    </section>
  );
});

interface GridLineProps {
  line: Line;
  grid: Grid;
  cause: string;
  base: string;
  top: number;
  label: number;
  span: number;
}

const GridLine = memo(({ line: { row, first, cells }, grid, cause, base, top, label, span }: GridLineProps) => {
  const tally = (state: string) => row.cells.filter((cell) => cell[2] === state).length;
  const [passed, failed] = first === 0 ? [tally("passed"), tally("failed")] : [0, 0];
  return (
    <div className="grid-line" style={{ top, height: LINE_HEIGHT }}>
      <span className="mono clip" style={{ width: label }} title={row.task_id}>
        {first === 0 && row.task_id}
      </span>
      <span className="cells" style={{ minWidth: span }}>
        {cells.map((cell, at) => {
          if (!cell) return <i key={at} className="cell waiting" />;
          const [trial, index, state] = cell;
          const className = `cell ${state}${cause && !hasCause(grid, cell, cause) ? " dim" : ""}`;
          return (
            // biome-ignore lint/a11y/useAnchorContent: its label names it
            <a
              key={at}
              className={className}
              href={`${base}/trials/${index}`}
              data-index={index}
              tabIndex={-1}
              aria-label={`Task ${row.task_id}, trial ${trial}: ${state}`}
            />
          );
        })}
      </span>
      <span className="tally number muted small wide-only">
        {passed + failed > 0 && `${passed}/${passed + failed}`}
      </span>
      {first === 0 && (
        <span className="grow clip muted small wide-only" title={row.headline ?? undefined}>
          {row.headline}
        </span>
      )}
    </div>
  );
});
