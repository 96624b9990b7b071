import { MersenneTwister19937, Random } from "random-js";
import { fingerprint } from "./wording.ts";

/** Python's `random.Random(seed)`: the same seed gives the same draws. */
export class PythonRandom {
  readonly #engine: MersenneTwister19937;

  constructor(seed: number | bigint) {
    const words: number[] = [];
    for (let rest = BigInt(seed < 0 ? -seed : seed); rest > 0n || words.length === 0; rest >>= 32n)
      words.push(Number(BigInt.asUintN(32, rest)));
    this.#engine = MersenneTwister19937.seedWithArray(words);
  }

  /** A number in [0, 1). */
  random(): number {
    return ((this.#engine.next() >>> 5) * 2 ** 26 + (this.#engine.next() >>> 6)) / 2 ** 53;
  }

  /** `randrange(limit)`, for a limit from 1 to 2³² − 1. */
  below(limit: number): number {
    if (limit < 1) throw new RangeError("There is nothing to choose from");
    for (;;) {
      const drawn = this.#engine.next() >>> Math.clz32(limit);
      if (drawn < limit) return drawn;
    }
  }

  choice<Item>(items: ArrayLike<Item>): Item {
    return items[this.below(items.length)] as Item;
  }

  /** A copy in the order that `shuffle` leaves. */
  shuffled<Item>(items: readonly Item[]): Item[] {
    const copy = [...items];
    for (let at = copy.length - 1; at > 0; at--) {
      const other = this.below(at + 1);
      [copy[at], copy[other]] = [copy[other] as Item, copy[at] as Item];
    }
    return copy;
  }
}

/** The seed of each trial: the numbers that Python's `random.seed(seed)` and `randint(0, 1000000)` give. */
export function trialSeeds(seed: number, trials: number): number[] {
  const random = new PythonRandom(seed);
  return Array.from({ length: trials }, () => random.below(1_000_001));
}

/** A number in [0, 1) that depends only on `keys`. */
export function chance(...keys: (string | number)[]): number {
  // Hashed twice, because keys that differ only at the end barely move FNV's high bits.
  return Number.parseInt(fingerprint(fingerprint(fingerprint(keys.join("\0")))), 16) / 2 ** 48;
}

/** The seed of a run that sets none. */
export const DEFAULT_SEED = 300;

/** The first eight bytes of a text's SHA-256, from which 2.0 makes its stable choices. */
export async function hashNumber(text: string): Promise<bigint> {
  return new DataView(await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text))).getBigUint64(0);
}

/**
 * A random generator that is seeded by `keys`. Each audio effect has its own, so that turning one off changes no other.
 */
export function seededRandom(...keys: (string | number)[]): Random {
  return new Random(MersenneTwister19937.seed(Math.floor(chance(...keys) * 2 ** 31)));
}

/** Samples whether a Poisson event with a rate of `perSecond` occurs within `seconds`. */
export function occursWithin(random: Random, perSecond: number, seconds: number): boolean {
  return random.realZeroToOneExclusive() < 1 - Math.exp(-perSecond * seconds);
}
