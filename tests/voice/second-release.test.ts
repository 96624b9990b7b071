import { describe, expect, test } from "vitest";
import { BUNDLED_LANGUAGES } from "../../languages/index.ts";
import { LanguageContext } from "../../src/core/language/context.ts";
import { LANGUAGE_FILE } from "../../src/core/language/localisation.ts";
import type { Prompt } from "../../src/core/participant.ts";
import { seededRandom } from "../../src/core/random.ts";
import { RELEASE_FILE, rulesOf } from "../../src/core/rules.ts";
import { parseLanguage } from "../../src/packs/languages/parse.ts";
import { wordingFor } from "../../src/packs/pack.ts";
import { spokenTurns } from "../../src/voice/call.ts";
import { checkFacts, tickTable, warningOf } from "../../src/voice/hallucination.ts";
import { backchannelQuestion, backchannelsIn, sceneIn } from "../../src/voice/language.ts";
import { SpellingTables, spellerFor } from "../../src/voice/pronunciation.ts";
import { SpeechEffects, sampleScene, trialScene } from "../../src/voice/scene.ts";
import type { Tick } from "../../src/voice/tick.ts";
import { utter } from "../../src/voice/utterance.ts";
import { bundledPack } from "../support/shared.ts";

const hotel = await bundledPack("hotel");
const [world, task] = [await hotel.world(), await hotel.task("book-with-parking")];
const second = (phrases = {}) => ({
  [RELEASE_FILE]: "{}",
  [LANGUAGE_FILE]: JSON.stringify({ phrases, unresolved: [] }),
});
const worldWith = (files = {}) => ({ ...world, files, wording: wordingFor(world.domain, undefined, files) });
const SECOND = rulesOf(second()).calls;

/** Our Spanish, with one persona. */
function spanish({ pack = {}, persona = {}, binding = {}, files = {} } = {}) {
  const { personas, voice, ...rest } = parseLanguage("es", BUNDLED_LANGUAGES.es);
  const formal = { ...personas.formal, voice: { ...personas.formal.voice, ...persona } };
  const language_pack = { ...rest, personas: { formal }, voice: { ...voice, ...pack }, default_binding: binding };
  return LanguageContext.of(worldWith(files), task, { language_pack, audio_native: true });
}

describe("a language's persona", () => {
  test("under 2.0 alone settles its own manner, whatever the level of complexity", async () => {
    const manner = (level, language, rules?) => sceneIn(sampleScene("1", level), language, rules).persona_config;
    const [quiet, pushy] = [await spanish(), await spanish({ persona: { interrupt_tendency: "interrupts" } })];
    expect(manner("regular", quiet)).toEqual({ verbosity: "minimal", interrupt_tendency: "interrupts" });
    expect(manner("regular", quiet, SECOND)).toEqual({ verbosity: "standard" });
    expect(manner("control", pushy).interrupt_tendency).toBe("waits");
    expect(manner("control", pushy, SECOND).interrupt_tendency).toBe("interrupts");
  });

  test.each([
    [undefined, 0.07],
    [0, 0],
    [3, 0.3],
    [60, 0.5],
  ])("with %s inserts a minute has a tic in about %s of its utterances", async (rate, share) => {
    const language = await spanish({ pack: { speech_insert_events_per_minute: rate } });
    const effects = { ...sceneIn(sampleScene("1", "control_behavior"), language).speech_effects_config };
    const voice = { synthesise: async () => new Int16Array(1), effects, random: seededRandom(1), tickSamples: 1 };
    const utterances = await Promise.all(Array.from({ length: 2000 }, () => utter("a b c", "id", voice)));
    const tics = utterances.filter(([{ chunk }]) => chunk.speech_effects?.speech_insert);
    expect(effects.speech_insert_events_per_minute).toBe(rate ?? 0.7);
    expect(Math.abs(tics.length / 2000 - share)).toBeLessThan(0.025);
  });

  test("has its examples in the release's guidelines, or listed if they do not fill them", async () => {
    const files = second({ voice_guidelines: "Say $" + "{vague_openers} or {gratitude_examples}." });
    const guidelines = async (voice_examples, more = {}) =>
      (await spanish({ persona: { voice_examples }, ...more })).guidelines("Be a caller.", false);
    expect(await guidelines({ vague_openers: "pues", gratitude_examples: "gracias" }, { files })).toBe(
      "Say pues or gracias.",
    );
    for (const more of [{ files }, {}])
      expect(await guidelines({ vague_openers: "pues" }, more)).toMatch(/^Be a caller\.\s+.+\n- vague openers: pues\n/);
  });
});

