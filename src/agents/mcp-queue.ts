import { isDeepStrictEqual } from "node:util";
import { type Message, type ToolCall, type ToolResult, toolCallsOf, tryParseArguments } from "../core/messages.ts";
import type { Reply } from "../core/participant.ts";
import type { Simulation } from "../core/simulation.ts";

export type ToolOutcome = Pick<ToolResult, "content" | "error">;

interface QueuedCall {
  name: string;
  arguments: string;
  settle(outcome: ToolOutcome): void;
}

const OUT_OF_TURN: ToolOutcome = { content: "Error: Tools can be called only during the agent's turn.", error: true };
export const STOPPED: ToolOutcome = {
  content: "Error: The conversation has stopped. Make no more calls.",
  error: true,
};

const isOverMcp = (message?: Message): boolean => message?.role === "assistant" && message.raw_data?.via === "mcp";

/** How many messages there were when the agent's turn began, before the calls that it has made over MCP. */
export function turnStart(messages: readonly Message[]): number {
  let start = messages.length;
  while (isOverMcp(messages[start - 2]) && messages[start - 1]?.role === "tool") start -= 2;
  return start;
}

/**
 * Takes the calls that an agent makes over MCP while it works on a turn. Each is handed on as a reply of its own, so
 * it is stored, counted and graded like any other, and its caller hears the result only once that step is stored.
 */
export class McpCallQueue {
  readonly #simulation: Simulation;
  readonly #waiting: QueuedCall[] = [];
  /** The call that is being made, and where its step begins. */
  #taken: { queued: QueuedCall; at: number } | undefined;
  /** Calls of earlier attempts at this turn, which the present one may make again. */
  #repeatable: { call: ToolCall; result: ToolResult }[] = [];
  #refusal: ToolOutcome | undefined;
  #arrival = Promise.withResolvers<void>();

  constructor(simulation: Simulation) {
    this.#simulation = simulation;
    this.#refusal = simulation.speaker === "assistant" ? undefined : OUT_OF_TURN;
  }

  call(name: string, args: string): Promise<ToolOutcome> {
    if (this.#refusal) return Promise.resolve(this.#refusal);
    const { promise, resolve } = Promise.withResolvers<ToolOutcome>();
    this.#waiting.push({ name, arguments: args, settle: resolve });
    this.#arrival.resolve();
    return promise;
  }

  /** Begins an attempt at the turn. A write is never made twice, and nor is a read that no write has outdated. */
  open(): void {
    const { messages, environment } = this.#simulation;
    const made = messages.slice(turnStart(messages)).flatMap((message, at, all) => {
      const [[call], result] = [toolCallsOf(message), all[at + 1]];
      return call && result?.role === "tool" ? [{ call, result }] : [];
    });
    const lastWrite = made.findLastIndex(({ call }) => environment.mutates(call));
    this.#repeatable = made.filter(({ call }, at) => at > lastWrite || environment.mutates(call));
    this.#refusal = undefined;
  }

  /** The next call as a reply or, once no call is waiting, the agent's `answer`, which ends the turn. */
  async next(answer: Promise<Reply>): Promise<{ reply: Reply; isAnswer: boolean }> {
    this.#deliver();
    for (;;) {
      const queued = this.#waiting.shift();
      if (queued && !this.#repeat(queued)) return { reply: this.#take(queued), isAnswer: false };
      if (queued) continue;
      this.#arrival = Promise.withResolvers();
      const reply = await Promise.race([this.#arrival.promise, answer]);
      if (!reply || this.#waiting.length > 0) continue;
      this.#refusal = OUT_OF_TURN;
      return { reply, isAnswer: true };
    }
  }

  /** Takes no more calls. A result is given only if the conversation ended with it, since it may not be stored. */
  close(): void {
    this.#refusal = STOPPED;
    if (this.#simulation.ending) this.#deliver();
    this.#taken?.queued.settle(STOPPED);
    for (const queued of this.#waiting.splice(0)) queued.settle(STOPPED);
  }

  #repeat({ name, arguments: text, settle }: QueuedCall): boolean {
    const args = tryParseArguments(text);
    const at = this.#repeatable.findIndex(
      ({ call }) => call.name === name && isDeepStrictEqual(tryParseArguments(call.arguments), args),
    );
    const [earlier] = at < 0 ? [] : this.#repeatable.splice(at, 1);
    if (earlier) settle(earlier.result);
    return earlier !== undefined;
  }

  #take(queued: QueuedCall): Reply {
    const { messages, environment } = this.#simulation;
    const { name, arguments: args } = queued;
    if (environment.mutates({ name, requestor: "assistant" }))
      this.#repeatable = this.#repeatable.filter(({ call }) => environment.mutates(call));
    this.#taken = { queued, at: messages.length };
    // The agent reports what the whole turn cost with its answer.
    return { content: null, tool_calls: [{ id: "", name, arguments: args }], cost: 0, raw_data: { via: "mcp" } };
  }

  #deliver(): void {
    if (!this.#taken) return;
    const result = this.#simulation.messages[this.#taken.at + 1];
    // The call with which an agent that works alone finishes has no result.
    this.#taken.queued.settle(
      result?.role === "tool" ? result : { content: "The conversation is over.", error: false },
    );
    this.#taken = undefined;
  }
}
