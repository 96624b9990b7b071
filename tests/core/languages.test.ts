import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BUNDLED_LANGUAGES } from "../../languages/index.ts";
import { languageText } from "../../src/cli/output/job-scores.ts";
import { table } from "../../src/cli/output/table.ts";
import { truncate } from "../../src/cli/output/text.ts";
import { factPrompt, readFact } from "../../src/core/grading/judge.ts";
import { personaFor } from "../../src/core/language/context.ts";
import { fold, storedKey } from "../../src/core/language/fold.ts";
import { Simulation } from "../../src/core/simulation.ts";
import { parseLanguage } from "../../src/packs/languages/parse.ts";
import { languageTable } from "../../src/suites/languages.ts";
import { sceneIn, voiceIn } from "../../src/voice/language.ts";
import { sampleScene } from "../../src/voice/scene.ts";
import { SETTINGS } from "../support/language-release.ts";
import { bundledPack, hasShared, officialPack } from "../support/shared.ts";

const bundled = (code: string) => parseLanguage(code, BUNDLED_LANGUAGES[code]);

async function open(settings: object, from = bundledPack("hotel")) {
  const pack = await from;
  const task = await pack.task((await pack.index()).tasks[0].id);
  return Simulation.open(await pack.world(), task, { ...SETTINGS, ...settings });
}

describe("a bundled language", () => {
  test.each(["es", "pt", "hi", "zh", "ko"])("%s reaches the greeting and both prompts", async (code) => {
    const language_pack = bundled(code);
    const simulation = await open({ language_pack });
    expect(simulation.messages[0].content).toBe(language_pack.agent_greeting);
    expect(simulation.prompt("assistant").system).toContain(`\n\n${language_pack.agent_language_clause}\nTool names`);
    const user = simulation.prompt("user").system;
    const { language_directive, pragmatics_clauses } = simulation.language.persona;
    const order = [language_directive.origin, pragmatics_clauses[0], "# Your scenario", "## Before each turn"];
    const places = order.map((part) => user.indexOf(part));
    expect(places).toEqual(places.filter((place) => place > 0).toSorted((a, b) => a - b));
    expect(user).not.toMatch(/\{\w+\}|PERSONA_GUIDELINES|Spelling aloud/);
  });

  test("English has a clause and a persona, and no directive", async () => {
    const simulation = await open({ language_pack: bundled("en") });
    expect(simulation.policy).toBe(`${simulation.environment.policy}\n\n${bundled("en").agent_language_clause}`);
    expect(simulation.prompt("user").system).not.toMatch(/Your language|Before each turn/);
  });

  test("a run without one has the domain's policy as it is", async () => {
    const simulation = await open({});
    expect([simulation.language, simulation.policy]).toEqual([undefined, simulation.environment.policy]);
  });

  test.skipIf(!hasShared)("airline has a greeting of its own in each, and announces a transfer in it", async () => {
    const greetings = new Set();
    for (const code of Object.keys(BUNDLED_LANGUAGES)) {
      const { messages, policy } = await open({ language_pack: bundled(code) }, officialPack("airline"));
      greetings.add(messages[0].content);
      expect(policy.includes("TRANSFERRED")).toBe(code === "en");
      if (code !== "en") expect(policy).toContain(`'${bundled(code).transfer_announcement}'`);
    }
    expect(greetings.size).toBe(6);
  });

  test("a call has the persona's voice, asides and way of spelling, in the same place", async () => {
    const { language } = await open({ language_pack: bundled("ko"), audio_native: true });
    const english = sampleScene("1", "regular");
    const scene = sceneIn(english, language);
    const asides = scene.speech_effects_config.non_directed_phrases.map(({ text }) => text);
    expect(asides).toEqual(language.persona.voice.non_directed_phrases);
    expect(scene.background_noise_file).toBe(english.background_noise_file);
    expect(voiceIn(language).gender).toBe(language.persona.gender);
    expect(language.guidelines("Be a caller.", false)).toContain("## Spelling aloud");
  });
});

test("a persona follows from the seed and the canonical id, within the caller's gender", async () => {
  const chosen = (task: object, seed = 300) => personaFor(bundled("es"), task, seed);
  // From Python: int.from_bytes(sha256(f"{seed}:{id}".encode()).digest()[:8], "big") % 2
  const ids = ["0", "1", "2", "3", "4", "5", "6", "7"];
  const places = async (seed: number) =>
    (await Promise.all(ids.map((id) => chosen({ canonical_task_id: id }, seed))))
      .map((id) => Number(id === "formal"))
      .join("");
  expect([await places(300), await places(1)]).toEqual(["00110001", "01111011"]);
  for (const id of ids) expect(await chosen({ canonical_task_id: id, caller_gender: "female" })).toBe("casual");
  expect(await chosen({ canonical_task_id: "0", persona_id: "formal" })).toBe("formal");
});