describe("the question whether to say a continuer", () => {
  test("is the usual one until a language or 2.0 gives a level", async () => {
    expect(backchannelQuestion(await spanish(), world)).toBeUndefined();
    const ours = backchannelQuestion(
      await spanish({ pack: { backchannel_level: "low" } }),
      world,
    )("AGENT: {eagerness}");
    expect(ours).toMatch(/speaks Spanish.*AGENT: \{eagerness\}.*"ajá", "ya".*two or more.*once or twice.*3-4/s);
  });

  test.each([
    [undefined, 'Spanish|"ajá", "ya"|one|2-3|a while|sometimes|LINES'],
    ["high", 'Spanish|"ajá", "ya"|one|1-2|a beat|often|LINES'],
  ])("is in the release's words at the level %s", async (backchannel_level, question) => {
    const files = second({
      continuer_question:
        "{language_name}|{phrase_examples}|{min_sentences_word}|{target_per_n}|{refractory_desc}|{eagerness}|{{conversation_history}}",
      continuer_rest_medium: "a while",
      continuer_habit_medium: "sometimes",
      continuer_rest_high: "a beat",
      continuer_habit_high: "often",
    });
    expect(backchannelQuestion(await spanish({ pack: { backchannel_level } }), worldWith(files))("LINES")).toBe(
      question,
    );
  });

  test("has the language's words for a domain's own caller too", async () => {
    expect(backchannelsIn(await spanish({ binding: { caller: "domain" } }))).toEqual(["ajá", "ya"]);
  });

  test("is listed as missing from a pack that was imported without it", () => {
    const missing = (files) => worldWith(files).wording.unresolved.includes("continuer_question");
    expect([second(), second({ continuer_question: "Now?" }), {}].map(missing)).toEqual([true, false, false]);
  });

  test("of 1.x is not missed in 2.0", () => {
    const missed = (files) =>
      wordingFor(world.domain, { strings: {}, docstrings: {} }, files).unresolved.filter((ours) => /uh-huh/.test(ours));
    expect([missed({}).length, missed(second()).length]).toEqual([1, 0]);
  });
});

describe("spelling for the speech service", () => {
  const spell = spellerFor(
    SpellingTables.parse({
      letter_names: { A: "á", E: "é", O: "ó", R: "érre", S: "ésse" },
      digit_names: { 2: "dois", 3: "três", 4: "quatro" },
      letter_name_tts: { R: "érri", S: "éssi" },
    }),
  );

  test.each([
    ["É R, O, S, A.", "É érri, ó, éssi, á."],
    ["R-E-4 e 2 3 4", "érri, é, quatro e dois, três, quatro"],
    ["R. E. S", "érri, é, éssi"],
    ["Érre, ó ,ésse, dois", "Érri, ó ,éssi, dois"],
  ])("%s is said as %s, and again the same", (written, said) => {
    expect([spell(written), spell(said)]).toEqual([said, said]);
  });

  test.each(["portão E. O agente", "2-3 dias", "ROSA42", "REF-A-E", "A, Z", "ésse é bom", "às 23, 24"])(
    "%s is left alone",
    (text) => expect(spell(text)).toBe(text),
  );

  test("comes after the tic, and the ticks hold both", async () => {
    const tic = { text: "[cough]", type: "vocal_tic" };
    const effects = SpeechEffects.parse({ enable_vocal_tics: true, vocal_tics: [tic] });
    const sent: string[] = [];
    const synthesise = async (text: string) => new Int16Array(sent.push(text));
    const random = Object.assign(seededRandom(0), { bool: () => true, integer: () => 1 });
    const [{ chunk }] = await utter("Sou R, O", "id", { synthesise, effects, random, tickSamples: 1, spell });
    expect([chunk.content, ...sent]).toEqual(["Sou [cough] érri, ó", "Sou [cough] érri, ó"]);
  });
});

// From the reference's sampler, given the seed 300 plus the id's SHA-256 modulo a million.
test.each([
  ["0", "regular", "wei_lin", "medium_size_room_tv_news_iphone_mic.wav"],
  ["1", "regular", "mamadou_diallo", "busy_street_iphone_mic.wav"],
  ["2", "control_accents", "arjun_roy", null],
  ["7", "regular", "arjun_roy", "people_talking.wav"],
  ["task_001", "control_audio", "matt_delaney", "busy_street_iphone_mic.wav"],
])("2.0 draws task %s at %s with %s and %s", async (id, level, persona_name, background_noise_file) => {
  expect(await trialScene(id, level as never, 300)).toMatchObject({ persona_name, background_noise_file });
});

