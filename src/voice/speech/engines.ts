import { z } from "zod";
import { fromBytes, SPEECH_RATE, TELEPHONE_RATE, toBytes } from "../audio/pcm.ts";
import { readWav, wavHeader } from "../audio/wav.ts";
import { requestSpeech, type SpeechConnection } from "./request.ts";
import { addressOf, bearer } from "./service.ts";

// Each function is one request to one speech service.

const PAUSE_SECONDS = 0.4;
/** What Whisper writes for a sound with no words in it: a caption, or a bare "you" with neither capital nor full stop. */
const NOT_SPEECH = /^(you|(\[[^\]]*\]|\([^)]*\)|[\s♪.])*)$/;

const json = (bytes: Uint8Array): unknown => JSON.parse(new TextDecoder().decode(bytes));

function wavFile(samples: Int16Array): Blob {
  const parts = [wavHeader(TELEPHONE_RATE, 1, samples.byteLength), toBytes(samples)];
  return new Blob(parts as Uint8Array<ArrayBuffer>[], { type: "audio/wav" });
}

/** Speech at `SPEECH_RATE`. */
export function elevenLabsSpeech(
  connection: SpeechConnection,
  model: string,
  voice: string,
  text: string,
  language?: string,
): Promise<Int16Array> {
  const { access } = connection;
  const url = addressOf(access, `/text-to-speech/${encodeURIComponent(voice)}`, {
    output_format: `pcm_${SPEECH_RATE}`,
  });
  const voice_settings = { stability: 0.5, similarity_boost: 0.75, style: 0, use_speaker_boost: false };
  const headers: Record<string, string> = access.key ? { "xi-api-key": access.key } : {};
  // Multilingual v2 takes no language, and tells it from the text.
  const pinned = language && !model.startsWith("eleven_multilingual") && { language_code: language };
  const body = { text, model_id: model, voice_settings, ...pinned };
  return requestSpeech({ model, url, headers, body, read: fromBytes, concurrency: 2 }, connection);
}

/** Asks for WAV, which states its rate, because compatible servers do not all speak at OpenAI's. */
export function openAiSpeech(
  connection: SpeechConnection,
  speech: { model: string; voice: string; input: string; instructions?: string },
  rate: number,
): Promise<Int16Array> {
  // Piper fails at a text with nothing to pronounce, such as "...", and would at every retry.
  if (!/[\p{L}\p{N}]/u.test(speech.input)) return Promise.resolve(new Int16Array(PAUSE_SECONDS * rate));
  const [url, headers] = [addressOf(connection.access, "/audio/speech"), bearer(connection.access)];
  const body = { ...speech, response_format: "wav" };
  return requestSpeech({ model: speech.model, url, headers, body, read: (bytes) => readWav(bytes, rate) }, connection);
}

export function openAiTranscript(
  connection: SpeechConnection,
  model: string,
  samples: Int16Array,
  language?: string,
): Promise<string> {
  const body = new FormData();
  if (language) body.set("language", language);
  body.set("model", model);
  body.set("file", wavFile(samples), "caller.wav");
  const [url, headers] = [addressOf(connection.access, "/audio/transcriptions"), bearer(connection.access)];
  const read = (bytes: Uint8Array): string => {
    const text = z.object({ text: z.string() }).parse(json(bytes)).text.trim();
    return NOT_SPEECH.test(text) ? "" : text;
  };
  return requestSpeech({ model, url, headers, body, read }, connection);
}

const token = ({ access }: SpeechConnection): Record<string, string> =>
  access.key ? { authorization: `Token ${access.key}` } : {};

/** Speech at `TELEPHONE_RATE`. */
export function deepgramSpeech(connection: SpeechConnection, model: string, text: string): Promise<Int16Array> {
  const query = { model, encoding: "linear16", container: "none", sample_rate: String(TELEPHONE_RATE) };
  const url = addressOf(connection.access, "/speak", query);
  return requestSpeech(
    { model, url, headers: token(connection), body: { text }, read: fromBytes, concurrency: 15 },
    connection,
  );
}

const DeepgramTranscript = z.object({
  results: z.object({ channels: z.array(z.object({ alternatives: z.array(z.object({ transcript: z.string() })) })) }),
});

export function deepgramTranscript(
  connection: SpeechConnection,
  model: string,
  samples: Int16Array,
  language = "en-US",
): Promise<string> {
  const url = addressOf(connection.access, "/listen", { model, language, punctuate: "true" });
  const read = (bytes: Uint8Array): string =>
    DeepgramTranscript.parse(json(bytes)).results.channels[0]?.alternatives[0]?.transcript ?? "";
  return requestSpeech({ model, url, headers: token(connection), body: wavFile(samples), read }, connection);
}
