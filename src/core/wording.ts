import { OUR_PHRASES } from "./language/phrases.ts";
import { str } from "./values/python.ts";
import { find } from "./values/value.ts";

/** How to make one phrase from a release's literals. */
export interface Recipe {
  /** Their fingerprints. They are joined with a placeholder between each two. */
  pieces: string[];
  /** What takes the place of each placeholder, in order. `{}` leaves it open. */
  holes: string[];
}

/** The data file that ties our wording to a release's, without holding any of the release's text. */
export interface OfficialMap {
  /** Our phrase, with `{}` for each value, to the fingerprint of the official one. */
  phrases: Record<string, string>;
  /** For a phrase that 2.0 words anew, that fingerprint. It wins in a release that has the text. */
  reworded?: Record<string, string>;
  /** The fingerprints of phrases that no 2.0 run says. */
  retired?: string[];
  /** Like `reworded`, where 2.0's literals have other placeholders than our phrase. */
  rebuilt?: Record<string, Recipe>;
  /** One of our tools or named schemas to the qualified name of its official docstring. */
  docstrings: Record<string, string>;
}

/** A release's text, as a pack stores it. */
export interface ReleaseText {
  /** By fingerprint. */
  strings: Record<string, string>;
  /** By qualified name. */
  docstrings: Record<string, string>;
}

/** A short hash of an official phrase: 48 bits of 64-bit FNV-1a over its UTF-8. */
export function fingerprint(text: string): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of new TextEncoder().encode(text)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return (hash >> 16n).toString(16).padStart(12, "0");
}

function rebuild({ pieces, holes }: Recipe, strings: ReleaseText["strings"]): string | undefined {
  const texts = pieces.map((piece) => find(strings, piece));
  let filled = 0;
  return texts.includes(undefined) ? undefined : texts.join("{}").replaceAll("{}", (hole) => holes[filled++] ?? hole);
}

/** The phrases of a map for which the release has 2.0's wording. */
function laterPhrases({ reworded = {}, rebuilt = {} }: OfficialMap, { strings }: ReleaseText): Map<string, string> {
  const texts = [
    ...Object.entries(reworded).map(([ours, name]) => [ours, find(strings, name)] as const),
    ...Object.entries(rebuilt).map(([ours, recipe]) => [ours, rebuild(recipe, strings)] as const),
  ];
  return new Map(texts.flatMap(([ours, text]) => (text === undefined ? [] : [[ours, text]])));
}

/** The phrases of a 2.0 release that are looked up by name, as its pack's language file stores them. */
export interface NamedText {
  phrases: Phrases;
  /** The names that the release lacked when it was imported. */
  unresolved: string[];
}

/** A tag for text that a model will read. Values print as Python prints them. */
export type Say = (parts: readonly string[], ...values: unknown[]) => string;

/** Our wording, with the official text in its place wherever the pack has it. */
export class Wording {
  readonly #phrases = new Map<string, string>();
  readonly #docstrings = new Map<string, string>();
  /** The release's named phrases. It may have more than ours, such as the simulator's whole guidelines. */
  readonly official: Phrases;
  /** Phrases and docstrings that the release lacks, for which ours are used. */
  readonly unresolved: string[] = [];

  constructor(maps: OfficialMap[] = [], release: ReleaseText = { strings: {}, docstrings: {} }, named?: NamedText) {
    this.official = named?.phrases ?? {};
    for (const map of maps) {
      const later = laterPhrases(map, release);
      const earlier = Object.entries(map.phrases).filter(([ours]) => !later.has(ours));
      this.#resolve(Object.fromEntries(earlier), release.strings, this.#phrases);
      for (const [ours, official] of later) this.#phrases.set(ours, official);
      this.#resolve(map.docstrings, release.docstrings, this.#docstrings);
    }
    if (!named) return;
    // A pack that an earlier version imported never looked for the phrases that have been added since.
    const addedSince = Object.keys(OUR_PHRASES).filter((name) => !Object.hasOwn(named.phrases, name));
    this.unresolved.push(...new Set([...named.unresolved, ...addedSince]));
  }

  #resolve(names: Record<string, string>, texts: Record<string, string>, into: Map<string, string>): void {
    for (const [ours, name] of Object.entries(names)) {
      const official = find(texts, name);
      if (official === undefined) this.unresolved.push(ours);
      else into.set(ours, official);
    }
  }

  phrase(ours: string): string {
    return this.#phrases.get(ours) ?? ours;
  }

  /** A long or shared phrase, by its name in `OUR_PHRASES`, with its named placeholders filled. */
  named(name: keyof typeof OUR_PHRASES, values: Phrases = {}): string {
    return fill(this.official[name] ?? OUR_PHRASES[name], values);
  }

  docstring(name: string): string | undefined {
    return this.#docstrings.get(name);
  }

  /** Placeholders are filled in order, whether the official text writes them `{}` or `{name}`. */
  readonly say: Say = (parts, ...values) => {
    const official = this.#phrases.get(parts.join("{}"));
    if (official === undefined) return parts.reduce((text, part, index) => text + str(values[index - 1]) + part);
    let filled = 0;
    return official.replace(/\{\w*\}/g, (hole) => (filled < values.length ? str(values[filled++]) : hole));
  };
}

/**
 * A tool's expected failure. The environment applies the pack's wording, so code deep in a tool can throw one without a
 * context.
 */
export class Refusal extends Error {
  readonly #parts: readonly string[];
  readonly #values: unknown[];

  constructor(parts: readonly string[], values: unknown[]) {
    super(new Wording().say(parts, ...values));
    this.#parts = parts;
    this.#values = values;
  }

  wordedBy(say: Say): string {
    return say(this.#parts, ...this.#values);
  }
}

/** ``throw refusal`No guest has the id ${id}` `` makes the call fail with that message. */
export function refusal(parts: readonly string[], ...values: unknown[]): Refusal {
  return new Refusal(parts, values);
}

export type Phrases = Readonly<Record<string, string>>;

const PLACEHOLDER = /\$?\{(\w+)\}/g;

export function placeholdersIn(template: string): string[] {
  return Array.from(template.matchAll(PLACEHOLDER), ([, name = ""]) => name);
}

/**
 * Fills the placeholders `{name}` and `${name}` that `values` has, in one pass, so that a value is never read as a
 * placeholder.
 */
export function fill(template: string, values: Phrases): string {
  return template.replace(PLACEHOLDER, (hole, name: string) => find(values, name) ?? hole);
}
