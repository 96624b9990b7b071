import type { FailureGroup } from "../../api/explanations.ts";
import type { GridRow } from "../../api/scores.ts";
import type { Grid } from "../../client/index.ts";
import { searchKey } from "../../core/language/fold.ts";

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

export function hasCause({ causes }: Grid, [, , , place]: Cell, key: string): boolean {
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
