import { type AgentEvent, CallDropped } from "./agent.ts";
import { PADDING, TELEPHONE_RATE } from "./audio/pcm.ts";
import type { Chunk } from "./tick.ts";

const BYTES_PER_MS = TELEPHONE_RATE / 1000;
/** Some 15 minutes of speech. Calls share an isolate's memory, and only a runaway server gets so far ahead. */
const MAX_BUFFERED_BYTES = 8 * 1024 * 1024;
/** The memory that an item or audio piece takes beside its contents, so that a flood of empty ones is bounded too. */
const OVERHEAD = 128;

interface Item {
  id: string;
  text: string;
  released: number;
  received: number;
  played: number;
  cutOff: boolean;
}

export interface Played {
  chunk: Chunk;
  mulaw: Uint8Array;
  /** The item that a barge-in cut off in this tick. */
  truncated: { item: string; playedMs: number } | undefined;
}

/** Plays the agent's audio a tick at a time, however fast it arrives, and releases its words in step with it. */
export class Playback {
  readonly #tickBytes: number;
  readonly #items = new Map<string, Item>();
  #queue: { item: Item; mulaw: Uint8Array }[] = [];
  #sentMs = 0;
  /** The bytes of the queue, and of the items, which are kept for the whole call. */
  #queuedBytes = 0;
  #itemBytes = 0;

  constructor(tickBytes: number) {
    this.#tickBytes = tickBytes;
  }

  /** Throws `CallDropped` once the agent has sent more than can be held. */
  tick(events: readonly AgentEvent[]): Played {
    let cut: Item | undefined;
    for (const event of events) {
      if (event.type === "transcript") this.#transcribe(this.#item(event.item), event.text);
      if (event.type === "audio") this.#receive(this.#item(event.item), event.mulaw);
      if (event.type === "barge_in") cut = this.#cutOff(event.atMs) ?? cut;
      if (this.#queuedBytes + this.#itemBytes > MAX_BUFFERED_BYTES)
        throw new CallDropped("The agent has sent over 8 MiB of speech and text that could not be played yet.");
    }
    const mulaw = new Uint8Array(this.#tickBytes).fill(PADDING);
    const sounding = new Set<string>();
    let filled = 0;
    for (const { item, mulaw: piece } of this.#take(this.#tickBytes)) {
      mulaw.set(piece, filled);
      filled += piece.length;
      item.played += piece.length;
      sounding.add(item.id);
    }
    this.#sentMs += this.#tickBytes / BYTES_PER_MS;

    const vad_events = events.flatMap((event) =>
      event.type === "barge_in" ? event.signal : event.type === "speech_stopped" ? event.type : [],
    );
    const chunk: Chunk = {
      role: "assistant",
      content: this.#release(),
      contains_speech: filled > 0,
      ...(filled > 0 && { utterance_ids: [...sounding] }),
      ...(vad_events.length > 0 && { raw_data: { vad_events, was_truncated: Boolean(cut) } }),
    };
    return { chunk, mulaw, truncated: cut && { item: cut.id, playedMs: Math.floor(cut.played / BYTES_PER_MS) } };
  }

  #item(id: string): Item {
    if (!this.#items.has(id)) this.#itemBytes += OVERHEAD + 2 * id.length;
    const item = this.#items.get(id) ?? { id, text: "", released: 0, received: 0, played: 0, cutOff: false };
    this.#items.set(id, item);
    return item;
  }

  #transcribe(item: Item, text: string): void {
    item.text += text;
    this.#itemBytes += 2 * text.length;
  }

  #receive(item: Item, mulaw: Uint8Array): void {
    if (mulaw.length === 0) return;
    // Counted even when it is dropped, so that the words that come with it are never released.
    item.received += mulaw.length;
    if (item.cutOff) return;
    this.#queue.push({ item, mulaw });
    this.#queuedBytes += OVERHEAD + mulaw.length;
  }

  #take(bytes: number): { item: Item; mulaw: Uint8Array }[] {
    const taken: { item: Item; mulaw: Uint8Array }[] = [];
    for (let room = bytes, next = this.#queue[0]; next && room > 0; next = this.#queue[0]) {
      taken.push({ item: next.item, mulaw: next.mulaw.subarray(0, room) });
      if (next.mulaw.length > room) this.#queue[0] = { item: next.item, mulaw: next.mulaw.subarray(room) };
      else this.#queue.shift();
      this.#queuedBytes -= next.mulaw.length > room ? room : OVERHEAD + next.mulaw.length;
      room -= next.mulaw.length;
    }
    return taken;
  }

  #cutOff(atMs: number | undefined): Item | undefined {
    const playing = this.#queue[0]?.item;
    for (const { item } of this.#queue) item.cutOff = true;
    const offset = atMs === undefined ? this.#tickBytes : Math.round((atMs - this.#sentMs) * BYTES_PER_MS);
    this.#queue = this.#take(Math.min(offset, this.#tickBytes));
    this.#queuedBytes = this.#queue.reduce((sum, { mulaw }) => sum + OVERHEAD + mulaw.length, 0);
    return playing;
  }

  #release(): string {
    const words: string[] = [];
    for (const item of this.#items.values()) {
      if (item.played === 0 || item.released === item.text.length) continue;
      const due = Math.ceil((item.text.length * item.played) / item.received);
      // Never between the halves of a surrogate pair.
      const end = due + Number(/[\udc00-\udfff]/.test(item.text.charAt(due)));
      if (end > item.released) words.push(item.text.slice(item.released, end));
      item.released = Math.max(item.released, end);
      if (item.cutOff) item.released = Number.POSITIVE_INFINITY;
    }
    return words.join(" ");
  }
}
