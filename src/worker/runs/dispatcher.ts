import type { Env } from "../platform/env.ts";
import { logFailure } from "../platform/log.ts";
import { sendStarts } from "../trials/stubs.ts";
import type { Checkpoint } from "./checkpoint.ts";
import { LocalCapacity } from "./local-capacity.ts";
import type { RunState } from "./state.ts";

const LOOK_AGAIN_MS = 1000;
/** All runs share the queue, so a tenant's has no more than this many starts in it for others to wait behind. */
const QUEUED_AT_ONCE = 100;

/** Only a local service has a capacity, and there all runs are in one isolate. */
let machine: LocalCapacity | undefined;

/** Decides which of a run's trials start now, and has the queue start them. */
export class Dispatcher {
  readonly #env: Env;
  readonly #run: RunState;
  readonly #checkpoint: Checkpoint;
  readonly #room: LocalCapacity | undefined;
  #waiting: ReturnType<typeof setTimeout> | undefined;

  constructor(env: Env, run: RunState, checkpoint: Checkpoint) {
    this.#env = env;
    this.#run = run;
    this.#checkpoint = checkpoint;
    if (env.TAU_EDGE_CAPACITY) machine ??= new LocalCapacity(Number(env.TAU_EDGE_CAPACITY));
    this.#room = machine;
  }

  /** Whether trials could start but for the machine's capacity or the queue. */
  get isHeldBack(): boolean {
    const { isRunning, roster, places } = this.#run;
    return isRunning && roster.hasWaiting && roster.going < places;
  }

  /** Saves the run, and starts these trials again with as many new ones as there are places for. */
  async admit(again: number[] = []): Promise<void> {
    const run = this.#run;
    if (run.isRunning) this.#hold();
    const admitted = run.isRunning ? run.roster.admit(this.#places(), Date.now()) : [];
    if (run.isRunning) this.#hold();
    this.#checkpoint.save();
    if (this.isHeldBack) this.#lookAgain();
    // Starts that cannot be sent fall due, like those that are lost.
    await sendStarts(this.#env, run.spec.id, run.longestFirst([...again, ...admitted])).catch(
      logFailure("run.starts_not_sent", { run_id: run.spec.id }),
    );
  }

  /** Starts every live trial again, as far as there are places. */
  restart(): Promise<void> {
    return this.admit(this.#run.roster.restart(Date.now(), this.#places()));
  }

  /** Gives the run's places to others. */
  stop(): void {
    this.#room?.leave(this.#run.spec.id, Date.now());
  }

  #places(): number {
    const { places, spec, roster } = this.#run;
    const isRamped = spec.tenant !== undefined && places > QUEUED_AT_ONCE;
    const ramp = isRamped ? roster.live.filter((index) => roster.hasBegun(index)).length + QUEUED_AT_ONCE : places;
    return Math.min(places, ramp, this.#room?.places(spec.id, Date.now()) ?? places);
  }

  #hold(): void {
    this.#room?.hold(this.#run.spec.id, this.#run.roster.going, Date.now());
  }

  #lookAgain(): void {
    this.#waiting ??= setTimeout(() => {
      this.#waiting = undefined;
      if (!this.isHeldBack) return;
      if (this.#places() > this.#run.roster.going) void this.admit();
      else this.#lookAgain();
    }, LOOK_AGAIN_MS);
  }
}
