import type { Run } from "../../client/index.ts";
import { route } from "../../client/transport.ts";
import { plural } from "../ui/format.ts";

export const runPath = (id: string): string => route`/runs/${id}`;
export const trialPath = (id: string, index: number): string => route`/runs/${id}/trials/${index}`;
export const comparePath = (run: string, baseline: string): string => route`/compare?run=${run}&baseline=${baseline}`;

export const titleOf = ({ name, settings }: Run): string => name ?? `${settings.agent_llm} on ${settings.domain}`;

export const sizeOf = ({ progress, settings }: Run): string =>
  `${plural(progress.tasks, "task")} × ${plural(settings.num_trials, "trial")}`;

export function originOf({ kind, pins }: Run): string | undefined {
  if (kind !== "played") return kind;
  return pins.fork ? "fork" : undefined;
}

/** The note shown beside each score of a run with unscored trials. */
export const unscoredNote = ({ progress }: Run): string =>
  progress.unscored > 0 ? `${progress.unscored} unscored` : "";
