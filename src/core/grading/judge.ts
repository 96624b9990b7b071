import { z } from "zod";
import { hasText } from "../conversation.ts";
import { isEnglish } from "../language/pack.ts";
import type { Message } from "../messages.ts";
import { objectIn, type Prompt } from "../participant.ts";
import { judgedFacts } from "../tasks.ts";
import { str } from "../values/python.ts";
import type { Say } from "../wording.ts";
import { endedWell, type Outcome } from "./grade.ts";
import type { CommunicateCheck, Verdict } from "./reward.ts";

export function judgePrompt(say: Say, assertions: string[], messages: readonly Message[]): Prompt {
  const transcript = messages.map((message) => `${message.role}: ${str(message.content)}`).join("\n");
  const system = say`Read a conversation between a support agent and a customer, then decide for each listed outcome whether the agent achieved it. Answer with JSON alone: an object whose "results" list has, for each outcome in order, "expectedOutcome" (its text), "reasoning" (a sentence) and "metExpectation" (true or false).`;
  const content = say`# Conversation\n${transcript}\n\n# Outcomes\n${assertions}`;
  return { system, history: [{ role: "user", content }], tools: [], toolChoice: null };
}

/** A boolean in any of the forms that a judge may write. */
const YesOrNo = z.union([z.boolean(), z.stringbool(), z.literal([0, 1]).transform(Boolean)]);

const AssertionsAnswer = z.object({
  results: z.array(
    z.object({
      expectedOutcome: z.string().nullish().catch(null),
      metExpectation: YesOrNo,
      reasoning: z.string().catch(""),
    }),
  ),
});

type Result = z.infer<typeof AssertionsAnswer>["results"][number];

const COMMON_WORDS = new Set(["agent", "user", "customer", "should", "that", "with", "does"]);

/** Crude stems of the significant words, so that "refunds" and "refunded" match. */
function stemsOf(text: string): string[] {
  const words = text.toLowerCase().match(/[\p{L}\p{N}]{4,}/gu) ?? [];
  return words.filter((word) => !COMMON_WORDS.has(word)).map((word) => word.slice(0, 4));
}

/** Whether a verdict that does not quote an assertion is plainly about something else. */
function isAboutOther({ expectedOutcome }: Result, assertion: string): boolean {
  const [ours, theirs] = [stemsOf(assertion), stemsOf(expectedOutcome ?? "")];
  return ours.length > 0 && theirs.length > 0 && !theirs.some((stem) => ours.includes(stem));
}

/**
 * Pairs each assertion with the result that quotes it or, since a judge may reword it, with the next result that quotes
 * none.
 */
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
  // A substituted assertion can be detected only if the judge quotes at least one of the others.
  if (open.length < assertions.length && open.some((text, at) => rest[at] && isAboutOther(rest[at], text)))
    return undefined;
  return quoted.flatMap((result) => result ?? rest.splice(0, 1));
}

/** The judge's verdicts. Undefined unless each assertion has exactly one. A verdict on anything else is left out. */
export function readVerdicts(text: string | null, assertions: string[]): Verdict[] | undefined {
  const results = AssertionsAnswer.safeParse(objectIn(text, "results")).data?.results;
  return (results && paired(results, assertions))?.map((item, index) => ({
    nl_assertion: item.expectedOutcome ?? assertions[index] ?? "",
    met: item.metExpectation,
    justification: item.reasoning,
  }));
}

/** The message for a trial that is unscored because the judge gave no usable answer. */
export function noVerdictMessage(last: string | null, subject: string, asks: number): string {
  const why = objectIn(last) === undefined ? " Its last answer held no readable JSON." : "";
  return `The judge did not give a verdict on ${subject} in ${asks} tries.${why}`;
}

/** The prefix of a justification that a model wrote. */
export const BY_JUDGE = "[llm_judge] ";

/** The facts for the semantic judge, one model request each. Empty if the reward does not depend on them. */
export function factsToJudge({ task, reason }: Pick<Outcome, "task" | "reason">): string[] {
  return endedWell(reason) ? judgedFacts(task) : [];
}

/** The judge sees no tool calls or results, and of a voice call only what the agent said. */
export function factPrompt(
  { environment, messages }: Pick<Outcome, "environment" | "messages">,
  fact: string,
  { language, audio_native }: { language?: string | null; audio_native?: boolean | null },
): Prompt {
  const { wording } = environment.world;
  const heard = messages.filter(
    (message) => message.role !== "tool" && hasText(message) && !(audio_native && message.role === "user"),
  );
  const transcript = heard.map(({ role, content }) => `${role}: ${content}`).join("\n");
  const addendum = language && !isEnglish(language) ? wording.named("judge_language", { language }) : "";
  const content = wording.named("judge_question", { info_str: fact, transcript });
  const system = wording.named("judge_system") + addendum;
  return { system, history: [{ role: "user", content }], tools: [], toolChoice: null };
}

const FactAnswer = z.strictObject({
  reasoning: z.string().regex(/\S/),
  met: YesOrNo,
});

/** Undefined for an answer that is not a valid verdict, which must never count as the agent's failure. */
export function readFact(text: string | null, info: string): CommunicateCheck | undefined {
  const { data } = FactAnswer.safeParse(objectIn(text, "met"));
  return data && { info, met: data.met, justification: BY_JUDGE + data.reasoning };
}

/** A judge's stored verdicts on these facts. Undefined unless every fact has one. */
export function storedFacts(facts: string[], stored: CommunicateCheck[]): CommunicateCheck[] | undefined {
  const ruled = stored.filter(({ justification }) => justification.startsWith(BY_JUDGE));
  const found = facts.flatMap((fact) => ruled.find(({ info }) => info === fact) ?? []);
  return found.length === facts.length ? found : undefined;
}
