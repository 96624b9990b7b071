import { openingFor, REQUEST_OPENING, readRequest } from "../../core/builtin.ts";
import { STOP } from "../../core/conversation.ts";
import type { Participant, PromptMessage, Reply } from "../../core/participant.ts";
import { seededRandom } from "../../core/random.ts";
import type { Task } from "../../core/tasks.ts";
import { STILL_SPEAKING } from "../prompts.ts";

const OPENING_CHARACTERS = 160;
/** How many times in a row the caller prompts an agent that says nothing new, before it hangs up. */
const MAX_PROMPTS = 4;
/** The probability that the listening caller decides to interrupt or to backchannel. */
const YES_PROBABILITY = 0.08;

const says = (content: string): Reply => ({ content, tool_calls: [] });

/** The agent's words since the caller's last tool result. A backchannel can split them mid-word, so no space is added. */
function heardIn(history: readonly PromptMessage[]): string {
  const since = history.slice(history.findLastIndex(({ role }) => role === "tool") + 1);
  return since
    .map(({ role, content }) => (role === "user" ? content : ""))
    .join("")
    .trim();
}

/**
 * `builtin/scripted` for voice calls. It hangs up once it has heard `closing` or, without one, any finished sentence
 * that asks nothing of it. It occasionally backchannels or interrupts, if its scene allows. The `greeting` is not a
 * reply, so it is ignored.
 */
export function scriptedCaller(
  task: Task,
  seed: number,
  closing?: string,
  greeting?: string,
): Record<"speaker" | "listener", Participant> {
  const random = seededRandom("listener", task.id, seed);
  let [opened, cutIn, prompts, heardBefore] = [false, false, 0, ""];

  function speak(history: PromptMessage[]): Reply {
    if (!opened) {
      opened = true;
      return says(openingFor(task).slice(0, OPENING_CHARACTERS).toWellFormed());
    }
    if (history.at(-1)?.role === "tool") return says("Done, I did that.");
    const heard = heardIn(history);
    if (heard.endsWith(STILL_SPEAKING.trim())) {
      cutIn = true;
      return says("Sorry, could you say that once more?");
    }
    const request = readRequest(heard.slice(heard.lastIndexOf(REQUEST_OPENING)));
    if (request) return { content: null, tool_calls: [{ id: "", ...request }] };
    prompts = heard && heard !== heardBefore ? 0 : prompts + 1;
    heardBefore = heard;
    const isOver = closing ? heard.endsWith(closing) : /[.!?]$/.test(heard);
    if (!isOver && prompts < MAX_PROMPTS) return says("Hello? Please go on.");
    return says(`Thank you. ${STOP}`);
  }

  return {
    async speaker({ history }) {
      const reply = speak(history.filter((message) => !("system" in message) && message.content !== greeting));
      if (reply.tool_calls.length > 0) prompts = 0;
      return reply;
    },
    listener: async () => says(opened && !cutIn && random.bool(YES_PROBABILITY) ? "YES" : "NO"),
  };
}
