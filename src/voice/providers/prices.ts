import type { AgentEvent } from "../agent.ts";

// List prices in US dollars, as τ²-bench has them, so that costs compare. The first match counts.

interface Modal {
  text: number;
  audio: number;
}

/** Cached tokens are among the input's, and reasoning tokens among the output's text. */
export interface Tokens {
  input: Modal;
  cached: Modal;
  output: Modal;
  reasoning?: number;
}

type Charge = Extract<AgentEvent, { type: "usage" }>;
type Table<Rate> = [RegExp, Rate][];

const PER_MILLION_TOKENS: Table<{ input: Modal; cached?: Modal; output: Modal }> = [
  [
    /^gpt-realtime(-1\.5|-\d{4}-|$)/,
    { input: { text: 4, audio: 32 }, cached: { text: 0.4, audio: 0.4 }, output: { text: 16, audio: 64 } },
  ],
  [
    /^gemini-3\.(1-flash-live|8-live-extended-thinking)/,
    { input: { text: 0.75, audio: 3 }, output: { text: 4.5, audio: 12 } },
  ],
  [/^gemini-(live-)?2\.5-flash-native-audio/, { input: { text: 0.5, audio: 3 }, output: { text: 2, audio: 12 } }],
];
const PER_MINUTE: Table<number> = [
  [/^grok-voice-think-fast-2\.0/, 0.08],
  [/^grok-voice-think-fast-1\.0/, 0.05],
  [/^nova-3/, 0.0048],
];
const PER_MILLION_CHARACTERS: Table<number> = [
  [/^aura-2/, 30],
  [/^aura/, 15],
  [/^eleven_(flash|turbo)/, 50],
  [/^eleven_multilingual/, 100],
  // The reference has no price for the models below. ElevenLabs lists v3 with Multilingual v2.
  [/^eleven_v3/, 100],
  [/^tts-1-hd/, 30],
  [/^tts-1/, 15],
];
/** This model is billed by tokens that its answer does not count, so the figure is LiteLLM's estimate. */
const PER_MINUTE_SPOKEN: Table<number> = [[/^gpt-4o-mini-tts/, 0.015]];

const rateOf = <Rate>(table: Table<Rate>, model: string): Rate | undefined =>
  table.find(([pattern]) => pattern.test(model))?.[1];

export function tokensUsed(model: string, { input, cached, output, reasoning }: Tokens): Charge {
  const rate = rateOf(PER_MILLION_TOKENS, model);
  const costOf = (kind: keyof Modal): number =>
    rate
      ? (input[kind] - cached[kind]) * rate.input[kind] +
        cached[kind] * (rate.cached ?? rate.input)[kind] +
        output[kind] * rate.output[kind]
      : 0;
  const usage = {
    prompt_tokens: input.text + input.audio,
    completion_tokens: output.text + output.audio,
    cached_tokens: cached.text + cached.audio,
    ...(reasoning && { reasoning_tokens: reasoning }),
  };
  return { type: "usage", usage, cost: rate ? (costOf("text") + costOf("audio")) / 1e6 : null };
}

function chargeFor(rate: number | undefined, amount: number): Charge {
  return { type: "usage", usage: null, cost: rate === undefined ? null : rate * amount };
}

export function secondsUsed(model: string, seconds: number, perSecond?: number | null): Charge {
  return typeof perSecond === "number"
    ? chargeFor(perSecond, seconds)
    : chargeFor(rateOf(PER_MINUTE, model), seconds / 60);
}

export function charactersUsed(model: string, characters: number): Charge {
  return chargeFor(rateOf(PER_MILLION_CHARACTERS, model), characters / 1e6);
}

/** The cost of synthesising a text. Null if the model's price is unknown. */
export function speechCost(model: string, text: string, seconds: number, perCharacter?: number | null): number | null {
  if (typeof perCharacter === "number") return perCharacter * text.length;
  return charactersUsed(model, text.length).cost ?? chargeFor(rateOf(PER_MINUTE_SPOKEN, model), seconds / 60).cost;
}
