import { yieldToEventLoop } from "../documents.ts";

/** In a matcher's steps. Work is counted because a Worker's clock stands still while it computes. */
const STEPS = { command: 400_000_000, turn: 4_000_000 };

export const LONGEST_TEXT: number = 4 * 2 ** 20;

/** What one command line may use. Once that is spent, `signal` stops the shell. */
export class Budget {
  readonly #stop = new AbortController();
  #leftMs: number;
  #turnStart = Date.now();
  #steps = 0;

  constructor(seconds: number) {
    this.#leftMs = seconds * 1000;
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  stop(): never {
    this.#stop.abort();
    throw new Error("The command has used all its time");
  }

  /** True if it is time to give way. */
  spend(steps: number): boolean {
    const turnEnd = (Math.floor(this.#steps / STEPS.turn) + 1) * STEPS.turn;
    this.#steps += steps;
    if (this.#steps > STEPS.command) this.stop();
    return this.#steps >= turnEnd;
  }

  hold(characters: number): void {
    if (characters > LONGEST_TEXT) throw new Error(`the output is past the limit of ${LONGEST_TEXT} characters`);
  }

  /** The time that others then take is not this command's. */
  async yieldToEventLoop(): Promise<void> {
    this.sleep(Date.now() - this.#turnStart);
    await yieldToEventLoop();
    this.#turnStart = Date.now();
  }

  /** Uses up time without waiting. */
  sleep(ms: number): void {
    this.#leftMs -= ms;
    if (this.#leftMs <= 0) this.stop();
  }
}
