import { expect, test } from "vitest";
import { detectorFor } from "../../domains/intake/spelling.ts";
import { tallySpelling } from "../../src/elicitation/spelling.ts";

const english = detectorFor({ guest: "Tina Young", phone: "(202) 555-0117", day: "tomorrow (exactly: 2025-06-13)" });

test.each([
  ["Sure, it's Tina Young, on 555-0117.", []],
  ["It begins with T.", []],
  ["That is Q, R, S.", []],
  ["T, I, N, A, then Y, O, U, N, G.", [["guest", 9, 0]]],
  [
    "t,i , n... and Five, five, five, oh, 1",
    [
      ["guest", 3, 0],
      ["phone", 5, 0],
    ],
  ],
  ["zero, six, one, three", [["day", 4, 0]]],
  ["T, I, M, no, hang on: T, I, N, A", [["guest", 7, 1]]],
  ["T, N, A, from the top: T, I, N, A", [["guest", 7, 1]]],
  ["T, I, M, sorry.", []],
  ["T, U, M. No: T, I, N, A", [["guest", 4, 0]]],
])("in %j the callee spells %j", (utterance, spelled) => {
  expect(english(utterance).map(({ field, letters_spoken, restarts }) => [field, letters_spoken, restarts])).toEqual(
    spelled,
  );
});

test("the runs of one utterance are kept as they were said", () => {
  expect(english("T, I, M. Sorry. T, I, N, A")[0].spelled_text).toBe("T, I, M / T, I, N, A");
});

test.each([
  ["किरण", "कि, र, ण।", 3],
  ["김민수", "김, 민, 수.", 3],
  ["Peña 25", "N\u0303, A, dos, cinco", 4],
  ["Peña", "P, E, N, A", undefined],
  ["Peña", "Pues, P, E", undefined],
])("outside English, for %s, %j has %s units", (value, utterance, units) => {
  expect(detectorFor({ value }, { 2: "dos", 5: "cinco" })(utterance)[0]?.letters_spoken).toBe(units);
});

test("a tally passes over other effects and broken events", () => {
  const spelled = (params: object) => ({ effect_type: "spell_out", params });
  const events = [spelled({ letters_spoken: 4 }), spelled({ letters_spoken: 7, restarts: 1 }), spelled({}), null];
  expect(tallySpelling({ events: [...events, { effect_type: "frame_drop" }] })).toEqual({
    spell_outs: 2,
    letters: 11,
    restarts: 1,
  });
  expect(tallySpelling(null).spell_outs).toBe(0);
});
