import { type Controls, defaultControls } from "../../api/controls.ts";
import { withDifferences } from "../../api/differences.ts";
import { isOver, type PauseReason, type RunStatus, type TrialResult } from "../../api/runs.ts";
import { trialSeeds } from "../../core/random.ts";
import { find } from "../../core/values/value.ts";
import type { Adaptations } from "../../models/caller.ts";
import type { Role } from "../../models/ledger.ts";
import type { RunSecrets } from "../conversations/roles.ts";
import { placeOf, type RunSpec, type TrialSpec } from "../conversations/spec.ts";
import type { Standing } from "../storage/runs.ts";
import type { KeyHolder } from "./keys.ts";
import { addResult, emptyScore, type Score, summarise } from "./score.ts";
import { emptyTrialTable, TrialTable, type TrialTableState } from "./trial-table.ts";

/** Errors are widespread when they are at least half of the latest results, and at least this many. */
const WIDESPREAD = { errors: 5, window: 20 };

/** What changes about a run. A field that a stored record lacks takes its first value. */
export interface RunRecord extends TrialTableState {
  status: RunStatus;
  pauseReason: PauseReason | null;
  message: string | null;
  finishedAt: string | null;
  controls: Controls;
  score: Score;
  /** US dollars known to have been spent by trials that are no longer live. */
  spent: number;
  adaptations: Adaptations;
  /** The roles whose keys came with the run. The keys themselves are deleted when it ends. */
  keyed: KeyHolder[];
  /** Whether each of the latest results was an error. */
  latest: boolean[];
  /** Trials that were live at a cancel and may still have something stored. */
  dropped: number[];
  /** How often its status has changed, which tells one pause from the next. */
  changes: number;
}

/** The first stored form had a set of live trials in place of `seats`. */
export type StoredRecord = Partial<RunRecord> & { live?: Set<number> };

export type StatusChange =
  { status: "running" | "completed" | "cancelled" } | { status: "paused"; reason: PauseReason; message: string };

/** Earlier releases stored only a pause's message. The migration that adds `pause_reason` has the same table. */
const OLD_PAUSES: [start: string, reason: PauseReason][] = [
  ["A pause was asked for", "requested"],
  ["It has spent ", "budget"],
  ["Its job has spent ", "job_budget"],
  ["This tenant has spent ", "quota"],
  ["Its agent is not pulling", "agent_away"],
  ["Many trials are failing", "errors"],
  ["Its keys no longer decrypt", "keys"],
  ["Its results cannot be stored", "storage"],
  ["It was under way when the backup", "restored"],
];

function reasonOfOldPause(message: string): PauseReason {
  const known = OLD_PAUSES.find(([start]) => message.startsWith(start));
  return known?.[1] ?? (message.endsWith("Resume once it is up.") ? "agent_unreachable" : "provider");
}

/** A run's bookkeeping, with no storage and no clock of its own. */
export class RunState {
  readonly spec: RunSpec;
  readonly record: RunRecord;
  readonly roster: TrialTable;
  #seeds: number[] | undefined;

  constructor(spec: RunSpec, { live = new Set(), ...stored }: StoredRecord) {
    this.spec = spec;
    this.record = {
      ...emptyTrialTable(),
      status: "running",
      pauseReason: stored.status === "paused" ? reasonOfOldPause(stored.message ?? "") : null,
      message: null,
      finishedAt: null,
      controls: defaultControls(spec.settings.max_concurrency),
      score: emptyScore(spec.taskIds.length),
      spent: 0,
      adaptations: {},
      keyed: [],
      latest: [],
      dropped: [],
      changes: 0,
      ...stored,
    };
    for (const index of live) this.record.seats.set(index, { due: 0, strikes: 0 });
    this.roster = new TrialTable(this.record, this.#total);
  }

  get #total(): number {
    return this.spec.taskIds.length * this.spec.settings.num_trials;
  }

  get isRunning(): boolean {
    return this.record.status === "running";
  }

  /** A conversation makes one call at a time, so a cap on a provider's calls is a cap on conversations. */
  get places(): number {
    const { max_concurrency, provider_limit } = this.record.controls;
    return Math.min(
      max_concurrency,
      ...(this.spec.providers ?? []).flatMap((name) => find(provider_limit, name) ?? []),
    );
  }

  get errorsAreWidespread(): boolean {
    const errors = this.record.latest.filter(Boolean).length;
    return errors >= WIDESPREAD.errors && errors * 2 >= this.record.latest.length;
  }

  standing(): Standing {
    const { status, pauseReason, message, finishedAt, score, controls, adaptations } = this.record;
    const { pins } = this.spec;
    return {
      status,
      pause_reason: pauseReason,
      message,
      finished_at: finishedAt,
      controls,
      ...summarise(score, this.#total, this.roster.size),
      ...(pins && { pins: withDifferences(pins, { adaptations, departures: score.departures }) }),
    };
  }

  job(index: number, secrets: RunSecrets, paced: string[]): TrialSpec {
    const { id: runId, tenant, pack, settings, taskIds } = this.spec;
    const { controls, adaptations } = this.record;
    this.#seeds ??= trialSeeds(settings.seed, settings.num_trials);
    const { task, trial } = placeOf(index, taskIds.length);
    const [taskId, seed] = [taskIds[task] ?? "", this.#seeds[trial] ?? 0];
    const origins = [this.roster.isAgain(index) ? { runId, index } : [], this.spec.origin ?? []].flat();
    return {
      runId,
      tenant,
      index,
      pack,
      taskId,
      trial,
      seed,
      settings,
      controls,
      secrets,
      adaptations,
      paced,
      origins,
    };
  }

  /** A run lasts as long as its longest conversation, so of trials that start together the likeliest go first. */
  longestFirst(trials: number[]): number[] {
    const { taskIds, taskSizes = [] } = this.spec;
    const sizeOf = (index: number): number => taskSizes[placeOf(index, taskIds.length).task] ?? 0;
    return trials.toSorted((a, b) => sizeOf(b) - sizeOf(a));
  }

  /** Takes in a live trial's result. Any other is a repeat. */
  finish(result: TrialResult, spent: number): void {
    if (!this.roster.finish(result.index)) return;
    this.count(this.record.score, result);
    this.record.spent += spent;
    this.record.latest = [...this.record.latest, result.reward === null].slice(-WIDESPREAD.window);
  }

  /** A score to count the results into again. It keeps the departures, since an errored trial keeps its steps. */
  uncounted(): Score {
    return { ...emptyScore(this.spec.taskIds.length), departures: this.record.score.departures };
  }

  count(score: Score, result: TrialResult): void {
    addResult(score, placeOf(result.index, this.spec.taskIds.length).task, result);
  }

  /** Returns whether the adaptation is new. */
  adapt(role: Role, adaptation: string): boolean {
    const known = this.record.adaptations[role] ?? [];
    if (!known.includes(adaptation)) this.record.adaptations[role] = [...known, adaptation].sort();
    return !known.includes(adaptation);
  }

  setStatus(change: StatusChange, now: Date): void {
    const { record } = this;
    const { status } = change;
    const [pauseReason, message] = status === "paused" ? [change.reason, change.message] : [null, null];
    Object.assign(record, {
      status,
      pauseReason,
      message,
      finishedAt: isOver(status) ? now.toISOString() : null,
      latest: [],
    });
    record.changes++;
    if (!isOver(status)) return;
    record.dropped = [...new Set([...this.roster.live, ...record.again])];
    record.seats.clear();
    record.again.clear();
  }
}
