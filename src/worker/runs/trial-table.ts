const START_MS = 60_000;
/** A trial checks in at the start of each alarm, and an alarm lasts 15 minutes at most. */
const CHECK_IN_MS = 16 * 60_000;
/** How often a trial may be lost or fail without storing a step before it is given up. */
export const STRIKES = 5;
/** The `due` of a begun trial that has lost its place to a lower cap. */
const PARKED = Number.POSITIVE_INFINITY;

interface Seat {
  /** When it counts as lost. */
  due: number;
  strikes: number;
  /** How many steps it had when it last checked in. Absent until it first does. */
  steps?: number;
}

export interface TrialTableState {
  /** The first trial that has never been started. */
  cursor: number;
  /** Trials that have been started and have no result. */
  seats: Map<number, Seat>;
  /** Errored trials that are to go on, until they have a new result. */
  again: Set<number>;
  /** Trials that were given up. Their steps may be only in their own objects. */
  stranded: Set<number>;
}

export function emptyTrialTable(): TrialTableState {
  return { cursor: 0, seats: new Map(), again: new Set(), stranded: new Set() };
}

/** Which of a run's trials are live, which come next, and which have not been heard from. */
export class TrialTable {
  readonly #state: TrialTableState;
  readonly #total: number;

  constructor(state: TrialTableState, total: number) {
    this.#state = state;
    this.#total = total;
  }

  get live(): number[] {
    return [...this.#state.seats.keys()];
  }

  /** The trials whose own objects may hold steps. */
  get withSteps(): number[] {
    return [...new Set([...this.#state.seats.keys(), ...this.#state.stranded])];
  }

  get size(): number {
    return this.#state.seats.size;
  }

  /** How many of the live trials have a place. */
  get going(): number {
    return this.#state.seats.values().reduce((count, seat) => count + Number(seat.due !== PARKED), 0);
  }

  /** Whether any trial would take a free place. */
  get hasWaiting(): boolean {
    const { cursor, seats, again } = this.#state;
    return cursor < this.#total || this.going < seats.size || again.values().some((index) => !seats.has(index));
  }

  get isDone(): boolean {
    const { cursor, seats, again } = this.#state;
    return cursor === this.#total && seats.size === 0 && again.size === 0;
  }

  isLive(index: number): boolean {
    return this.#state.seats.has(index);
  }

  isParked(index: number): boolean {
    return this.#state.seats.get(index)?.due === PARKED;
  }

  hasBegun(index: number): boolean {
    return this.#state.seats.get(index)?.steps !== undefined;
  }

  isAgain(index: number): boolean {
    return this.#state.again.has(index);
  }

  isStranded(index: number): boolean {
    return this.#state.stranded.has(index);
  }

  /** Fills the free places, with errored trials first. Returns the trials to start. */
  admit(places: number, now: number): number[] {
    const state = this.#state;
    const admitted: number[] = [];
    const parked = [...state.seats].filter(([, seat]) => seat.due === PARKED);
    for (const [index, seat] of parked.slice(0, Math.max(0, places - state.seats.size + parked.length))) {
      seat.due = now + START_MS;
      admitted.push(index);
    }
    const again = state.again.values().filter((index) => !state.seats.has(index));
    while (state.seats.size < places) {
      const index = again.next().value ?? (state.cursor < this.#total ? state.cursor++ : undefined);
      if (index === undefined) break;
      state.seats.set(index, { due: now + START_MS, strikes: 0 });
      admitted.push(index);
    }
    return admitted;
  }

  /** Returns whether the trial was live. */
  finish(index: number): boolean {
    if (!this.#state.seats.delete(index)) return false;
    this.#state.again.delete(index);
    this.#state.stranded.delete(index);
    return true;
  }

  strand(index: number): void {
    this.#state.stranded.add(index);
  }

  requeue(index: number): void {
    this.#state.again.add(index);
  }

  checkIn(index: number, steps: number, now: number): void {
    const seat = this.#state.seats.get(index);
    if (seat)
      Object.assign(seat, { due: now + CHECK_IN_MS, steps, strikes: steps > (seat.steps ?? 0) ? 0 : seat.strikes });
  }

  /** Counts a failure against a trial, and returns how many it has had since its last step. */
  strike(index: number, now: number): number {
    const seat = this.#state.seats.get(index);
    if (!seat) return 0;
    seat.due = now + START_MS * 2 ** ++seat.strikes;
    return seat.strikes;
  }

  overdue(now: number): number[] {
    return [...this.#state.seats].flatMap(([index, { due }]) => (due <= now ? [index] : []));
  }

  /** Gives the live trials a clean slate and returns those to start again. Any past `places` wait for one. */
  restart(now: number, places: number): number[] {
    for (const [place, seat] of [...this.#state.seats.values()].entries())
      Object.assign(seat, { due: place < places ? now + START_MS : PARKED, strikes: 0 });
    return this.live.slice(0, places);
  }
}
