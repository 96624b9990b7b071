import { z } from "zod";
import { sum } from "../core/statistics/sample.ts";
import { EVENT_KINDS, type EventTally, InteractionMetrics, type InteractionTally } from "../core/voice.ts";
import { DEFAULT_TICK_SECONDS, type SpeechInsert, TickActivity, ticksIn } from "./tick.ts";

/** Ticks from `start` up to, and not including, `end`. */
export interface Span {
  start: number;
  end: number;
}

export interface CallerSegment extends Span {
  backchannel: boolean;
  /** A tic wins over an aside when the segment has both. */
  insert: SpeechInsert["type"] | null;
}

export interface OutOfTurnSound extends Span {
  insert: SpeechInsert["type"];
}

const callerSpeaks = (tick: TickActivity | undefined): boolean => Boolean(tick?.user_chunk?.contains_speech);
const agentSpeaks = (tick: TickActivity | undefined): boolean => Boolean(tick?.agent_chunk?.contains_speech);

function insertsIn({ user_chunk: chunk }: TickActivity): SpeechInsert[] {
  return [chunk?.source_effects?.speech_insert ?? [], chunk?.speech_effects?.speech_insert ?? []].flat();
}

/** The unbroken runs of ticks that pass a test. */
export function runsOf(ticks: readonly TickActivity[], test: (tick: TickActivity) => boolean): Span[] {
  const runs: Span[] = [];
  for (const [at, tick] of ticks.entries()) {
    if (!test(tick)) continue;
    const last = runs.at(-1);
    if (last?.end === at) last.end++;
    else runs.push({ start: at, end: at + 1 });
  }
  return runs;
}

function callerSegments(ticks: readonly TickActivity[]): CallerSegment[] {
  return runsOf(ticks, callerSpeaks).map(({ start, end }) => {
    const types = ticks
      .slice(start, end)
      .flatMap(insertsIn)
      .map(({ type }) => type);
    const backchannel = ticks[start]?.user_chunk?.turn_taking_action?.action === "backchannel";
    return { start, end, backchannel, insert: types.includes("vocal_tic") ? "vocal_tic" : (types[0] ?? null) };
  });
}

/** Tics and asides that are marked while the caller is not speaking. */
function outOfTurnSounds(ticks: readonly TickActivity[]): OutOfTurnSound[] {
  const heard = (tick: TickActivity) => (callerSpeaks(tick) ? [] : insertsIn(tick));
  const distinct = new Map(ticks.flatMap(heard).map((insert) => [`${insert.type} ${insert.text}`, insert]));
  return [...distinct.values()].flatMap(({ type, text }) =>
    runsOf(ticks, (tick) => heard(tick).some((insert) => insert.type === type && insert.text === text)).map((span) => ({
      ...span,
      insert: type,
    })),
  );
}

const YIELD_SECONDS = 2;
const STOP_FOR_NOISE_SECONDS = 1;
const ANSWER_NOISE_SECONDS = 2;

export function sumTallies(tallies: readonly InteractionTally[]): InteractionTally {
  const sum = (of: (tally: InteractionTally) => number) => tallies.reduce((total, tally) => total + of(tally), 0);
  const events = EVENT_KINDS.map((kind) => {
    const field = (name: keyof EventTally) => sum((tally) => tally.events[kind][name]);
    return [kind, { total: field("total"), right: field("right"), seconds: field("seconds") }];
  });
  return {
    calls: sum((tally) => tally.calls),
    agent_interruptions: sum((tally) => tally.agent_interruptions),
    events: Object.fromEntries(events),
  };
}

/** The caller's stop token is a last tick of speech that was never spoken. */
function withoutStopToken(ticks: readonly TickActivity[]): readonly TickActivity[] {
  return ticks.length > 1 && callerSpeaks(ticks.at(-1)) && !callerSpeaks(ticks.at(-2)) ? ticks.slice(0, -1) : ticks;
}

