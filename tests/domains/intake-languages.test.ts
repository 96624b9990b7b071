import { createHash } from "node:crypto";
import { expect, test } from "vitest";
import { intake } from "../../domains/intake/index.ts";
import { localDate, localTime } from "../../domains/intake/local-forms.ts";
import { caseOf } from "../../domains/intake/set-up.ts";
import { BUNDLED_LANGUAGES } from "../../languages/index.ts";
import { playBuiltin } from "../../src/core/builtin.ts";
import { bundledFiles } from "../../src/core/domain.ts";
import { Environment } from "../../src/core/environment.ts";
import { LanguageContext } from "../../src/core/language/context.ts";
import { guidelinesIn } from "../../src/core/prompts.ts";
import { Simulation } from "../../src/core/simulation.ts";
import { elicitationOf } from "../../src/elicitation/elicitation.ts";
import { buildPack } from "../../src/packs/build.ts";
import { parseLanguage } from "../../src/packs/languages/parse.ts";
import { Pack } from "../../src/packs/pack.ts";
import { buildPacks } from "../../src/packs/release.ts";
import { memorySource } from "../../src/packs/source.ts";
import { asPronounced } from "../../src/voice/pronunciation.ts";
import { SETTINGS } from "../support/language-release.ts";
import { SECOND_RELEASE } from "../support/small-release.ts";

const CANONICAL = "intake_person_names_easy_01";
const NAME = "Lucía Peña";
const SPELLING = "\n\n# How to spell\nUse the Spanish names of letters.";
const TEXT = { elicitation_strategy: "scaffolded" } as const;
const VOICE = { elicitation_strategy: "agent_directed", audio_native: true } as const;

const files = bundledFiles(intake);
const bundled = Pack.inMemory(intake, await buildPack(intake, memorySource(files)));
const english = await bundled.task(CANONICAL);
const task = { ...structuredClone(english), id: `${CANONICAL}_es`, agent_opener: "Buenas, llamo del hotel." };
const { form, blanks, entities } = caseOf(task);
const field = Object.assign(blanks[0], { value: NAME, fold: "native_name" });
form.fields = [field, { name: "arrival", description: "When the guest comes.", fold: "time", value: "2:15 PM" }];
Object.assign(entities, { [field.name]: NAME, arrival: "las dos y cuarto" });
Object.assign(task.user_scenario.instructions, { task_instructions: `Begin with "¿Sí?".${SPELLING}` });
for (const action of task.evaluation_criteria?.actions ?? []) action.arguments.fields = { [field.name]: NAME };

const STIMULUS = {
  canonical_task_id: CANONICAL,
  family: "person_names",
  field_name: field.name,
  written: NAME,
  time_display_format: "es",
  decoys: ["LUCÍA PEÑA", "Lucía Pena"],
  spelling_styles: ["", "Call Ñ eñe."],
  omission_instruction: "Leave the surname out.",
  pronunciations: [{ token: "Peña", reference: "PEN-ya", distorted: "Piña", boundary: "grapheme", reason: "A vowel." }],
};

async function spanish(intake_localization: unknown) {
  const pack = SECOND_RELEASE["data/tau2/multilingual/es/pack.yaml"];
  const folder = "data/tau2/multilingual_extensions/intake/es/";
  const root = memorySource({
    ...SECOND_RELEASE,
    ...Object.fromEntries(Object.entries(files).map(([path, text]) => [`data/tau2/domains/intake/${path}`, text])),
    [`${folder}extension.json`]: {
      name: "intake",
      language: "es",
      base_pack_sha256: createHash("sha256").update(pack).digest("hex"),
      domains: { intake: { regional_bundle_file: "regional/intake.json", caller: "pack" } },
    },
    [`${folder}regional/intake.json`]: {
      ...SECOND_RELEASE["data/tau2/multilingual/es/regional/airline.json"],
      domain: "intake",
      database: { intake_records: [], callback_orders: [] },
      tasks: [task],
      policies: { scaffolded_policy_text: "The policy for Spain." },
      metadata: { [task.id]: { canonical_task_id: CANONICAL } },
      intake_localization,
    },
  });
  const packs = await Array.fromAsync(buildPacks(root, [intake]));
  return Pack.inMemory(intake, packs[packs.length - 1]).world();
}

const world = await spanish({ stimuli: [STIMULUS], digit_words: { 2: "dos" } });
const staged = async (variant: object) => {
  const { setting } = await Environment.start(world, { task, ...variant });
  return { ...setting, ...setting.staged };
};

test("a bundle's task is played with its own opener and policy, and graded", async () => {
  const { simulation, rewardInfo } = await playBuiltin(world, task, "builtin/reference", { variant: TEXT });
  expect(rewardInfo.reward).toBe(1);
  expect(simulation.environment.policy).toMatch(/^The policy for Spain\./);
  expect(JSON.stringify(simulation.messages[0])).toContain(task.agent_opener);
  expect((await playBuiltin(world, task, "builtin/idle", { variant: TEXT })).rewardInfo.reward).toBe(0);
});

