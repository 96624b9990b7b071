import type { Files } from "../core/domain.ts";
import { historyFor, type Prompt, type PromptMessage } from "../core/participant.ts";
import { GUIDELINES_FOLDER, userGuidelines } from "../core/prompts.ts";
import type { Rules } from "../core/rules.ts";
import { fixed } from "../core/values/python.ts";
import type { Say } from "../core/wording.ts";
import type { Entry } from "./history.ts";

export const STILL_SPEAKING = " [CURRENTLY SPEAKING, INCOMPLETE]";
const ENTRIES_CONSIDERED = 100;

const ON_THE_PHONE = `
- You are on the telephone. Write only words that you would say aloud, and spell out a name or an id if you are asked to.`;

export function callerGuidelines(files: Files, withTools: boolean): string {
  const official = files[`${GUIDELINES_FOLDER}simulation_guidelines_voice${withTools ? "_tools" : ""}.md`];
  return official ?? userGuidelines({}, withTools) + ON_THE_PHONE;
}

export function voiceAgentPrompt(
  say: Say,
  policy: string,
  style: { xml: boolean; cascaded: boolean; rules: Rules },
  instruction?: string,
): string {
  const spoken =
    say`You work in customer service, on the telephone. Keep to the policy, speak naturally, and have names, emails and ids spelled out.`.trim();
  const transcribed =
    say`You work in customer service, on the telephone, and read a transcript of the caller that may hold mistakes. Keep to the policy, write as you would speak, and have names, emails and ids spelled out.`.trimStart();
  const cascade =
    style.rules.calls.cascadeInstruction === "added" ? `${spoken}\n\n${transcribed}` : transcribed.trimEnd();
  const role = instruction ?? (style.cascaded ? cascade : spoken);
  return (style.xml ? say`<role>\n${role}\n</role>\n<policy>\n${policy}\n</policy>` : say`${role}\n\n${policy}`).trim();
}

/** The voice call so far, as the history of the caller's model. */
export function callerHistory(
  say: Say,
  entries: readonly Entry[],
  tickSeconds: number,
  reminder?: string,
): PromptMessage[] {
  const note = (content: string): PromptMessage => ({ role: "user", content, system: true });
  const history = entries.flatMap((entry) => {
    if (entry.role === "silence") return note(silenceNote(say, entry.ticks * tickSeconds));
    return entry.role === "tool" || entry.tool_calls || entry.content?.trim() ? historyFor("user", [entry]) : [];
  });
  return [...history, note(reminder ?? say`Remember that you are the customer. Do not speak as the agent.`)];
}

function silenceNote(say: Say, seconds: number): string {
  return say`[Nobody spoke for ${fixed(seconds, 1)} seconds]`;
}

/**
 * The prompt that asks whether to interrupt or to backchannel. Only the answer YES counts. `worded` replaces the
 * default wording.
 */
export function listenerPrompt(
  say: Say,
  question: "interrupt" | "backchannel",
  entries: readonly Entry[],
  worded?: (conversation: string) => string,
): Prompt {
  const lines = entries
    .slice(-ENTRIES_CONSIDERED)
    .flatMap((entry) =>
      entry.role !== "silence" && entry.content ? `${entry.role.toUpperCase()}: ${entry.content}` : [],
    )
    .join("\n");
  const usual = () =>
    question === "interrupt"
      ? say`${lines}\n\nThe agent is still speaking. Has the user heard enough to cut in and answer? Never within the agent's first five words. Answer YES or NO.`
      : say`${lines}\n\nThe agent is still speaking. Would the user now say "uh-huh"? Only after two finished sentences with no question in them, and seldom. Answer YES or NO.`;
  return { system: "", history: [{ role: "user", content: worded?.(lines) ?? usual() }], tools: [], toolChoice: null };
}
