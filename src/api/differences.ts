// How a run's requests differed from the reference's, in the words that every surface uses.
import { differenceOf } from "../models/departures.ts";
import type { NamesByRole, Pins, Run } from "./runs.ts";

const ROLES = ["agent", "user", "judge"];
/** Names may come from a results file, and a run's pins must fit in one row. */
const MOST_NAMES = 50;
const LONGEST_NAME = 100;

export type RecordedDifferences = Pick<Pins, "adaptations" | "departures">;

/** One adaptation or departure, for all the roles that it happened to. */
export interface RequestDifference {
  kind: "adaptation" | "departure";
  noticeable: boolean;
  text: string;
}

/** Each role's names in any of the records, sorted. Undefined if there are none. */
export function unionByRole(...records: (NamesByRole | null | undefined)[]): NamesByRole | undefined {
  const entries = ROLES.flatMap((role) => {
    const names = new Set(records.flatMap((record) => record?.[role] ?? []).map((name) => name.slice(0, LONGEST_NAME)));
    return names.size > 0 ? [[role, [...names].sort().slice(0, MOST_NAMES)] as const] : [];
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

/** The pins with further adaptations and departures. */
export function withDifferences<Held extends RecordedDifferences>(pins: Held, ...more: RecordedDifferences[]): Held {
  const all = [pins, ...more];
  const adaptations = unionByRole(...all.map((one) => one.adaptations));
  const departures = unionByRole(...all.map((one) => one.departures));
  return { ...pins, ...(adaptations && { adaptations }), ...(departures && { departures }) };
}

function listed(kind: RequestDifference["kind"], byRole: NamesByRole = {}): RequestDifference[] {
  const names = new Set(ROLES.flatMap((role) => byRole[role] ?? []));
  return [...names].map((recorded) => {
    const roles = ROLES.filter((role) => byRole[role]?.includes(recorded));
    // The text goes unescaped into a pull request's comment, and a name may hold a user's or a provider's words.
    const name = recorded.replace(/[^\w:-]/g, "?");
    const { noticeable, text } = differenceOf(name);
    return { kind, noticeable, text: `${roles.join(", ")}: ${text === name ? name : `${text} [${name}]`}` };
  });
}

export function differencesOf({ adaptations, departures }: RecordedDifferences): RequestDifference[] {
  return [...listed("adaptation", adaptations), ...listed("departure", departures)];
}

/** A clause that begins "requests differed", or undefined. By default it names what a model could notice. */
export function differenceClause(
  pins: RecordedDifferences,
  isNamed: (difference: RequestDifference) => boolean = ({ noticeable }) => noticeable,
): string | undefined {
  const named = differencesOf(pins).filter(isNamed);
  if (named.length === 0) return undefined;
  return `requests differed from the reference's (${named.map(({ text }) => text).join("; ")})`;
}

/** The sentences that say what a model could notice in a run, and in its baseline if it has one. */
export function differenceNotes(run: RecordedDifferences, baseline: RecordedDifferences = {}): string[] {
  const [ours, theirs] = [differenceClause(run), differenceClause(baseline)];
  if (ours && ours === theirs) return [`Both runs' ${ours}.`];
  return [ours ? `The run's ${ours}.` : [], theirs ? `The baseline's ${theirs}.` : []].flat();
}

/** Says that the agent's server left tool calls unparsed, with the remedy. */
export function callsAsTextWarning({ pins, progress }: Pick<Run, "pins" | "progress">): string | undefined {
  const messages = progress.calls_as_text;
  if (!messages) return undefined;
  const plain = pins.departures?.agent?.includes("streamed")
    ? ' Some parsers fail only in a stream: try "stream": false in --agent-llm-args.'
    : "";
  return (
    `In ${messages} of the agent's messages a tool call arrived as text, so it was not made. ` +
    `Check that the server has a tool-call parser for this model.${plain}`
  );
}
