import { describe, expect, test } from "vitest";
import { z } from "zod";
import { Environment } from "../../src/core/environment.ts";
import { parseJson } from "../../src/core/values/parse.ts";
import { invalidFields, validated } from "../../src/core/values/validation.ts";
import { hasShared, officialPack, readCases } from "../support/shared.ts";

const Parcel = z
  .strictObject({
    to: z.string(),
    grams: z.int(),
    speed: z.enum(["slow", "fast", "today"]).default("slow"),
    stops: z.array(z.object({ city: z.string() }).meta({ title: "Stop" })).default([]),
  })
  .meta({ title: "Parcel" });

function replyTo(sent: string): string {
  try {
    return JSON.stringify(validated(Parcel, parseJson(sent)));
  } catch (error) {
    return `Error: ${(error as Error).message}`;
  }
}

describe("a record built from arguments", () => {
  test("is read as leniently as any other", () => {
    expect(replyTo('{"grams": "5", "to": "Ada"}')).toBe('{"to":"Ada","grams":5,"speed":"slow","stops":[]}');
  });

  test("is refused with every bad field, unknown ones last", () => {
    expect(replyTo('{"kg": 2.0, "speed": 1, "stops": [{}, "Reno"]}').split("\n")).toEqual([
      "Error: 6 invalid fields in Parcel",
      "to",
      "  This field is required [type=missing, input_value={'kg': 2.0, 'speed': 1, 'stops': [{}, 'Reno']}, input_type=dict]",
      "grams",
      "  This field is required [type=missing, input_value={'kg': 2.0, 'speed': 1, 'stops': [{}, 'Reno']}, input_type=dict]",
      "speed",
      "  Must be 'slow', 'fast' or 'today' [type=literal_error, input_value=1, input_type=int]",
      "stops.0.city",
      "  This field is required [type=missing, input_value={}, input_type=dict]",
      "stops.1",
      "  Must be an object with the fields of Stop [type=model_type, input_value='Reno', input_type=str]",
      "kg",
      "  There is no such field [type=extra_forbidden, input_value=2.0, input_type=float]",
    ]);
  });

  test("a long value is shortened between characters", () => {
    expect(replyTo(`{"to": "Ada", "grams": "${"語".repeat(30)}"}`)).toContain(
      `[type=int_parsing, input_value='${"語".repeat(8)}...${"語".repeat(7)}', input_type=str]`,
    );
  });

  test("two replies are told apart by their fields and codes", () => {
    expect(invalidFields(replyTo('{"grams": 1.5}'))).toBe("Parcel\nto: missing\ngrams: int_from_float");
    expect(invalidFields("Error: No parcel has that id")).toBeUndefined();
  });
});

const details = (reply: string) => reply.match(/\[type=.*\]$/gm);

describe.skipIf(!hasShared)("the reference finds the same fields wrong, for the same reasons", () => {
  test.each(["airline", "retail", "mock", "telecom"])("%s", async (domain) => {
    const pack = await officialPack(domain);
    let compared = 0;
    for (const { steps, task_id, solo } of readCases(`calls/${domain}.jsonl.gz`)) {
      if (!steps.some(({ content }: { content: string }) => invalidFields(content))) continue;
      const task = task_id === null ? null : await pack.task(task_id);
      const environment = await Environment.start(await pack.world(), { task, solo });
      for (const step of steps) {
        const { content } = await environment.call({ ...step, id: "call" });
        if (!invalidFields(step.content)) continue;
        expect(invalidFields(content), step.arguments).toBe(invalidFields(step.content));
        expect(details(content)).toEqual(details(step.content));
        compared++;
      }
    }
    expect(compared).toBeGreaterThan(0);
  });
});
