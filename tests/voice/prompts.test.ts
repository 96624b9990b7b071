import { expect, test } from "vitest";
import { hotel } from "../../domains/hotel/index.ts";
import { LANGUAGE_FILE } from "../../src/core/language/localisation.ts";
import { RELEASE_FILE, rulesOf } from "../../src/core/rules.ts";
import { Wording } from "../../src/core/wording.ts";
import { wordingFor } from "../../src/packs/pack.ts";
import { genderNote } from "../../src/voice/language.ts";
import map from "../../src/voice/official.json" with { type: "json" };
import { voiceAgentPrompt } from "../../src/voice/prompts.ts";
import { resolveAgentSettings } from "../../src/voice/providers/settings.ts";

const [cascade, usual] = Object.keys(map.reworded);
const first = { [map.phrases[usual]]: "\nOld.\n", [map.phrases[cascade]]: "\nOld, and you read.\n" };
const second = { [map.reworded[usual]]: "\nNew.\n", [map.reworded[cascade]]: "\n\nYou read.\n" };

test.each([
  ["1.x", first, {}, ["Old.\n\nPolicy", "Old, and you read.\n\nPolicy"]],
  ["2.0", second, { [RELEASE_FILE]: "{}" }, ["New.\n\nPolicy", "New.\n\nYou read.\n\n\nPolicy"]],
])("a voice agent has the instruction of %s", (_release, strings, files, prompts) => {
  const { say, unresolved } = new Wording([map], { strings, docstrings: {} });
  const prompt = (cascaded) => voiceAgentPrompt(say, "Policy", { xml: false, cascaded, rules: rulesOf(files) });
  expect([false, true].map(prompt)).toEqual(prompts);
  expect(unresolved.filter((phrase) => phrase === usual || phrase === cascade)).toEqual([]);
});

test("only a 2.0 pack tells an agent its gender, and only if its voice has one", () => {
  const files = { [LANGUAGE_FILE]: JSON.stringify({ phrases: { own_gender: "({gender})" }, unresolved: [] }) };
  const note = (provider, openAiVoice, pack: Record<string, string> = files) =>
    genderNote(
      { ...resolveAgentSettings({ provider }), openAiVoice },
      { files: pack, wording: wordingFor(hotel, undefined, pack) },
    );
  expect([note("openai", "marin"), note("openai", "cedar"), note("gemini", null), note("cascaded", null)]).toEqual([
    "(female)",
    "(male)",
    "(female)",
    "(female)",
  ]);
  expect([note("openai", null), note("openai", "marin", {})]).toEqual(["", ""]);
});
