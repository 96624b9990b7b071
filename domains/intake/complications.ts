import type { Setting, Task } from "../../src/core/index.ts";
import { DEFAULT_SEED, hashNumber, PythonRandom } from "../../src/core/random.ts";
import type { Complication } from "../../src/core/results.ts";
import { optionsOf } from "../../src/elicitation/elicitation.ts";
import { bankOf, cellOf, type Family } from "./banks.ts";
import { LOCAL_SLIPS } from "./local-slips.ts";
import { caseOf, formsOf } from "./set-up.ts";
import {
  lazyOmission,
  mispronouncedTerm,
  type Script,
  type Slip,
  selfCorrection,
  spellCorrection,
  spellingStyle,
  wrongSlot,
} from "./slips.ts";
import { STIMULI_VERSION, type Stimulus } from "./stimuli.ts";

export const CATALOG_VERSION = "2.5.0";
const DRAW_VERSION = "2.4.0";

const MISPRONOUNCED: Partial<Record<Family, number>> = { medications: 0.5, person_names: 0.15, properties: 0.15 };

/** In the order of the draw. */
function catalogue(family: Family): { kind: string; weight: number; slip: Slip; voiceOnly?: true }[] {
  return [
    { kind: "self_correction", weight: 0.05, slip: selfCorrection },
    { kind: "spell_correction", weight: 0.1, slip: spellCorrection, voiceOnly: true },
    { kind: "spelling_style", weight: 0.15, slip: spellingStyle, voiceOnly: true },
    { kind: "lazy_omission", weight: 0.1, slip: lazyOmission },
    { kind: "wrong_slot", weight: 0.03, slip: wrongSlot },
    { kind: "mispronounced_term", weight: MISPRONOUNCED[family] ?? 0, slip: mispronouncedTerm, voiceOnly: true },
  ];
}

async function streamFor(version: string, seed: number, taskId: string): Promise<PythonRandom> {
  return new PythonRandom(await hashNumber(`${version}:${seed}:${taskId}`));
}

function recorded(kind: string, { line, params, mispronunciation }: Script, catalog_version: string): Complication {
  return {
    kind,
    line,
    params,
    catalog_version,
    injected: !mispronunciation,
    mispronunciation: mispronunciation ?? null,
  };
}

/** At most one for a task, the same in every trial. The weight of a kind that does not apply goes to none. */
export async function drawComplication(task: Task, setting: Setting): Promise<Complication | null> {
  const { seed, complication_rate, audio_native } = optionsOf(setting);
  const cell = cellOf(task);
  const { form, blanks, entities } = caseOf(task);
  const [field] = blanks;
  if (!cell || !field || complication_rate === 0) return null;
  const random = await streamFor(DRAW_VERSION, seed ?? DEFAULT_SEED, task.id);
  const kinds = catalogue(cell.family);
  const scale = (complication_rate ?? 1) / kinds.reduce((sum, { weight }) => sum + weight, 0);
  const [phrase] = field.fold === "date" ? formsOf(entities[field.name] ?? field.value) : [];
  const subject = {
    family: cell.family,
    form,
    field,
    spoken: phrase ?? field.value,
    bank: await bankOf(setting, cell),
    say: setting.wording.say,
  };
  const roll = random.random();
  let reached = 0;
  for (const { kind, weight, slip, voiceOnly } of kinds) {
    const script = voiceOnly && !audio_native ? undefined : slip(subject);
    if (script) reached += weight * scale;
    if (!script || roll >= reached) continue;
    return recorded(kind, script(random), CATALOG_VERSION);
  }
  return null;
}

/** Outside English every kind keeps its place in the draw, and a hit on one that does not apply gives none. */
export async function drawLocalComplication(
  task: Task,
  stimulus: Stimulus,
  setting: Setting,
): Promise<Complication | null> {
  const { seed, complication_rate, audio_native } = optionsOf(setting);
  const { form, blanks } = caseOf(task);
  const field = blanks.find(({ name, value }) => name === stimulus.field_name && value === stimulus.written);
  if (!field) throw new Error(`The task ${task.id} does not ask for the value of its stimulus`);
  const random = await streamFor(STIMULI_VERSION, seed ?? DEFAULT_SEED, stimulus.canonical_task_id);
  const kinds = catalogue(stimulus.family);
  const scale = (complication_rate ?? 1) / kinds.reduce((sum, { weight }) => sum + weight, 0);
  const roll = random.random();
  let reached = 0;
  for (const [kind, slip] of Object.entries(LOCAL_SLIPS)) {
    const { weight = 0, voiceOnly } = kinds.find((listed) => listed.kind === kind) ?? {};
    reached += weight * scale;
    if (roll >= reached) continue;
    const script = (audio_native || !voiceOnly) && slip({ stimulus, form, field, say: setting.wording.say }, random);
    return script ? recorded(kind, script, STIMULI_VERSION) : null;
  }
  return null;
}
