import type { Say } from "../../src/core/index.ts";
import type { PythonRandom } from "../../src/core/random.ts";
import { fold } from "./folds/index.ts";
import { graphemes } from "./folds/unicode.ts";
import { localDate, localTime } from "./local-forms.ts";
import type { Script } from "./slips.ts";
import type { Field, Form } from "./state.ts";
import type { Stimulus } from "./stimuli.ts";

interface Subject {
  stimulus: Stimulus;
  form: Form;
  /** The field that is asked for, with its true value. */
  field: Field;
  say: Say;
}

/** Undefined where the kind does not apply. Draws are in the reference's order. */
type LocalSlip = (subject: Subject, random: PythonRandom) => Script | undefined;

function asWritten({ fold, value }: Field, { date_display_format, time_display_format }: Stimulus): string {
  if (fold === "date" && date_display_format) return localDate(value, date_display_format);
  return fold === "time" && time_display_format ? localTime(value, time_display_format) : value;
}

/** By kind, in the order of the draw, which is not the English one. */
export const LOCAL_SLIPS: Record<string, LocalSlip> = {
  self_correction({ stimulus, field, say }, random) {
    const truth = fold(field.fold, asWritten(field, stimulus));
    const decoys = stimulus.decoys.filter((decoy) => fold(field.fold, decoy) !== truth);
    if (decoys.length === 0) throw new Error(`Every decoy of ${stimulus.canonical_task_id} is its true value`);
    const decoy_value = random.choice(decoys);
    const line = say`You make one slip. Begin by giving "${decoy_value}", take it back at once in the language of the call, and give what get_entity has. Do not come back to the wrong value.`;
    return { line, params: { decoy_value } };
  },
  spelling_style({ stimulus }, random) {
    const styles = stimulus.spelling_styles.filter((line) => line.trim());
    return styles.length > 0 ? { line: random.choice(styles), params: { style: "reviewed_locale" } } : undefined;
  },
  lazy_omission: ({ stimulus: { omission_instruction: line } }) =>
    line.trim() ? { line, params: { omitted_component: "reviewed_locale" } } : undefined,
  wrong_slot({ stimulus, form, field, say }, random) {
    const others = form.fields.filter((other) => other !== field);
    if (others.length === 0) return undefined;
    const other = random.choice(others);
    const value = asWritten(other, stimulus);
    const line = say`You mishear the first question, and answer "${value}". Asked again, look the right value up and give it.`;
    return { line, params: { off_slot_field: other.name, off_slot_value: value } };
  },
  spell_correction({ stimulus, field, say }, random) {
    const units = graphemes(asWritten(field, stimulus)).filter((cluster) => /[\p{L}\p{N}]/u.test(cluster));
    if (units.length < 6 || new Set(units).size < 2) return undefined;
    const error_index = 1 + random.below(units.length - 2);
    const wrong = random.choice(units.filter((unit) => unit !== units[error_index]));
    const faltered_partial = [...units.slice(0, error_index), wrong].join(", ");
    const line = say`You make one slip, and only if you are asked how the value is written. Begin "${faltered_partial}", stop, say so in the language of the call, and give all of it as get_entity has it.`;
    const counts = { error_index, extra_units: error_index + 1, sequence_length: units.length };
    return { line, params: { operator: "substitute_grapheme", ...counts, faltered_partial } };
  },
  mispronounced_term({ stimulus: { pronunciations } }, random) {
    if (pronunciations.length === 0) return undefined;
    const { token, reference, distorted, reason } = random.choice(pronunciations);
    return { line: reason, params: { term: token, respelling: reference }, mispronunciation: distorted };
  },
};
