import type { ToolResult } from "../../core/messages.ts";
import { sleep } from "../../models/retries.ts";
import type { AgentEvent, VoiceAgent } from "../agent.ts";
import { TELEPHONE_RATE } from "../audio/pcm.ts";

const PACKET_MS = 20;
const BYTES_PER_MS = TELEPHONE_RATE / 1000;
const PACKET_BYTES = PACKET_MS * BYTES_PER_MS;

/** A connection to an agent that streams in real time, independent of ticks. */
export interface Session extends Omit<VoiceAgent, "exchange"> {
  sendToolResults(results: readonly ToolResult[]): void;
  sendAudio(packet: Uint8Array): void;
  /** The events received since the last poll. Throws if the session is lost. */
  poll(): AgentEvent[] | Promise<AgentEvent[]>;
}

export interface Clock {
  now(): number;
  sleep(ms: number, signal: AbortSignal): Promise<void>;
}

export const REAL_TIME: Clock = { now: () => Date.now(), sleep };

/**
 * Adapts a session to ticks, sending one packet every 20 ms. A tick that starts a little late catches up, so delays do
 * not add up over a call. After a longer wait, such as for the caller's model, the schedule is reset.
 */
export function inRealTime(session: Session, signal: AbortSignal, clock: Clock | null = REAL_TIME): VoiceAgent {
  let due = Number.NEGATIVE_INFINITY;
  return {
    async exchange(mulaw, results) {
      if (results.length > 0) session.sendToolResults(results);
      if (clock && clock.now() - due > mulaw.length / BYTES_PER_MS) due = clock.now();
      for (let at = 0; at < mulaw.length; at += PACKET_BYTES) {
        const packet = mulaw.subarray(at, at + PACKET_BYTES);
        session.sendAudio(packet);
        due += packet.length / BYTES_PER_MS;
        if (clock && due > clock.now()) await clock.sleep(due - clock.now(), signal);
      }
      // With no clock, messages still need a moment to arrive.
      if (!clock) await sleep(1, signal);
      signal.throwIfAborted();
      return session.poll();
    },
    truncate: (item, playedMs) => session.truncate?.(item, playedMs),
    close: () => session.close(),
  };
}
