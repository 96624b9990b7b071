import { z } from "zod";
import { chance } from "./random.ts";

export const Persona = z.object({
  verbosity: z.enum(["standard", "minimal"]).default("standard"),
  interrupt_tendency: z.enum(["waits", "interrupts"]).nullish(),
});
export type Persona = z.infer<typeof Persona>;

function valueOrWeights<Choice extends z.ZodEnum>(choice: Choice) {
  const weights = z
    .partialRecord(choice, z.number().nonnegative())
    .refine((given) => Object.values(given).some(Boolean), "Give some value a weight above 0");
  return z.union([choice, weights], `Give one of ${choice.options.join(", ")}, or a weight for each`).nullish();
}

/** A persona as it is asked for. Each trait is a value, or weights such as `{"minimal": 0.8, "standard": 0.2}`. */
export const PersonaRequest = z.strictObject({
  verbosity: valueOrWeights(Persona.shape.verbosity.unwrap()),
  interrupt_tendency: valueOrWeights(Persona.shape.interrupt_tendency.unwrap().unwrap()),
});
export type PersonaRequest = z.infer<typeof PersonaRequest>;

function draw(weights: Record<string, number>, fraction: number): string | undefined {
  const options = Object.entries(weights).sort(([a], [b]) => (a < b ? -1 : 1));
  let left = fraction * options.reduce((sum, [, weight]) => sum + weight, 0);
  return options.find(([, weight]) => {
    left -= weight;
    return left < 0;
  })?.[0];
}

/** Samples each trait once for a whole run, as the reference does, but from the run's seed. */
export function drawPersona(request: PersonaRequest | null | undefined, seed: number): Persona | null {
  if (!request) return null;
  const traits = Object.entries(request).flatMap(([trait, given]) =>
    given ? [[trait, typeof given === "string" ? given : draw(given, chance(trait, seed))]] : [],
  );
  return Persona.parse(Object.fromEntries(traits));
}
