import assert from "node:assert/strict";
import { z } from "zod";
import { decodeMulaw, encodeMulaw } from "../../../src/voice/audio/pcm.ts";
import { Ear, KEY, type Mouth, type Script, type StandIn, socketServer, tone } from "./line.ts";

const strict = z.strictObject;
const format = strict({ type: z.literal("audio/pcmu") });
const tools = z.array(
  strict({
    type: z.literal("function"),
    name: z.string().regex(/^[\w-]{1,64}$/),
    description: z.string(),
    parameters: z.looseObject({ type: z.literal("object") }),
  }),
);
const vad = { type: z.literal("server_vad") };

const SESSIONS = {
  openai: strict({
    type: z.literal("realtime"),
    instructions: z.string(),
    output_modalities: z.tuple([z.literal("audio")]),
    tools,
    tool_choice: z.enum(["auto", "none", "required"]),
    reasoning: strict({ effort: z.enum(["minimal", "low", "medium", "high", "xhigh"]) }).optional(),
    audio: strict({
      input: strict({
        format,
        transcription: strict({ model: z.string(), language: z.string().length(2) }),
        noise_reduction: strict({ type: z.enum(["near_field", "far_field"]) }),
        turn_detection: strict({
          ...vad,
          threshold: z.number(),
          prefix_padding_ms: z.int(),
          silence_duration_ms: z.int(),
        }),
      }),
      output: strict({ format, voice: z.enum(["alloy", "marin", "cedar"]) }),
    }),
  }),
  xai: strict({
    voice: z.enum(["ara", "rex", "sal", "eve", "leo"]),
    instructions: z.string(),
    tools,
    turn_detection: strict(vad),
    audio: strict({
      input: strict({ format, transcription: strict({ language_hint: z.string() }).optional() }),
      output: strict({ format }),
    }),
    reasoning: strict({ effort: z.enum(["high", "none"]) }).optional(),
  }),
};

const ClientEvent = z.discriminatedUnion("type", [
  strict({ type: z.literal("session.update"), session: z.unknown() }),
  strict({ type: z.literal("input_audio_buffer.append"), audio: z.base64().min(1) }),
  strict({
    type: z.literal("conversation.item.create"),
    item: strict({ type: z.literal("function_call_output"), call_id: z.string(), output: z.string() }),
  }),
  strict({ type: z.literal("response.create") }),
  strict({
    type: z.literal("conversation.item.truncate"),
    item_id: z.string(),
    content_index: z.literal(0),
    audio_end_ms: z.int().min(0),
  }),
]);

const USAGE = {
  input_tokens: 1000,
  output_tokens: 300,
  input_token_details: {
    text_tokens: 800,
    audio_tokens: 200,
    cached_tokens_details: { text_tokens: 500, audio_tokens: 0 },
  },
  output_token_details: { text_tokens: 100, audio_tokens: 200 },
};
/** A response that calls a tool stays open for this much of the caller's audio, so that a hasty client is caught. */
const LINGER_MS = 500;

/** OpenAI Realtime, or xAI's dialect of it. `scriptFor` is asked once for each call. */
export function realtimeStandIn(dialect: "openai" | "xai", scriptFor: () => Script): Promise<StandIn> {
  return socketServer(
    ({ url = "", headers }) =>
      !/^\/v1\/realtime\?model=[\w.-]+$/.test(url) ? 404 : headers.authorization === `Bearer ${KEY}` ? undefined : 401,
    (socket, _request, { received }) => {
      const [script, ear, lengths, open] = [scriptFor(), new Ear(), new Map<string, number>(), new Set<string>()];
      let [configured, calls, output] = [false, 0, ""];
      let closesAt: number | undefined;
      const send = (event: unknown) => socket.send(JSON.stringify(event));
      const done = () => send({ type: "response.done", response: { status: "completed", usage: USAGE } });
      const mouth: Mouth = {
        send,
        drop: () => socket.terminate(),
        say(words, seconds) {
          const id = `item_${lengths.size}`;
          lengths.set(id, seconds * 1000);
          const item = dialect === "openai" && { item_id: id };
          const delta = Buffer.from(encodeMulaw(tone(seconds, 8000, 400))).toString("base64");
          send({ type: "response.created" });
          send({ type: "response.output_audio_transcript.delta", ...item, delta: words });
          send({ type: "response.output_audio.delta", ...item, delta });
          done();
        },
        call(name, args, call_id = `call_${calls++}`) {
          open.add(call_id);
          closesAt = ear.ms + LINGER_MS;
          send({ type: "response.function_call_arguments.done", call_id, name, arguments: JSON.stringify(args) });
        },
        cutOffCall(name, text) {
          const call_id = `call_${calls++}`;
          open.add(call_id);
          send({ type: "response.function_call_arguments.done", call_id, name, arguments: text });
          send({
            type: "response.done",
            response: { status: "cancelled", status_details: { reason: "turn_detected" } },
          });
        },
      };
      const hear = (audio: string) => {
        const [audio_start_ms, heard] = [ear.ms, ear.hear(decodeMulaw(Buffer.from(audio, "base64")), 8000)];
        if (closesAt !== undefined && ear.ms >= closesAt) {
          closesAt = undefined;
          done();
        }
        if (heard) send({ type: `input_audio_buffer.speech_${heard}`, ...(heard === "started" && { audio_start_ms }) });
        if (heard) script[heard === "started" ? "callerStarted" : "callerStopped"]?.(mouth, ear.turn);
        script.heard?.(mouth, ear.ms);
      };
      send({ type: dialect === "openai" ? "session.created" : "conversation.created" });

      return (message) => {
        const event = ClientEvent.parse(message);
        assert.equal(event.type === "session.update", !configured, "session.update comes first, and once");
        if (event.type === "input_audio_buffer.append") return hear(event.audio);
        received.push(event);
        if (event.type === "session.update") {
          SESSIONS[dialect].parse(event.session);
          configured = true;
          send({ type: "session.updated" });
          script.opened?.(mouth);
        } else if (event.type === "conversation.item.create") {
          assert(open.delete(event.item.call_id), "a result answers an open call");
          output = event.item.output;
        } else if (event.type === "response.create") {
          assert(closesAt === undefined && open.size === 0, "no response is active and no call is open");
          script.answered?.(mouth, output);
        } else {
          assert.equal(dialect, "openai", "only OpenAI is sent a truncation");
          const length = lengths.get(event.item_id);
          assert(length !== undefined, "a truncation names an item with audio");
          // One tick is always reported, which may be more than a short item has. OpenAI refuses that and goes on.
          if (event.audio_end_ms > length) send({ type: "error", error: { type: "invalid_request_error" } });
        }
      };
    },
  );
}
