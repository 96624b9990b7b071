import { z } from "zod";
import { Suite } from "../api/suites.ts";
import type { Path } from "./errors.ts";

type JsonSchema = z.core.JSONSchema.BaseSchema;

let generated: JsonSchema | undefined;

/** The JSON Schema of a suite file, in the draft that editors know best. */
export function suiteJsonSchema(): JsonSchema {
  generated ??= {
    title: "tau-edge suite",
    ...z.toJSONSchema(Suite, {
      target: "draft-7",
      io: "input",
      unrepresentable: "any",
      override({ jsonSchema }) {
        // An address may be a placeholder.
        if (jsonSchema.format === "uri") delete jsonSchema.format;
      },
    }),
    patternProperties: { "^x-": { description: "Ignored. A place for YAML anchors." } },
  };
  return generated;
}

const alternatives = (schema: unknown): JsonSchema[] =>
  typeof schema === "object" && schema !== null ? ((schema as JsonSchema).anyOf ?? [schema as JsonSchema]) : [];

/** The fields that a suite may have at a place. */
export function fieldsAt(path: Path): string[] {
  let found = [suiteJsonSchema()];
  for (const key of path) {
    found = found.flatMap((at) => alternatives(typeof key === "number" ? at.items : at.properties?.[String(key)]));
  }
  return found.flatMap((at) => Object.keys(at.properties ?? {})).filter((name) => name !== "$schema");
}
