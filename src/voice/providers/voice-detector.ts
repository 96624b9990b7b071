import { rms, TELEPHONE_RATE } from "../audio/pcm.ts";

const MIN_SPEECH_RMS = 250;
/** Speech stands this far above the background noise, which is the level of the quietest tenth of recent packets. */
const ABOVE_NOISE = 2.5;
const REMEMBERED_PACKETS = 500;
const SETTLING_MS = 400;
const ONSET_MS = 100;
const ENDPOINT_MS = 500;
const LEAD_IN_MS = 400;
const MAX_UTTERANCE_MS = 60_000;

export type Detection = { type: "started" } | { type: "stopped"; samples: Int16Array };

const lengthMs = (packets: readonly Int16Array[]): number =>
  (packets.reduce((sum, packet) => sum + packet.length, 0) * 1000) / TELEPHONE_RATE;

/** A voice activity detector that works by loudness. */
export class VoiceDetector {
  readonly #levels: number[] = [];
  #packets: Int16Array[] = [];
  #speaking = false;
  /** For how long the level has disagreed with `#speaking`. */
  #contraryMs = 0;
  #heardMs = 0;
  #startedMs = 0;

  push(packet: Int16Array): Detection | undefined {
    const [level, ms] = [rms(packet), lengthMs([packet])];
    this.#heardMs += ms;
    this.#packets.push(packet);
    // A call opens with digital silence, which says nothing about its noise.
    if (this.#heardMs <= SETTLING_MS) return undefined;
    if (this.#levels.push(level) > REMEMBERED_PACKETS) this.#levels.shift();
    const farBelow = this.#levels.filter((other) => other * ABOVE_NOISE < level).length;
    const isLoud = level > MIN_SPEECH_RMS && farBelow > this.#levels.length / 10;
    this.#contraryMs = isLoud === this.#speaking ? 0 : this.#contraryMs + ms;
    return this.#speaking ? this.#findEnd() : this.#findStart();
  }

  #findStart(): Detection | undefined {
    while (lengthMs(this.#packets) > LEAD_IN_MS) this.#packets.shift();
    if (this.#contraryMs < ONSET_MS) return undefined;
    [this.#speaking, this.#contraryMs, this.#startedMs] = [true, 0, this.#heardMs];
    return { type: "started" };
  }

  #findEnd(): Detection | undefined {
    if (this.#contraryMs < ENDPOINT_MS && this.#heardMs - this.#startedMs < MAX_UTTERANCE_MS) return undefined;
    [this.#speaking, this.#contraryMs] = [false, 0];
    return { type: "stopped", samples: Int16Array.from(this.#packets.splice(0).flatMap((packet) => [...packet])) };
  }
}
