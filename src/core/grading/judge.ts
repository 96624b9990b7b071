import { z } from "zod";
import type { Message } from "../messages.ts";
import { objectIn, type Prompt } from "../participant.ts";
import { str } from "../values/python.ts";
import type { Say } from "../wording.ts";
import type { Verdict } from "./reward.ts";

export function judgePrompt(say: Say, assertions: string[], messages: readonly Message[]): Prompt {
  const transcript = messages.map((message) => `${message.role}: ${str(message.content)}`).join("\n");
  const system = say`Read a conversation between a support agent and a customer, then decide for each listed outcome whether the agent achieved it. Answer with JSON alone: an object whose "results" list has, for each outcome in order, "expectedOutcome" (its text), "reasoning" (a sentence) and "metExpectation" (true or false).`;
  const content = say`# Conversation\n${transcript}\n\n# Outcomes\n${assertions}`;
  return { system, history: [{ role: "user", content }], tools: [], toolChoice: null };
}

/** However a judge spells it. */
export const YesOrNo = z.union([z.boolean(), z.stringbool(), z.literal([0, 1]).transform(Boolean)]);

const Ruling = z.object({
  results: z.array(
    z.object({
      expectedOutcome: z.string().nullish().catch(null),
      metExpectation: YesOrNo,
      reasoning: z.string().catch(""),
    }),
  ),
});

type Result = z.infer<typeof Ruling>["results"][number];

const COMMON_WORDS = new Set(["agent", "user", "customer", "should", "that", "with", "does"]);

/** The first letters of each telling word, so that "refunds" and "refunded" are alike. */
function stemsOf(text: string): string[] {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]{4,}/gu) ?? [];
  return words.filter((word) => !COMMON_WORDS.has(word)).map((word) => word.slice(0, 4));
}

/** Whether a verdict that does not quote an assertion is plainly about something else. */
function isAboutOther({ expectedOutcome }: Result, assertion: string): boolean {
  const [ours, theirs] = [stemsOf(assertion), stemsOf(expectedOutcome ?? "")];
  return ours.length > 0 && theirs.length > 0 && !theirs.some((stem) => ours.includes(stem));
}

/** One result for each assertion: the one that quotes it or else, as a judge may reword, the next that quotes none. */
function paired(results: Result[], assertions: string[]): Result[] | undefined {
  const rest = [...results];
  const quoted = assertions.map((assertion) => {
    const at = rest.findIndex(({ expectedOutcome }) => expectedOutcome?.trim() === assertion.trim());
    return at < 0 ? undefined : rest.splice(at, 1)[0];
  });
  const open = assertions.filter((_, at) => !quoted[at]);
  const repeats = rest.some((result) =>
    quoted.some((other) => other && other.expectedOutcome === result.expectedOutcome),
  );
  if (repeats || (open.length > 0 && rest.length !== open.length)) return undefined;
  // Only a judge that quotes some assertions can be seen to have put one of its own in the place of another.
  if (open.length < assertions.length && open.some((text, at) => rest[at] && isAboutOther(rest[at], text)))
    return undefined;
  return quoted.flatMap((result) => result ?? rest.splice(0, 1));
}

/** The judge's verdicts. Undefined unless each assertion has exactly one. A verdict on anything else is left out. */
export function readVerdicts(text: string | null, assertions: string[]): Verdict[] | undefined {
  const results = Ruling.safeParse(objectIn(text, "results")).data?.results;
  return (results && paired(results, assertions))?.map((item, index) => ({
    nl_assertion: item.expectedOutcome ?? assertions[index] ?? "",
    met: item.metExpectation,
    justification: item.reasoning,
  }));
}

/** Why a trial is unscored, from the last of a judge's unusable answers. */
export function noVerdictMessage(last: string | null, subject: string, asks: number): string {
  const why = objectIn(last) === undefined ? " Its last answer held no readable JSON." : "";
  return `The judge did not give a verdict on ${subject} in ${asks} tries.${why}`;
}
