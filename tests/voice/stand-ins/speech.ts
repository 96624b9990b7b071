import assert from "node:assert/strict";
import type { ServerResponse } from "node:http";
import { buffer } from "node:stream/consumers";
import { z } from "zod";
import { rms, toBytes } from "../../../src/voice/audio/pcm.ts";
import { readWav, wavHeader } from "../../../src/voice/audio/wav.ts";
import { KEY, listen, type StandIn, tone } from "./line.ts";

export const SECONDS_A_CHARACTER = 0.04;

const strict = z.strictObject;
const share = z.number().min(0).max(1);
const words = z.string().min(1);
const ElevenLabs = strict({
  text: words,
  model_id: z.string(),
  language_code: z
    .string()
    .regex(/^[a-z]{2,3}$/)
    .optional(),
  voice_settings: strict({ stability: share, similarity_boost: share, style: share, use_speaker_boost: z.boolean() }),
});
const OpenAi = strict({
  model: z.string(),
  voice: z.string(),
  input: words.max(4096),
  instructions: z.string().optional(),
  response_format: z.literal("wav"),
});

const spoken = (text: string, rate: number): Uint8Array => toBytes(tone(text.length * SECONDS_A_CHARACTER, rate));

export interface SpeechStandIn extends StandIn {
  /** Answers to give before any proper one. */
  refusals: { status: number; body: string }[];
  /** Awaited before each answer. It may refuse the request with a status, and set headers. */
  gate: { admit?(response: ServerResponse): Promise<number | undefined> };
}

/** ElevenLabs, Deepgram and OpenAI's audio endpoints. Speech is a tone, and a transcript says how long one was. */
export async function speechStandIn(): Promise<SpeechStandIn> {
  const refusals: SpeechStandIn["refusals"] = [];
  const gate: SpeechStandIn["gate"] = {};
  const transcript = (wav: ArrayBuffer): string => {
    const samples = readWav(new Uint8Array(wav), 8000);
    return rms(samples) > 1500 ? `${Math.round(samples.length / 8000)} s of speech` : "";
  };

  async function answer(request: Request): Promise<Uint8Array | string | undefined> {
    const { pathname: path, searchParams } = new URL(request.url);
    const [query, authorization] = [Object.fromEntries(searchParams), request.headers.get("authorization")];
    const read = async <Body extends object>(schema: z.ZodType<Body>): Promise<Body> => {
      assert.equal(request.headers.get("content-type"), "application/json");
      const body = schema.parse(await request.json());
      standIn.received.push({ path, ...body });
      return body;
    };
    if (/^\/v1\/text-to-speech\/\w+$/.test(path)) {
      assert.deepEqual(query, { output_format: "pcm_16000" });
      return request.headers.get("xi-api-key") === KEY ? spoken((await read(ElevenLabs)).text, 16_000) : undefined;
    }
    if (authorization !== `${path.startsWith("/v1/audio/") ? "Bearer" : "Token"} ${KEY}`) return undefined;
    if (path === "/v1/audio/speech")
      // A file that is streamed does not know its length.
      return Buffer.concat([wavHeader(24_000, 1, 0xffffffff), spoken((await read(OpenAi)).input, 24_000)]);
    if (path === "/v1/audio/transcriptions") {
      const { file } = strict({ model: words, file: z.file() }).parse(Object.fromEntries(await request.formData()));
      return JSON.stringify({ text: transcript(await (file as File).arrayBuffer()) });
    }
    if (path === "/v1/speak") {
      assert.deepEqual(query, { model: query.model, encoding: "linear16", container: "none", sample_rate: "8000" });
      return spoken((await read(strict({ text: words.max(2000) }))).text, 8000);
    }
    assert.equal(path, "/v1/listen");
    strict({ model: words, language: words, punctuate: z.literal("true") }).parse(query);
    standIn.received.push({ path, ...query });
    const alternatives = [{ transcript: transcript(await request.arrayBuffer()) }];
    return JSON.stringify({ results: { channels: [{ alternatives }] } });
  }

  const { standIn } = await listen(async (incoming, response) => {
    const body = await buffer(incoming).catch(() => undefined);
    if (!body) return;
    const refusal = refusals.shift();
    if (refusal) return void response.writeHead(refusal.status).end(refusal.body);
    const status = await gate.admit?.(response);
    if (status) return void response.writeHead(status).end();
    try {
      const headers = incoming.headers as Record<string, string>;
      const given = await answer(
        new Request(standIn.url + incoming.url, { method: incoming.method ?? "", headers, body }),
      );
      response.writeHead(given === undefined ? 401 : 200).end(given ?? `Refused: ${JSON.stringify(headers)}`);
    } catch (error) {
      standIn.violations.push((error as Error).message);
      response.writeHead(400).end();
    }
  });
  return { ...standIn, refusals, gate };
}
