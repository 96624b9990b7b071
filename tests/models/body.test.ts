import { expect, test } from "vitest";
import { bodyText } from "../../src/models/send.ts";

const tool = { name: 'say "é"', parameters: { b: 1, a: 2 } };

test.for([{ model: "m", tools: [tool, tool], seed: 1 }, { tools: [tool, null] }, { tools: [] }, { tools: null }, {}])(
  "a request reads back as it was, the second time too: %j",
  (body) => {
    expect([bodyText(body), bodyText(body)].map((text) => JSON.parse(text))).toEqual([body, body]);
  },
);
