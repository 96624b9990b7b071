import { z } from "zod";
import type { Tokens } from "./prices.ts";

const count = z.number().catch(0);
const Modal = z.object({ text_tokens: count, audio_tokens: count });
const Usage = z.object({
  input_tokens: count,
  output_tokens: count,
  input_token_details: Modal.extend({ cached_tokens_details: Modal.nullish() }).nullish(),
  output_token_details: Modal.nullish(),
});
const Fault = z.object({ type: z.string().nullish(), code: z.string().nullish(), message: z.string().nullish() });
const Delta = { item_id: z.string().nullish(), delta: z.string() };

/** The events that matter here. A user's own server may be sending them, so they are checked. */
export const ServerEvent = z.discriminatedUnion("type", [
  z.object({ type: z.literal("response.output_audio.delta"), ...Delta }),
  z.object({ type: z.literal("response.output_audio_transcript.delta"), ...Delta }),
  z.object({ type: z.literal("input_audio_buffer.speech_started"), audio_start_ms: z.number().nullish() }),
  z.object({ type: z.literal("input_audio_buffer.speech_stopped") }),
  z.object({
    type: z.literal("response.function_call_arguments.done"),
    call_id: z.string(),
    name: z.string(),
    arguments: z.string(),
  }),
  z.object({
    type: z.literal("response.done"),
    response: z
      .object({
        status: z.string().nullish(),
        status_details: z.object({ reason: z.string().nullish(), error: Fault.nullish() }).nullish().catch(null),
        usage: Usage.nullish(),
      })
      .nullish(),
  }),
  z.object({ type: z.literal("error"), error: Fault }),
]);
export const KNOWN: ReadonlySet<unknown> = new Set(ServerEvent.options.map((option) => option.shape.type.value));

export function tokensOf({
  input_token_details: input,
  output_token_details: output,
  ...totals
}: z.infer<typeof Usage>): Tokens {
  const split = (total: number, audio = 0) => ({ text: Math.max(0, total - audio), audio });
  const { text_tokens = 0, audio_tokens = 0 } = input?.cached_tokens_details ?? {};
  return {
    input: split(totals.input_tokens, input?.audio_tokens),
    cached: { text: text_tokens, audio: audio_tokens },
    output: split(totals.output_tokens, output?.audio_tokens),
  };
}
