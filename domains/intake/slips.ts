import type { Say } from "../../src/core/index.ts";
import type { PythonRandom } from "../../src/core/random.ts";
import { type Entry, type Family, writtenValue } from "./banks.ts";
import { idiomFor } from "./clock.ts";
import { fold } from "./folds/index.ts";
import { lettersAndDigits } from "./folds/unicode.ts";
import type { Field, Form } from "./state.ts";

interface Subject {
  family: Family;
  form: Form;
  /** The field that is asked for, with its true value. */
  field: Field;
  /** That value, or the phrase that stands for a date. */
  spoken: string;
  /** The entries of its family and tier. */
  bank: Entry[];
  say: Say;
}

export interface Script {
  line: string;
  params: Record<string, unknown>;
  mispronunciation?: string;
}

/** How to script one kind of complication, or undefined where it does not apply. Draws are in the reference's order. */
export type Slip = (subject: Subject) => ((random: PythonRandom) => Script) | undefined;

export const selfCorrection: Slip = (subject) => (random) => {
  const { bank, form, field, say } = subject;
  const truth = fold(field.fold, subject.spoken);
  const values = bank.map((entry) => entry.spoken || writtenValue(entry, form.callee_full_name));
  const decoy = random.shuffled(values).find((value) => fold(field.fold, value) !== truth);
  if (decoy === undefined) throw new Error(`The bank ${subject.family} has no other value to slip with`);
  const line = say`You make one slip. When you first give the value, say "${decoy}", then take it back in the same turn and give the one from get_entity. Never spell, confirm or repeat "${decoy}".`;
  return { line, params: { decoy_value: decoy } };
};

export const spellCorrection: Slip = ({ field, say }) => {
  const units = lettersAndDigits(field.value).map((unit) => unit.toUpperCase());
  if (units.length < 4) return undefined;
  return (random) => {
    const operator = random.choice(["substitute", "drop"]);
    const error_index = random.below(Math.min(units.length - 1, 6));
    const extra_units = random.below(3);
    const [right = "", ...rest] = units.slice(error_index);
    const others = (/\d/.test(right) ? "0123456789" : "ABCDEFGHIJKLMNOPQRSTUVWXYZ").replace(right, "");
    const astray = operator === "drop" ? rest : [random.choice(others), ...rest];
    const faltered_partial = [...units.slice(0, error_index), ...astray.slice(0, extra_units + 1)].join(", ");
    const marker = random.choice([say`no, hang on`, say`that's wrong`, say`from the top`]);
    const line = say`You make one slip, and only if you spell the value out. The first time, begin "${faltered_partial}", stop, say "${marker}", and spell it all again correctly. Never say "${faltered_partial}" a second time.`;
    return {
      line,
      params: { operator, error_index, extra_units, faltered_partial, marker, sequence_length: units.length },
    };
  };
};

const NUMERIC: Family[] = ["codes", "phones", "dates", "times", "addresses", "emails"];

export const spellingStyle: Slip = ({ family, spoken, say }) => {
  const numeric = NUMERIC.includes(family);
  const calendar = family === "dates" || family === "times";
  const styles = [
    numeric &&
      /\d\d/.test(spoken) && {
        style: "grouped_numbers",
        line: say`Read digits in pairs, as numbers: 62 is "sixty-two". The value stays the same.`,
      },
    numeric && /0/.test(spoken) && { style: "oh_for_zero", line: say`Read every 0 as "oh". The value stays the same.` },
    !calendar &&
      family !== "phones" &&
      /z/i.test(spoken) && { style: "uk_letters", line: say`When you spell, call Z "zed". The value stays the same.` },
    !calendar &&
      /([0-9A-Za-z])\1/.test(spoken) && {
        style: "doubled_letters",
        line: say`Read a repeated letter or digit with "double": TT is "double T". The value stays the same.`,
      },
  ].filter((option) => option !== false);
  if (styles.length === 0) return undefined;
  return (random) => {
    const { style, line } = random.choice(styles);
    return { line, params: { style } };
  };
};

export const lazyOmission: Slip = ({ family, spoken, say }) => {
  const omit = (omitted_component: string, line: string) => () => ({ line, params: { omitted_component } });
  if (family === "times") {
    const bare = idiomFor(spoken) ?? spoken.replace(/ [AP]M$/, "");
    return omit(
      "am_pm",
      say`At first, give the time only as "${bare}". Add the part of the day when you are asked about it.`,
    );
  }
  if (family === "dates" && /\b\d{4}\b/.test(spoken))
    return omit("year", say`At first, give only the month and the day. Add the year when you are asked about it.`);
  if (family === "person_names" && /\S\s+\S/.test(spoken))
    return omit("last_name", say`At first, give only the first name. Add the rest when you are asked for it.`);
  return undefined;
};

export const wrongSlot: Slip = ({ form, field, say }) => {
  const others = form.fields.filter((other) => other !== field).sort((a, b) => (a.name < b.name ? -1 : 1));
  if (others.length === 0) return undefined;
  return (random) => {
    const { name, value } = random.choice(others);
    const line = say`You mishear the first question, and answer "${value}", which is your ${name.replaceAll("_", " ")}. When the caller asks again, give the right value from get_entity, and leave "${value}" alone.`;
    return { line, params: { off_slot_field: name, off_slot_value: value } };
  };
};

export const mispronouncedTerm: Slip = ({ bank, field, say }) => {
  const listed = bank.find(({ value }) => value === field.value)?.pronunciations ?? [];
  const terms = listed.filter(({ mispronounced }) => mispronounced);
  if (terms.length === 0) return undefined;
  return (random) => {
    const { token, respelling, mispronounced, operator } = random.choice(terms);
    const line = say`The callee's voice says "${token}" as "${mispronounced}", and not as "${respelling}" (${operator}). The transcript has the right spelling.`;
    return { line, params: { term: token, respelling, operator }, mispronunciation: mispronounced ?? token };
  };
};
