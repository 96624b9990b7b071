import { describe, expect, test } from "vitest";
import { z } from "zod";
import type { Tool } from "../../src/core/domain.ts";
import { Environment } from "../../src/core/environment.ts";
import { type ToolSpec, toolSpec } from "../../src/core/tool-spec.ts";
import { Wording } from "../../src/core/wording.ts";
import { hasShared, officialWorld, readCases } from "../support/shared.ts";

const recordedLists: ToolSpec[][] = readCases("prompts.jsonl.gz")
  .map(({ value }) => value)
  .filter(Array.isArray);

const names = (specs: ToolSpec[]): string => specs.map((spec) => spec.function.name).join();
const schemaText = (specs: ToolSpec[] = []): string => JSON.stringify(specs.map((spec) => spec.function.parameters));

describe.skipIf(!hasShared)("with the official text, a model is shown the reference's tools", () => {
  test.each([
    ["airline", "assistant"],
    ["retail", "assistant"],
    ["mock", "assistant"],
    ["mock", "user"],
  ] as const)("%s, %s", async (name, side) => {
    const specs = (await Environment.start(await officialWorld(name))).toolSpecs(side);
    const recorded = recordedLists.find((list) => names(list) === names(specs));
    expect(specs).toEqual(recorded);
    expect(schemaText(specs)).toBe(schemaText(recorded));
  });

  test("as the text that the reference sends to OpenAI", async () => {
    const { requests } = readCases("requests.jsonl.gz").find(({ name }) => name === "gpt-4.1");
    const specs = (await Environment.start(await officialWorld("airline"))).toolSpecs("assistant");
    expect(JSON.stringify(specs)).toBe(JSON.stringify(requests[0].body.tools));
  });
});

describe("the keys of a tool's schema are in alphabetical order", () => {
  const textOf = (tool: Pick<Tool, "parameters" | "schema">): string =>
    schemaText([toolSpec({ name: "ship", description: "Ships a parcel.", ...tool }, new Wording())]);

  test("at every depth, but for the names of properties", () => {
    const Zone = z.enum(["west", "east"]).meta({ title: "Zone" });
    const Address = z.object({ zone: Zone, city: z.string() }).meta({ title: "Address" });
    const parameters = { to: Address.describe("Where to."), count: z.int().default(1).describe("How many.") };
    const sorted = {
      $defs: {
        Address: {
          properties: { zone: { $ref: "#/$defs/Zone" }, city: { title: "City", type: "string" } },
          required: ["zone", "city"],
          title: "Address",
          type: "object",
        },
        Zone: { enum: ["west", "east"], title: "Zone", type: "string" },
      },
      properties: {
        to: { $ref: "#/$defs/Address", description: "Where to." },
        count: { default: 1, description: "How many.", title: "Count", type: "integer" },
      },
      required: ["to"],
      title: "parameters",
      type: "object",
    };
    expect(textOf({ parameters })).toBe(JSON.stringify([sorted]));
  });

  test("also where a pushed domain has stored it in another order", () => {
    const schema = { type: "object", properties: { to: { type: "object", default: { zone: 1, city: 2 } } } };
    expect(textOf({ parameters: {}, schema })).toBe(
      '[{"properties":{"to":{"default":{"zone":1,"city":2},"type":"object"}},"type":"object"}]',
    );
  });
});