test("the agent-directed callee keeps its greeting, spelling and local times, under short guidelines", async () => {
  const environment = await Environment.start(world, { task, ...VOICE, complication_rate: 0 });
  const { task: played = task, complication } = environment.setting.staged;
  expect(played.user_scenario.instructions).toMatchObject({
    task_instructions: expect.stringMatching(new RegExp(`"¿Sí\\?".*note_readback.*${SPELLING}$`)),
  });
  expect([caseOf(played).entities.arrival, complication]).toEqual(["las dos y cuarto", null]);
  const guidelines = guidelinesIn(environment, await LanguageContext.of(world, task, VOICE));
  expect(guidelines).toMatch(/voice conversation in Spanish.*finished\.\n$/s);
});

// The kinds and the letters are those that CPython's random numbers give for each seed.
test.each([
  [8, "self_correction", { decoy_value: "Lucía Pena" }, true],
  [6, "spelling_style", { style: "reviewed_locale" }, false],
  [5, "lazy_omission", { omitted_component: "reviewed_locale" }, true],
  [2, "wrong_slot", { off_slot_value: "2:15 de la tarde" }, true],
  [3, "spell_correction", { faltered_partial: "L, u, c, í, ñ", sequence_length: 9 }, false],
  [0, "mispronounced_term", { term: "Peña" }, false],
])("seed %i draws %s", async (seed, kind, params, inText) => {
  expect((await staged({ ...VOICE, seed })).complication).toMatchObject({ kind, params });
  expect((await staged({ ...TEXT, seed })).complication?.kind).toBe(inText ? kind : undefined);
});

test("a term marked as unspaced is mispronounced between other letters", async () => {
  const { complication, unspacedTerm } = await staged({ ...VOICE, seed: 0 });
  expect(asPronounced("是Peña的", complication, unspacedTerm)).toBe("是Piña的");
});

test("spelling is counted in graphemes and the bundle's names of digits, under the native versions", async () => {
  const setting = await staged(VOICE);
  const spelled = elicitationOf(intake)?.spellingDetector(setting)?.("Es P, E, Ñ, A. Y a las dos, dos.");
  expect(spelled).toMatchObject([{ field: field.name, letters_spoken: 4 }]);
  expect(elicitationOf(intake)?.versions(setting).elicitation_spell_detection_version).toBe(
    "intake-native-graphemes-v1",
  );
});

test("a bundle without stimuli is refused at import, and a task without one gets no English bank", async () => {
  await expect(spanish(undefined)).rejects.toThrow("regional/intake.json: intake_localization");
  await expect(Environment.start(await spanish({ stimuli: [] }), { task })).rejects.toThrow("has no stimulus");
});

test("dates and times take their local forms", () => {
  expect([localDate("2025-03-07", "dmy-slash"), localDate("2025-03-07", "ymd-hangul")]).toEqual([
    "07/03/2025",
    "2025년 3월 7일",
  ]);
  expect([
    localTime("12:00 AM", "zh"),
    localTime("12:05 PM", "ko"),
    localTime("6:30 PM", "pt"),
    localTime("4:00 AM", "hi"),
  ]).toEqual(["午夜12点整", "낮 12시 5분", "6h30 da noite", "सुबह 4:00 बजे"]);
});

const opened = async (language_pack, variant: object = TEXT) =>
  Simulation.open(await bundled.world(), english, { ...SETTINGS, ...variant, language_pack });

test.each(["es", "pt", "hi", "zh", "ko"])("a bundled task opens, and is answered, in %s", async (code) => {
  const language = parseLanguage(code, BUNDLED_LANGUAGES[code]);
  for (const variant of [TEXT, VOICE]) {
    const simulation = await opened(language, variant);
    expect(simulation.messages[0].content).toBe(language.agent_opener);
    expect(simulation.prompt("user").system).toContain(`first turn is just "${language.caller_greeting}".`);
    expect(simulation.prompt("user").system).not.toContain("Hello?");
  }
  const { setting } = await Environment.start(await bundled.world(), {
    ...VOICE,
    task: await bundled.task("intake_phones_easy_01"),
  });
  const five = language.digit_words?.[5];
  expect(elicitationOf(intake)?.spellingDetector(setting, language)?.(`${five}, ${five}, ${five}.`)).toMatchObject([
    { letters_spoken: 3 },
  ]);
});

test("a language file that does not say how to answer leaves it to the callee, and English keeps Hello", async () => {
  const { caller_greeting: _, digit_words: __, ...older } = parseLanguage("ko", BUNDLED_LANGUAGES.ko);
  expect((await opened(older)).prompt("user").system).toContain(
    "just the usual words for answering the telephone in Korean.",
  );
  expect((await opened(parseLanguage("en", BUNDLED_LANGUAGES.en))).prompt("user").system).toContain('just "Hello?".');
});