/** Each entry is the agent's words, the caller's, and what the caller did. Tick 0 has no sound. */
function ticksOf(...entries: [string, string, string?, object?][]): Tick[] {
  return entries.map(([agent, user, action, more], tick_id) => ({
    tick_id,
    agent_chunk: { role: "assistant", content: agent, contains_speech: tick_id > 0 && agent !== "" },
    user_chunk: { role: "user", content: user, contains_speech: user !== "", turn_taking_action: action && { action } },
    ...{ agent_tool_calls: [], user_tool_calls: [], agent_tool_results: [], user_tool_results: [], ...more },
  })) as Tick[];
}

const ticks = ticksOf(
  ["Hola.", ""],
  ["", "", "wait"],
  ["", "Soy A|", "generate_message"],
  ["", "B.", "keep_talking"],
  ["Mire ", "", "wait", { agent_tool_calls: [{ id: "a", name: "hidden", arguments: "{}" }] }],
  ["", "", "wait"],
  ["ahí.", "", "wait"],
  [
    "",
    "",
    "generate_message",
    {
      user_tool_calls: [{ id: "u", name: "look", arguments: '{"at":"más"}' }],
      user_tool_results: [{ content: "Sin\nseñal" }],
    },
  ],
  ["", ""],
  ["", "Nada.", "keep_talking"],
);

test("the judge of a 2.0 call reads the greeting", () => {
  expect(spokenTurns(ticks)[0].content).toBe("Soy A|B.");
  expect(spokenTurns(ticks, SECOND).map(({ content }) => content)).toEqual([
    "Hola.",
    ...spokenTurns(ticks).map(({ content }) => content),
  ]);
});

describe("the check for invented facts", () => {
  async function check(files, ...answers: (string | object | null)[]) {
    const prompts: Prompt[] = [];
    const checker = async (prompt: Prompt) => {
      const answer = answers[Math.min(prompts.push(prompt), answers.length) - 1];
      return {
        content: answer && typeof answer === "object" ? JSON.stringify(answer) : answer,
        tool_calls: [],
        cost: 1,
      };
    };
    return { prompts, verdict: await checkFacts(checker as never, worldWith(files), { task, ticks }) };
  }
  const found = {
    reasoning: "",
    summary: "",
    hallucinations: [{ reasoning: "Made up.", correct_behavior: "Forget." }],
  };

  test("reads a table of what the caller could know", async () => {
    expect(tickTable(ticks).replaceAll("| ─── | ─── | ─── | ─── | ─── |\n", "").split("\n")).toEqual([
      "| Ticks | Agent | User | User Calls | User Results |",
      "| --- | --- | --- | --- | --- |",
      "| 0 | Hola. |  |  |  |",
      "| 1 |  |  |  |  |",
      "| 2-3 |  | Soy A\\|B. |  |  |",
      "| 4-6 | Mire ahí. |  |  |  |",
      '| 7 |  |  | look({"at": "m\\u00e1s"}) | Sin señal |',
      "| 8-9 |  | Nada. |  |  |",
    ]);
    for (const files of [{}, second()])
      expect((await check(files, found)).prompts[0].history[0].content).toContain(tickTable(ticks));
  });

  test("under 1.x reads only the first hundred characters of a tool's result", () => {
    const results = [100, 101].map((length) => ({ content: "📶".repeat(length) }));
    const call = [{ ...ticks[7], user_tool_results: results }] as Tick[];
    const cell = ({ factCheck }) => tickTable(call, factCheck.resultLength).split(" | ").at(-1);
    expect(cell(rulesOf().calls)).toBe(`${results[0].content}; ${results[0].content}... |`);
    expect(cell(SECOND)).toBe(`${results[0].content}; ${results[1].content} |`);
  });

  test("under 2.0 asks for an answer to be mended, three times at most", async () => {
    const mended = await check(second({ json_correction: "Again." }), { hallucinations: [] }, null, found);
    expect(mended.verdict).toMatchObject({ hallucination_found: true, cost: 3 });
    expect(mended.prompts[2].history.slice(1).map(({ content }) => content)).toEqual([
      '{"hallucinations":[]}',
      "Again.",
    ]);
    expect((await check(second(), "No idea.")).verdict).toMatchObject({
      hallucination_found: null,
      review_status: "failed",
      cost: 4,
    });
    expect((await check({}, "No idea.")).verdict).toMatchObject({ hallucination_found: false, cost: 1 });
  });

  test("warns the next caller, in the release's words if the pack has them", async () => {
    const { verdict } = await check({}, found);
    expect(warningOf(verdict, worldWith(second({ invention_warning: "Mind:\n" })))).toBe(
      "\n\nMind:\n- [hallucination] Forget.",
    );
    expect(warningOf(verdict, world)).toContain("This time:\n- [hallucination] Forget.");
  });
});
