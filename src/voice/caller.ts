import { STOP_TOKENS } from "../core/conversation.ts";
import type { Generation, ToolCall, ToolResult } from "../core/messages.ts";
import type { Participant, Prompt } from "../core/participant.ts";
import type { Say } from "../core/wording.ts";
import type { SpellingDetector } from "../elicitation/spelling.ts";
import type { CallerChannel } from "./audio/channel.ts";
import { type Entry, linearise, type TickView } from "./history.ts";
import { callerHistory, listenerPrompt, STILL_SPEAKING } from "./prompts.ts";
import type { Action, Chunk, Timing } from "./tick.ts";
import { afterDoing, afterHearing, nextMove, OPEN_FLOOR, type Saying } from "./turn-taking.ts";
import { type Piece, utter, type Voice } from "./utterance.ts";

export interface CallerOptions {
  say: Say;
  /** The caller's system prompt and tools. */
  brief: Omit<Prompt, "history">;
  reminder?: string;
  /** The model that decides what to say. If it returns neither text nor a tool call, the caller keeps listening. */
  speaker: Participant;
  /** The model that decides whether to interrupt or to backchannel. It records its own cost. */
  listener: Participant;
  interrupts: boolean;
  /** The phrases that the caller may say while listening. Empty if it never backchannels. */
  backchannels: readonly string[];
  /** Replaces the default prompt that asks whether to backchannel. */
  backchannelQuestion?: ((conversation: string) => string) | undefined;
  /** Whether the caller reads text that has no audio, such as the greeting. */
  readsSilentText?: boolean;
  voice: Voice;
  /** Absent where spelling is not measured. */
  spelling?: SpellingDetector | undefined;
  channel: CallerChannel;
  timing: Timing;
}

export interface CallerTick {
  chunk: Chunk;
  calls: ToolCall[];
  /** What the agent hears. */
  mulaw: Uint8Array;
}

/** What the caller does in a tick, before channel effects are applied. */
interface CallerOutput {
  action?: Action;
  piece?: Piece;
  calls?: ToolCall[];
  generation?: Generation;
}

/** The simulated customer on a call. It never hears audio: it reads the agent's words as they are played. */
export class Caller {
  readonly #options: CallerOptions;
  readonly #views: TickView[] = [{}];
  #floor = OPEN_FLOOR;
  #queue: Piece[] = [];
  #saying: Saying = null;

  constructor(options: CallerOptions) {
    this.#options = options;
  }

  /** `heard` and `results` are from the tick before. */
  async step(heard: Chunk, results: ToolResult[]): Promise<CallerTick> {
    this.#floor = afterHearing(this.#floor, heard.contains_speech);
    this.#views.at(-1)?.tools?.push(...results);
    const output = results.length > 0 ? await this.#respond(heard, "report") : await this.#takeTurn(heard);
    const { action, piece, calls = [], generation } = output;
    if (this.#queue.length === 0) this.#saying = null;
    this.#floor = afterDoing(this.#floor, piece ? "speech" : calls.length > 0 ? "call" : "nothing");

    const { mulaw, burst, insert, droppedMs } = this.#options.channel.tick(piece?.samples ?? null);
    const chunk: Chunk = {
      ...(piece?.chunk ?? { role: "user", content: "", contains_speech: false }),
      ...generation,
      ...(action && { turn_taking_action: { action } }),
      ...((burst || insert) && { source_effects: { burst_noise_file: burst, speech_insert: insert } }),
      ...(droppedMs > 0 && { channel_effects: { frame_drops_enabled: true, frame_drop_ms: droppedMs } }),
    };
    const turn = { role: "user", content: null, tool_calls: calls, raw_data: generation?.raw_data } as const;
    this.#views.push({ own: chunk, other: heard, ...(calls.length > 0 && { tools: [turn] }) });
    return { chunk, calls, mulaw };
  }

  async #takeTurn(heard: Chunk): Promise<CallerOutput> {
    const move = nextMove(this.#floor, this.#saying, this.#options.timing);
    const action = move === "consider" ? await this.#consider(heard) : move;
    if (action === "generate_message") {
      this.#floor = { ...this.#floor, agentRun: 0 };
      return { action, ...(await this.#respond(heard, "turn")) };
    }
    const { voice, backchannels } = this.#options;
    if (action === "backchannel") await this.#enqueue(voice.random.pick(backchannels), "backchannel");
    if (action === "stop_talking") this.#queue = [];
    return { action, piece: this.#queue.shift() };
  }

  async #consider(heard: Chunk): Promise<Action> {
    const { say, listener, interrupts, backchannels, backchannelQuestion } = this.#options;
    if (!interrupts && backchannels.length === 0) return "wait";
    const entries = this.#entries(heard);
    // As in the reference, a failed model request counts as "no".
    const agrees = (question: "interrupt" | "backchannel", worded?: typeof backchannelQuestion) =>
      listener(listenerPrompt(say, question, entries, worded)).then(
        (reply) => reply.content?.trim().toUpperCase() === "YES",
        () => false,
      );
    const [interrupt, backchannel] = await Promise.all([
      interrupts && agrees("interrupt"),
      backchannels.length > 0 && agrees("backchannel", backchannelQuestion),
    ]);
    return interrupt ? "generate_message" : backchannel ? "backchannel" : "wait";
  }

  async #respond(heard: Chunk, saying: "turn" | "report"): Promise<CallerOutput> {
    const { say, brief, speaker, timing, reminder } = this.#options;
    const history = callerHistory(say, this.#entries(heard, timing.notedSilence), timing.tickSeconds, reminder);
    const { content, tool_calls, ...generation } = await speaker({ ...brief, history });
    const tick = this.#floor.ticks;
    const calls = tool_calls.map(
      (call, index): ToolCall => ({ ...call, id: call.id || `call_${tick}_${index}`, requestor: "user" }),
    );
    if (calls.length > 0) return { calls, generation };
    const text = content ?? "";
    if (!text.trim()) return { generation };
    if (STOP_TOKENS.some((token) => text.includes(token))) {
      return {
        generation,
        piece: { chunk: { role: "user", content: text, contains_speech: true }, samples: new Int16Array() },
      };
    }
    for (const spellOut of this.#options.spelling?.(text) ?? []) this.#options.channel.markSpelling(spellOut);
    await this.#enqueue(text, saying);
    return { generation, piece: saying === "turn" ? this.#queue.shift() : undefined };
  }

  async #enqueue(text: string, saying: Saying): Promise<void> {
    this.#queue = await utter(text, `caller-${this.#floor.ticks}`, this.#options.voice);
    this.#saying = saying;
  }

  #entries(heard: Chunk, notedSilence?: number): Entry[] {
    const now = heard.content.trim() ? [{ other: { ...heard, content: heard.content + STILL_SPEAKING } }] : [];
    const { timing, readsSilentText } = this.#options;
    return linearise([...this.#views, ...now], timing.gap, notedSilence, readsSilentText);
  }
}
