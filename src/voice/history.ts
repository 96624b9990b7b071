import type { Message, Side, Turn } from "../core/messages.ts";
import type { Chunk } from "./tick.ts";

type Speech = Pick<Chunk, "role" | "content" | "contains_speech" | "utterance_ids">;

/** One tick from one side's point of view. `tools` holds that side's tool calls and their results. */
export interface TickView {
  own?: Speech;
  other?: Speech;
  tools?: Message[];
}

/** A message, or a number of ticks in which neither side spoke. */
export type Entry = Message | { role: "silence"; ticks: number };

interface Segment {
  side: "own" | "other";
  first: number;
  last: number;
}

/** Entries that fall on one tick come in this order. */
const RANK = { silence: 0, other: 1, own: 2, tools: 3, resumed: 4 };

interface Placed {
  at: number;
  rank: number;
  entries: Entry[];
}

/** Whether a chunk is part of what was said. */
type Counts = (chunk: Speech) => boolean;

function segmentsOf(views: readonly TickView[], side: Segment["side"], gap: number, counts: Counts): Segment[] {
  const segments: Segment[] = [];
  for (const [at, { [side]: chunk }] of views.entries()) {
    if (!chunk || !counts(chunk)) continue;
    const open = segments.at(-1);
    if (open && at - open.last <= gap) open.last = at;
    else segments.push({ side, first: at, last: at });
  }
  return segments;
}

function wordsOf(views: readonly TickView[], { side, first, last }: Segment, counts: Counts): Turn[] {
  let said: { role: Side; content: string; utterance: string | undefined } | undefined;
  for (const { [side]: chunk } of views.slice(first, last + 1)) {
    if (!chunk || !counts(chunk)) continue;
    const ids = chunk.contains_speech ? chunk.utterance_ids : [said?.utterance];
    const utterance = ids?.at(-1);
    const before = said ? said.content + (said.utterance === ids?.[0] ? "" : " ") : "";
    said = { role: chunk.role, content: before + chunk.content, utterance };
  }
  return said ? [{ role: said.role, content: said.content, tool_calls: null }] : [];
}

function silencesIn(views: readonly TickView[], least: number): Placed[] {
  const placed: Placed[] = [];
  for (let at = 0, start = 0; at <= views.length; at++) {
    const { own, other } = views[at] ?? {};
    if (at < views.length && !own?.contains_speech && !other?.contains_speech) continue;
    if (at - start >= least)
      placed.push({ at: start, rank: RANK.silence, entries: [{ role: "silence", ticks: at - start }] });
    start = at + 1;
  }
  return placed;
}

const within = (inner: Segment, outer: Segment): boolean => inner.first >= outer.first && inner.last <= outer.last;

/**
 * Overlapping speech as a sequence of turns. A segment that lies wholly inside one of the other side's splits it
 * where the inner one ends; any other takes its place by where it starts.
 */
export function linearise(
  views: readonly TickView[],
  gap: number,
  notedSilence = Number.POSITIVE_INFINITY,
  keepsSilentText = false,
): Entry[] {
  const counts: Counts = (chunk) => chunk.contains_speech || (keepsSilentText && chunk.content !== "");
  const [own, other] = [segmentsOf(views, "own", gap, counts), segmentsOf(views, "other", gap, counts)];
  const inner = new Set(own.filter((segment) => other.some((outer) => within(segment, outer))));
  for (const segment of other) if (own.some((outer) => !inner.has(outer) && within(segment, outer))) inner.add(segment);

  const placed = silencesIn(views, notedSilence);
  const place = (at: number, rank: number, segment: Segment) =>
    placed.push({ at, rank, entries: wordsOf(views, segment, counts) });
  for (const outer of [...own, ...other].filter((segment) => !inner.has(segment))) {
    const late = outer.side === "own" ? RANK.own : RANK.resumed;
    let first = outer.first;
    for (const inside of [...inner].filter((segment) => segment.side !== outer.side && within(segment, outer))) {
      place(inside.last, RANK[outer.side], { ...outer, first, last: inside.last });
      place(inside.last, inside.side === "own" ? RANK.own : RANK.resumed, inside);
      first = inside.last + 1;
    }
    place(first, first === outer.first ? RANK[outer.side] : late, { ...outer, first });
  }
  for (const [at, { tools }] of views.entries()) if (tools) placed.push({ at, rank: RANK.tools, entries: tools });
  return placed.sort((a, b) => a.at - b.at || a.rank - b.rank).flatMap(({ entries }) => entries);
}
