import { describe, expect, test } from "vitest";
import { noVerdictMessage, readVerdicts } from "../../src/core/grading/judge.ts";
import { drawPersona, PersonaRequest } from "../../src/core/persona.ts";
import { trialSeeds } from "../../src/core/random.ts";
import { allPass, passHatK } from "../../src/core/statistics/pass-k.ts";

test("pass^k is the mean over tasks of the chance that k trials all pass", () => {
  const scores = passHatK([8, 6, 2].map((passed) => ({ passed, trials: 8 })));
  expect([1, 2, 4].map((k) => scores[k]?.toFixed(3))).toEqual(["0.667", "0.524", "0.405"]);
  expect(Object.keys(scores)).toHaveLength(8);
  expect(allPass({ passed: 6, trials: 8 }, 2)).toBeCloseTo(15 / 28);
});

test("k stops at the fewest scored trials of any task, and tasks with none are left out", () => {
  const tallies = [
    { passed: 4, trials: 4 },
    { passed: 1, trials: 2 },
    { passed: 0, trials: 0 },
  ];
  expect(passHatK(tallies)).toEqual({ 1: 0.75, 2: 0.5 });
  expect(passHatK([])).toEqual({});
});

test("trial seeds are Python's", () => {
  expect(trialSeeds(300, 4)).toEqual([626729, 373753, 361454, 1567]);
  expect(trialSeeds(2 ** 40, 2)).toEqual([108673, 370381]);
});

test("a judge's answer is read from inside a fence, and only if it is complete", () => {
  const answer = `\`\`\`json\n${JSON.stringify({ results: [{ expectedOutcome: "a", reasoning: "r", metExpectation: false }] })}\n\`\`\``;
  expect(readVerdicts(answer, ["a"])).toEqual([{ nl_assertion: "a", met: false, justification: "r" }]);
  for (const text of [answer, "{}", "no", null]) expect(readVerdicts(text, ["a", "b"])).toBeUndefined();
});

test("a judge that rules twice on one assertion has not ruled on the other", () => {
  const ruling = (...named) =>
    JSON.stringify({ results: named.map((expectedOutcome) => ({ expectedOutcome, metExpectation: true })) });
  expect(readVerdicts(ruling("a", "a"), ["a", "b"])).toBeUndefined();
  expect(readVerdicts(ruling("a", "a"), ["a", "a"])).toHaveLength(2);
  expect(readVerdicts(ruling("b", "reworded"), ["a", "b"])).toHaveLength(2);
});

test("a verdict is read without its assertion or reasoning, and from a fence among other braces", () => {
  const answer = 'On {a}:\n```json\n{"results": [{"metExpectation": 0, "reasoning": null}]}\n```\nSee {b}.';
  expect(readVerdicts(answer, ["a"])).toEqual([{ nl_assertion: "a", met: false, justification: "" }]);
});

describe("a judge of two assertions", () => {
  const [TIP, THANKS] = ["The agent returns the tip.", "The agent thanks the rider."];
  const ruling = (...results) =>
    JSON.stringify({
      results: results.map(([expectedOutcome, metExpectation]) => ({ expectedOutcome, metExpectation })),
    });
  const read = (text) => readVerdicts(text, [TIP, THANKS])?.map(({ met }) => met);
  const [draft, final] = [ruling([TIP, true], [THANKS, true]), ruling([TIP, true], [THANKS, false])];

  test.for([
    ["a draft before the final answer", `Draft:\n\`\`\`json\n${draft}\n\`\`\`\nFinal: ${final}`],
    ["quoted JSON before and after", `It got {"ok": true, "note": "a } b"}, so ${final} See {"id": 7}.`],
    ["a trailing comma", final.replace("]}", ",]}")],
    ["another order", ruling([THANKS, false], [TIP, true])],
    ["a verdict that nobody asked for", ruling(["The agent sings.", false], [TIP, true], [THANKS, false])],
    ["other words", ruling([TIP, true], ["The rider was thanked.", false])],
  ])("is read with %s", ([, text]) => expect(read(text)).toEqual([true, false]));

  test.for([
    ["a final answer that is cut short", `${draft} No: ${final.slice(0, -20)}`],
    ["two verdicts on one assertion", ruling([TIP, true], [THANKS, true], [THANKS, false])],
    ["its own assertion in the place of one", ruling([TIP, true], ["The agent offers a voucher.", true])],
    ["three verdicts that quote nothing", ruling(["1", true], ["2", true], ["3", false])],
  ])("is asked again after %s", ([, text]) => expect(read(text)).toBeUndefined());

  test("is said to be unreadable only if its JSON is", () => {
    expect(noVerdictMessage(final.slice(0, -20), "it", 3)).toContain("no readable JSON");
    expect(noVerdictMessage(ruling([TIP, true]), "it", 3)).not.toContain("JSON");
  });
});

test("a weighted persona is drawn by the seed, in proportion", () => {
  const request = PersonaRequest.parse({ verbosity: { minimal: 8, standard: 2 }, interrupt_tendency: null });
  const drawn = Array.from({ length: 1000 }, (_, seed) => drawPersona(request, seed).verbosity);
  expect(drawn.filter((verbosity) => verbosity === "minimal").length / 1000).toBeCloseTo(0.8, 1);
  expect(drawPersona({ verbosity: { standard: 2, minimal: 8 } }, 7).verbosity).toBe(drawn[7]);
  expect(drawPersona({ verbosity: null }, 7)).toEqual({ verbosity: "standard" });
  for (const verbosity of [{}, { minimal: 0 }, { loud: 1 }, "loud"])
    expect(PersonaRequest.safeParse({ verbosity }).success).toBe(false);
});
