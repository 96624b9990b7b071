import type { Endpoint } from "./endpoint.ts";
import type { Draft } from "./protocol.ts";

/** Seconds of silence that mean a stall, once a model has begun to speak. */
const STALL = 120;
/** Seconds that a finished reply may take to send its usage and close. */
const CLOSING = 5;

/** Ends an attempt that takes too long, stalls, or is no longer wanted. */
export class Watchdog {
  readonly #controller = new AbortController();
  readonly #endpoint: Endpoint;
  readonly #caller: AbortSignal;
  readonly #deadline: number;
  readonly #follow = (): void => this.#controller.abort(this.#caller.reason);
  #silence = Number.POSITIVE_INFINITY;
  #heard = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #wakes = Number.POSITIVE_INFINITY;

  constructor(endpoint: Endpoint, caller: AbortSignal) {
    this.#endpoint = endpoint;
    this.#caller = caller;
    this.#deadline = Date.now() + endpoint.timeout * 1000;
    caller.addEventListener("abort", this.#follow);
    this.#allow(endpoint.parameters.stream ? endpoint.streamTimeout : undefined);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  progressed({ finish, closed, speaking }: Draft<unknown>): void {
    const silence = this.#endpoint.streamTimeout ?? (speaking ? STALL : undefined);
    this.#allow(finish || closed ? Math.min(silence ?? CLOSING, CLOSING) : silence);
  }

  stop(): void {
    if (this.#timer !== undefined) clearTimeout(this.#timer);
    this.#caller.removeEventListener("abort", this.#follow);
  }

  get #due(): number {
    return Math.min(this.#heard + this.#silence * 1000, this.#deadline);
  }

  /** Timers are dear and a stream has many events, so an event only moves the time that the timer will look at. */
  #allow(silence = Number.POSITIVE_INFINITY): void {
    this.#silence = silence;
    this.#heard = Date.now();
    if (this.#due < this.#wakes) this.#sleep(this.#heard);
  }

  #sleep(now: number): void {
    if (this.#timer !== undefined) clearTimeout(this.#timer);
    this.#wakes = Math.min(this.#due, now + CLOSING * 1000);
    this.#timer = setTimeout(() => this.#look(), Math.max(this.#wakes - now, 0));
  }

  #look(): void {
    const stalled = `the reply stalled for ${this.#silence} s`;
    const reason = this.#due < this.#deadline ? stalled : `timed out after ${this.#endpoint.timeout} s`;
    if (this.#due > this.#wakes) this.#sleep(Math.max(this.#wakes, Date.now()));
    else this.#controller.abort(new Error(reason));
  }
}