describe("a language's file", () => {
  const text = BUNDLED_LANGUAGES.es;

  test("reads the same as JSON and with Windows line ends", () => {
    expect(parseLanguage("a", JSON.stringify(bundled("es")))).toEqual(bundled("es"));
    expect(parseLanguage("a", text.replaceAll("\n", "\r\n"))).toEqual(bundled("es"));
  });

  test("takes an optional field that is left empty as not given", () => {
    const { user_guidelines: _, ...rest } = bundled("es");
    expect(parseLanguage("a", `${text.replace(/^(user_guidelines:).*/m, "$1")}revision:\n`)).toStrictEqual(rest);
  });

  test.each([
    [text.replace(/(agent_greeting:).*/, "$1"), /line 4: agent_greeting: is missing/],
    [text.replace("display_name", "displayname"), /a, line 3: displayname: there is no such field/],
    [text.replace(/agent_greeting.*\n/, ""), /agent_greeting: is missing/],
    [text.replace("language: es", "language: en"), /language_directive: is required outside English/],
    [text.replace(/\nvoice:[\s\S]*/, ""), /have a voice section, or none has/],
    [`${text}domains: {airline: {tasks_file: ../other.json}}`, /inside the pack's folder/],
    ["- es", /is not a language/],
  ])("names the cause of fault %#", (faulty, cause) => {
    expect(() => parseLanguage("a", faulty)).toThrow(cause);
  });
});

describe("the fold", () => {
  test.each([
    ["  José  Núñez ", "jose  nunez"],
    ["STRAßE", "strasse"],
    ["ΟΔΟΣ", "οδοσ"],
    ["O'Brien-Lee", "o'brien-lee"],
    ["किरण", "किरण"],
    ["ज़ोया", "जोया"],
    ["한", "\u1112\u1161\u11ab"],
  ])("makes %s into %s", (text, folded) => expect(fold(text)).toBe(folded));

  test("changes nothing more the second time", () => {
    const word = fc.string({ unit: "grapheme" }).map((text) => `a${text}a`);
    fc.assert(
      fc.property(word, (text) => fold(fold(text)) === fold(text)),
      { seed: 1, numRuns: 500 },
    );
  });

  test("finds an id exactly, then trimmed, then by its only folded match", () => {
    const ids = { AB1: 0, ab1: 0, josé_1: 0 };
    expect(["ab1", " AB1 ", "JOSE_1", "Ab1", "x"].map((sent) => storedKey(ids, sent))).toEqual([
      "ab1",
      "AB1",
      "josé_1",
      "Ab1",
      "x",
    ]);
  });
});

describe("the semantic judge", () => {
  test("reads no tool traffic, and of a call only the agent", async () => {
    const messages = [
      { role: "user", content: "¿Cuánto?" },
      { role: "assistant", content: null, tool_calls: [{}] },
      { role: "tool", content: "1628" },
      { role: "assistant", content: "1.628 €" },
    ];
    const outcome = { environment: (await open({})).environment, messages };
    const inText = factPrompt(outcome, "1628", { language: "es" });
    expect(inText.history[0].content).toBe("# Fact\n1628\n\n# Conversation\nuser: ¿Cuánto?\nassistant: 1.628 €");
    expect(inText.system).toContain('"es"');
    const onCall = factPrompt(outcome, "1628", { language: "en", audio_native: true });
    expect(onCall.history[0].content).not.toContain("user:");
    expect(onCall.system).not.toContain('"en"');
  });

  test("takes a ruling and nothing else", () => {
    expect(readFact('{"reasoning": "No.", "met": "false"}', "x")).toEqual({
      info: "x",
      met: false,
      justification: "[llm_judge] No.",
    });
    for (const answer of [
      '{"reasoning": "", "met": true}',
      '{"reasoning": "a", "met": true, "b": 1}',
      '{"met": true}',
      "yes",
    ])
      expect(readFact(answer, "x")).toBeUndefined();
  });
});

test("the table puts English first, and gives no figure for a cell with an unscored trial", () => {
  const cell = (language: string, domain: string, value: number, unscored = 0) => ({
    axes: { language, domain },
    status: "completed",
    progress: { unscored },
    result: { k: 1, score: { value } },
  });
  const cells = [
    cell("es", "a", 0.5),
    cell("es", "b", 0.7),
    cell("en", "a", 0.8),
    cell("en", "b", 0.6),
    cell("ko", "a", 0.8),
    cell("ko", "b", 1, 1),
  ];
  expect(
    languageText(languageTable({ cells }))
      .split("\n")
      .slice(2)
      .map((line) => line.split(/ {2,}/)),
  ).toEqual([
    ["en", "0.800", "0.600", "0.700"],
    ["es", "0.500 (-0.300)", "0.700 (+0.100)", "0.600 (-0.100)"],
    ["ko", "0.800 (+0.000)", "-", "-"],
  ]);
  cells[0].progress.tasks = 50;
  expect(languageTable({ cells }).rows[1].mean.gap).toBeNull();
  expect(languageTable({ cells: cells.slice(1) })).toBeUndefined();
});

test("a long text is cut between syllables", () => {
  expect(truncate("किताब", 3)).toBe("कि… (3 more characters)");
  expect(truncate("안녕".normalize("NFD"), 5).normalize()).toBe("안… (3 more characters)");
});

test("a terminal's columns line up in every script", () => {
  const lines = table(
    ["Name", "|"],
    ["नमस्ते", "क्\u200dष", "航空，公司", "안녕", "안녕".normalize("NFD"), "Núñez".normalize("NFD")].map((name) => [
      name,
      "|",
    ]),
  ).split("\n");
  const widths = lines.map(
    (line) =>
      line
        .normalize()
        .replace(/\p{Mn}|\p{Cf}/gu, "")
        .replace(/[\p{sc=Han}\p{sc=Hangul}，]/gu, "..").length,
  );
  expect(new Set(widths).size).toBe(1);
});
