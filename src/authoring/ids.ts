import type { State } from "../core/environment.ts";
import { differences } from "../core/values/diff.ts";
import { type Fields, isFields, type Value } from "../core/values/value.ts";
import { type Diagnostic, warningAt } from "./diagnostics.ts";
import type { Located, Path } from "./document.ts";

const ID_FIELD = /(^|_)ids?$|[a-z]Ids?$/;
const WORD = /#?[A-Za-z0-9][\w-]*/g;

/** Ids that differ only in their digits, such as "B-1001" and "B-2417", have the same shape. */
const shapeOf = (id: string): string => id.replace(/\d/g, "9");

/** Each piece of text in a value, with its path. */
function* textsIn(value: Value | undefined, path: Path = []): Generator<[string, Path]> {
  if (typeof value === "string") yield [value, path];
  else if (Array.isArray(value)) for (const [at, item] of value.entries()) yield* textsIn(item, [...path, at]);
  else if (isFields(value)) for (const [key, item] of Object.entries(value)) yield* textsIn(item, [...path, key]);
}

const fieldOf = (path: Path): string => String(path.findLast((step) => typeof step === "string") ?? "");

/** The values of fields named as ids are, such as `order_id` and `item_ids`. */
export function idsIn(value: Value): [string, Path][] {
  return [...textsIn(value)].filter(([text, path]) => text && ID_FIELD.test(fieldOf(path)));
}

/** Warns of invisible characters, which make text look equal to a model's output without matching it. */
export function lookAlikes({ at }: Located<unknown>, value: Value, path: Path = []): Diagnostic[] {
  const [, place] = [...textsIn(value, path)].find(([text]) => /[\u00a0\u200b\u202f\ufeff]/.test(text)) ?? [];
  const message = "This text has a no-break or zero-width space, which a model will not type.";
  return place ? [warningAt(at(...place), "invisible_character", message)] : [];
}

/** Every key and every piece of text. */
function wordsIn(value: Value | undefined, words = new Set<string>()): Set<string> {
  if (typeof value === "string") words.add(value);
  else if (Array.isArray(value)) for (const item of value) wordsIn(item, words);
  else if (isFields(value)) for (const [key, item] of Object.entries(value)) wordsIn(item, words.add(key));
  return words;
}

/** An index of the ids in a domain's databases. */
export class Ids {
  readonly #databases: Located<Fields>[];
  readonly #words: Set<string>;
  /** The keys of the records of top-level tables. */
  readonly #records: Set<string>;
  readonly #shapes: Set<string>;

  constructor(databases: Located<Fields>[]) {
    const tables = databases.flatMap(({ value }) => Object.values(value)).filter(isFields);
    this.#databases = databases;
    this.#words = wordsIn(databases.map(({ value }) => value));
    this.#records = new Set(tables.flatMap((table) => Object.keys(table).filter((key) => isFields(table[key]))));
    const distinctive = [...this.#records].filter((id) => /\d/.test(id) && /\D/.test(id));
    this.#shapes = new Set(distinctive.map(shapeOf));
  }

  /** Whether the id is anywhere in a state, which may have records that a task has added. */
  has(id: string, { agent, user }: State): boolean {
    if (this.#words.has(id)) return true;
    const changes = [agent, user].flatMap((now, side) => differences(this.#databases[side]?.value, now));
    return changes.some(({ path, right }) => path.includes(id) || wordsIn(right).has(id));
  }

  /** The words of some prose that are shaped like a record's id, and are nowhere in the state. */
  missingFrom(prose: Value, state: State): [string, Path][] {
    return [...textsIn(prose)].flatMap(([text, path]) =>
      [...new Set(text.match(WORD))]
        .filter((word) => this.#shapes.has(shapeOf(word)) && !this.has(word, state))
        .map((word): [string, Path] => [word, path]),
    );
  }

  /** Warns of ids that match no record, in a field where most values do match one. */
  dangling(): Diagnostic[] {
    return this.#databases.flatMap(({ value, at }) =>
      [...Map.groupBy(idsIn(value), ([, path]) => fieldOf(path))].flatMap(([field, uses]) => {
        const loose = uses.filter(([id]) => !this.#records.has(id));
        if (loose.length * 2 > uses.length) return [];
        return loose.map(([id, path]) =>
          warningAt(at(...path), "missing_id", `${field} is "${id}", and no record has that id.`),
        );
      }),
    );
  }
}
