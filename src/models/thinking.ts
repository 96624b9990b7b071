import type { Reply } from "../core/participant.ts";
import type { ModelRequest } from "./request.ts";

/** The one form of thinking that the reference takes out of a reply, in chat completions and from Ollama. */
const LEADING = /^<(think|thinking)>.*?<\/\1>/s;

/** Text without any `<think>` section, also one that a chat template opened or that was cut short. */
function withoutThinking(text: string): string {
  if (!text.includes("think>")) return text;
  const visible = text.replace(/<think>.*?(<\/think>|$)/gs, "").replace(/^.*<\/think>/s, "");
  return visible === text ? text : visible.trim();
}

/** What the other side is shown of a model's text. Thinking that got through could end a conversation with a stop token. */
export function visibleText(text: string, { endpoint, likeReference, departures }: ModelRequest): string {
  const byReference = ["chat", "ollama"].includes(endpoint.protocol) ? text.replace(LEADING, "") : text;
  const visible = likeReference ? byReference : withoutThinking(byReference);
  if (visible !== byReference) departures.add("thinking_hidden");
  return visible;
}

/** A reply that came from a team's own agent or an episode's caller, as it would be had a model sent it. */
export function withoutReasoning(reply: Reply, likeReference: boolean | null | undefined): Reply {
  if (!reply.content) return reply;
  const byReference = reply.content.replace(LEADING, "");
  return { ...reply, content: (likeReference ? byReference : withoutThinking(byReference)) || null };
}
