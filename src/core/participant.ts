import { type ParseError, parse } from "jsonc-parser";
import type { Generation, Message, Side, ToolCall } from "./messages.ts";
import type { ToolSpec } from "./tool-spec.ts";

/** A message from a participant's own point of view: its own turns are `assistant`, the other side's `user`. */
export type PromptMessage =
  /** With `system`, a note from the harness: a system message where the protocol allows one in mid-conversation. */
  | { role: "user"; content: string; system?: true }
  | { role: "assistant"; content: string | null; tool_calls: ToolCall[] | null; raw_data?: Generation["raw_data"] }
  | { role: "tool"; id: string; content: string; error: boolean };

/** A participant's whole input, in a provider-neutral format. */
export interface Prompt {
  system: string;
  history: PromptMessage[];
  tools: ToolSpec[];
  /** Null when there are no tools. */
  toolChoice: "auto" | "required" | null;
}

export interface Reply extends Generation {
  content: string | null;
  tool_calls: Omit<ToolCall, "requestor">[];
}

/** Supplies the next message: a model, a built-in, or a remote agent. */
export type Participant = (prompt: Prompt) => Promise<Reply>;

/** The outermost substrings that start like a JSON object. The last may be unterminated. */
function objectTexts(text: string): string[] {
  const found: string[] = [];
  const [opening, token] = [/\{\s*["}]/g, /"(?:[^"\\]|\\.)*"?|[{}]/gs];
  for (let start = opening.exec(text); start; start = opening.exec(text)) {
    let depth = 0;
    token.lastIndex = start.index;
    do {
      const [next] = token.exec(text) ?? [];
      if (next === undefined) return [...found, text.slice(start.index)];
      depth += Number(next === "{") - Number(next === "}");
    } while (depth > 0);
    found.push(text.slice(start.index, token.lastIndex));
    opening.lastIndex = token.lastIndex;
  }
  return found;
}

/**
 * The last JSON object in a model's answer, or the last that has `key`: drafts and quotations come before the answer.
 * Undefined if that one cannot be read, since an earlier one must not stand in for it.
 */
export function objectIn(text: string | null, key?: string): unknown {
  const last = objectTexts(text ?? "").findLast((object) => key === undefined || object.includes(`"${key}"`));
  const errors: ParseError[] = [];
  const value = last && parse(last, errors, { allowTrailingComma: true });
  return errors.length === 0 ? value : undefined;
}

/** The part of a conversation that one side sees: its own turns and results, and the other side's words. */
export function historyFor(side: Side, messages: readonly Message[]): PromptMessage[] {
  return messages.flatMap((message): PromptMessage[] => {
    if (message.role === "tool") {
      const { id, content, error } = message;
      return message.requestor === side ? [{ role: "tool", id, content, error }] : [];
    }
    const { content, tool_calls, raw_data } = message;
    if (message.role === side) return [{ role: "assistant", content, tool_calls, raw_data }];
    return tool_calls ? [] : [{ role: "user", content: content ?? "" }];
  });
}