export function tallyCall(allTicks: readonly TickActivity[], tickSeconds = DEFAULT_TICK_SECONDS): InteractionTally {
  const ticks = withoutStopToken(allTicks);
  const [caller, agent] = [callerSegments(ticks), runsOf(ticks, agentSpeaks)];
  const agent_interruptions = agent.filter(({ start }) => callerSpeaks(ticks[start])).length;
  const tally = { ...sumTallies([]), calls: 1, agent_interruptions };

  function count(kind: (typeof EVENT_KINDS)[number], right: boolean, delay = 0): void {
    const events = tally.events[kind];
    events.total++;
    events.right += Number(right);
    events.seconds += right ? delay * tickSeconds : 0;
  }
  const silentAfter = (start: number, seconds: number) =>
    ticks.slice(start, start + ticksIn(seconds, tickSeconds)).findIndex((tick) => !agentSpeaks(tick));
  // As in the reference, a prompt reply to an ordinary turn with a cough in it counts as answering the cough.
  const ignored = ({ start, end }: Span) =>
    !agent.some((reply) => reply.start >= start && reply.start <= end + ticksIn(ANSWER_NOISE_SECONDS, tickSeconds));

  const turns = caller.filter(({ backchannel, end }) => !backchannel && !agentSpeaks(ticks[end]));
  for (const [at, { end }] of turns.entries()) {
    const [reply, next] = [agent.find(({ start }) => start >= end), turns[at + 1]];
    if (reply && (!next || reply.start <= next.start)) count("response", true, reply.start - end);
    else if (next) count("response", false);
  }

  for (const segment of caller) {
    const noise = segment.backchannel ? "backchannel" : segment.insert;
    if (!agentSpeaks(ticks[segment.start])) {
      if (segment.insert) count(segment.insert, ignored(segment));
    } else if (noise) count(noise, silentAfter(segment.start, STOP_FOR_NOISE_SECONDS) < 0);
    else {
      const delay = silentAfter(segment.start, YIELD_SECONDS);
      count("yield", delay >= 0, delay);
    }
  }

  for (const sound of outOfTurnSounds(ticks)) {
    const speech = agent.find(({ start, end }) => start <= sound.start && sound.start < end);
    if (!speech) count(sound.insert, ignored(sound));
    // As in the reference, talking on through such a sound earns no credit.
    else if ((speech.end - sound.start) * tickSeconds <= STOP_FOR_NOISE_SECONDS) count(sound.insert, false);
  }
  return tally;
}

const StoredCall = z.object({
  ticks: z.array(TickActivity.extend({ tick_duration_seconds: z.coerce.number().nullish() })).min(1),
});

/** The tally of an entry of a results file. Undefined if it has no ticks. */
export function tallyStoredCall(entry: unknown, usualTickSeconds?: number): InteractionTally | undefined {
  const ticks = Object(entry).ticks ? StoredCall.safeParse(entry).data?.ticks : undefined;
  const timed = ticks?.find((tick) => tick.tick_duration_seconds);
  return ticks && tallyCall(ticks, timed?.tick_duration_seconds ?? usualTickSeconds);
}

export function interactionMetrics({ calls, agent_interruptions, events }: InteractionTally): InteractionMetrics {
  const ratio = (part: number, whole: number) => (whole > 0 ? part / whole : null);
  const rate = ({ right, total }: EventTally) => ratio(right, total);
  return {
    response_latency_mean: ratio(events.response.seconds, events.response.right),
    yield_latency_mean: ratio(events.yield.seconds, events.yield.right),
    response_rate: rate(events.response),
    yield_rate: rate(events.yield),
    agent_interruption_rate: ratio(agent_interruptions, events.response.total),
    selectivity_backchannel: rate(events.backchannel),
    selectivity_vocal_tic: rate(events.vocal_tic),
    selectivity_non_directed: rate(events.non_directed_phrase),
    counts: {
      n_simulations: calls,
      response_total: events.response.total,
      yield_total: events.yield.total,
      backchannel_total: events.backchannel.total,
      vocal_tic_total: events.vocal_tic.total,
      non_directed_total: events.non_directed_phrase.total,
      agent_interrupts_count: agent_interruptions,
    },
  };
}

/** The unweighted mean of each metric over the domains that have it, with the counts summed. */
export function meanOverDomains(domains: readonly InteractionMetrics[]): InteractionMetrics {
  const means = InteractionMetrics.omit({ counts: true })
    .keyof()
    .options.map((name) => {
      const values = domains.flatMap((domain) => domain[name] ?? []);
      return [name, values.length > 0 ? sum(values) / values.length : null];
    });
  const counts = Object.keys(domains[0]?.counts ?? {}).map((name) => [
    name,
    sum(domains.map(({ counts }) => counts[name] ?? 0)),
  ]);
  return { ...Object.fromEntries(means), counts: Object.fromEntries(counts) };
}

/** The windows that the metrics are measured with, by the names that a submission gives them. */
export function metricsConfig(tickSeconds = DEFAULT_TICK_SECONDS): Record<string, number> {
  return {
    tick_duration_sec: tickSeconds,
    no_yield_window_sec: YIELD_SECONDS,
    backchannel_yield_window_sec: STOP_FOR_NOISE_SECONDS,
    vocal_tic_yield_window_sec: STOP_FOR_NOISE_SECONDS,
    non_directed_yield_window_sec: STOP_FOR_NOISE_SECONDS,
    vocal_tic_response_window_sec: ANSWER_NOISE_SECONDS,
    non_directed_response_window_sec: ANSWER_NOISE_SECONDS,
  };
}
