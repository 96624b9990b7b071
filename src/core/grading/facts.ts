import { z } from "zod";
import { hasText } from "../conversation.ts";
import { isEnglish } from "../language/pack.ts";
import { objectIn, type Prompt } from "../participant.ts";
import { judgedFacts } from "../tasks.ts";
import { endedWell, type Outcome } from "./grade.ts";
import { YesOrNo } from "./judge.ts";
import type { CommunicateCheck } from "./reward.ts";

/** How the justification of a check begins if a model made it. */
export const BY_JUDGE = "[llm_judge] ";

/** The facts to put to the semantic judge, one call each. None if the reward does not turn on them. */
export function factsToJudge({ task, reason }: Pick<Outcome, "task" | "reason">): string[] {
  return endedWell(reason) ? judgedFacts(task) : [];
}

/** The judge reads no tool traffic, and of a call only what the agent said. */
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

const Ruling = z.strictObject({
  reasoning: z.string().regex(/\S/),
  met: YesOrNo,
});

/** Undefined for any other answer than a ruling, which must never count as the agent's failure. */
export function readFact(text: string | null, info: string): CommunicateCheck | undefined {
  const { data } = Ruling.safeParse(objectIn(text, "met"));
  return data && { info, met: data.met, justification: BY_JUDGE + data.reasoning };
}

/** A judge's earlier rulings on these facts. Undefined unless it has ruled on each. */
export function storedFacts(facts: string[], stored: CommunicateCheck[]): CommunicateCheck[] | undefined {
  const ruled = stored.filter(({ justification }) => justification.startsWith(BY_JUDGE));
  const found = facts.flatMap((fact) => ruled.find(({ info }) => info === fact) ?? []);
  return found.length === facts.length ? found : undefined;
}
