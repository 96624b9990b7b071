import assert from "node:assert/strict";
import { z } from "zod";
import { fromBytes, toBytes } from "../../../src/voice/audio/pcm.ts";
import { Ear, KEY, type Mouth, type Script, type StandIn, socketServer, tone } from "./line.ts";

const PATH = /^\/ws\/google\.ai\.generativelanguage\.v1(alpha|beta)\.GenerativeService\.BidiGenerateContent$/;
const strict = z.strictObject;
const declaration = strict({
  name: z.string(),
  description: z.string(),
  parametersJsonSchema: z.looseObject({}),
  behavior: z.literal("NON_BLOCKING").optional(),
});

const Setup = strict({
  setup: strict({
    model: z.string().regex(/^models\/[\w.-]+$/),
    generationConfig: strict({
      responseModalities: z.tuple([z.literal("AUDIO")]),
      speechConfig: strict({
        voiceConfig: strict({ prebuiltVoiceConfig: strict({ voiceName: z.string() }) }),
        languageCode: z.string().optional(),
      }),
      thinkingConfig: strict({ thinkingLevel: z.enum(["MINIMAL", "LOW", "MEDIUM", "HIGH"]) }).optional(),
    }),
    systemInstruction: strict({ parts: z.array(strict({ text: z.string() })) }),
    tools: z.array(strict({ functionDeclarations: z.array(declaration).min(1) })).optional(),
    outputAudioTranscription: strict({}),
    inputAudioTranscription: strict({ languageCodes: z.array(z.string()).optional() }).optional(),
    realtimeInputConfig: strict({
      automaticActivityDetection: strict({ startOfSpeechSensitivity: z.literal("START_SENSITIVITY_HIGH") }),
    }).optional(),
    contextWindowCompression: strict({ slidingWindow: strict({}) }).optional(),
    proactivity: strict({ proactiveAudio: z.boolean() }).optional(),
    sessionResumption: strict({ handle: z.string().optional() }),
  }),
});
const response = z.union([strict({ output: z.string() }), strict({ error: z.string() })]);
const Later = z.union([
  strict({
    realtimeInput: strict({
      audio: strict({ data: z.base64(), mimeType: z.enum(["audio/pcm;rate=8000", "audio/pcm;rate=16000"]) }),
    }),
  }),
  strict({
    toolResponse: strict({
      functionResponses: z.array(strict({ id: z.string().optional(), name: z.string(), response })),
    }),
  }),
]);

/** What the real service has been reported to answer to a setting that the version or the model lacks. */
function refusalOf({ model, proactivity, generationConfig }: z.infer<typeof Setup>["setup"], url: string) {
  const level = generationConfig.thinkingConfig?.thinkingLevel;
  if (proactivity && !url.includes("v1alpha")) return `Unknown name "proactivity" at 'setup': Cannot find field.`;
  if (model.includes("extended-thinking"))
    return level && level !== "MINIMAL" ? undefined : `Thinking level ${level} is not supported for this model.`;
  return level && /3\.8-live|2\.5/.test(model) ? "Thinking level is not supported for this model." : undefined;
}

const usageMetadata = {
  promptTokenCount: 1000,
  responseTokenCount: 200,
  thoughtsTokenCount: 100,
  promptTokensDetails: [
    { modality: "TEXT", tokenCount: 800 },
    { modality: "AUDIO", tokenCount: 200 },
  ],
  responseTokensDetails: [{ modality: "AUDIO", tokenCount: 200 }],
};

/** Gemini Live. A call keeps its script when it is resumed, which only its newest handle can do. */
export function geminiStandIn(scriptFor: () => Script): Promise<StandIn> {
  const resumable = new Map<string, { script: Script; ear: Ear }>();
  let [handles, calls] = [0, 0];
  return socketServer(
    ({ url = "" }) => (PATH.test(url) ? undefined : 404),
    (socket, { headers, url = "" }, { received }) => {
      const open = new Set<string>();
      let session: { script: Script; ear: Ear } | undefined;
      let handle = "";
      /** Gemini ends a turn when its audio would have been played. */
      let speaksUntil: number | undefined;
      const send = (message: unknown) => socket.send(Buffer.from(JSON.stringify(message)));
      const renewHandle = () => {
        resumable.delete(handle);
        handle = `handle-${handles++}`;
        if (session) resumable.set(handle, session);
        send({ sessionResumptionUpdate: { newHandle: handle, resumable: true } });
      };
      const endTurn = () => {
        speaksUntil = undefined;
        renewHandle();
        send({ serverContent: { turnComplete: true }, usageMetadata });
      };
      const mouth: Mouth = {
        send,
        drop: () => socket.terminate(),
        say(text, seconds) {
          const data = Buffer.from(toBytes(tone(seconds, 24_000, 400))).toString("base64");
          const modelTurn = { parts: [{ inlineData: { mimeType: "audio/pcm;rate=24000", data } }] };
          speaksUntil = (session?.ear.ms ?? 0) + seconds * 1000;
          send({ serverContent: { modelTurn, outputTranscription: { text } } });
        },
        call(name, args, id = `call_${calls++}`) {
          open.add(`${name} ${id}`);
          send({ sessionResumptionUpdate: { resumable: false } });
          send({ toolCall: { functionCalls: [{ id, name, args }] } });
        },
      };
      if (headers["x-goog-api-key"] !== KEY) socket.close(1007, "API key not valid. Please pass a valid API key.");

      return (message) => {
        if (!session) {
          const { setup } = Setup.parse(message);
          const refusal = refusalOf(setup, url);
          if (refusal) return socket.close(1007, refusal);
          received.push({ setup });
          handle = setup.sessionResumption.handle ?? "";
          const resumed = resumable.get(handle);
          assert(resumed || !handle, "a handle is the newest of its session");
          session = resumed ?? { script: scriptFor(), ear: new Ear() };
          send({ setupComplete: {} });
          if (!resumed) renewHandle();
          return resumed ? undefined : session.script.opened?.(mouth);
        }
        const [{ script, ear }, later] = [session, Later.parse(message)];
        if ("toolResponse" in later) {
          received.push(later);
          const answers = later.toolResponse.functionResponses;
          for (const { id = "", name } of answers)
            assert(open.delete(`${name} ${id}`), "a result answers an open call");
          return script.answered?.(mouth, Object.values(answers.at(-1)?.response ?? {}).join());
        }
        const { data, mimeType } = later.realtimeInput.audio;
        const [samples, rate] = [fromBytes(Buffer.from(data, "base64")), Number(mimeType.split("=")[1])];
        if (ear.ms === 0) received.push({ firstPacket: { rate, samples: samples.length } });
        const heard = ear.hear(samples, rate);
        const interrupted = heard === "started" && speaksUntil !== undefined;
        if (interrupted) send({ serverContent: { interrupted } });
        if (interrupted || ear.ms >= (speaksUntil ?? Number.POSITIVE_INFINITY)) endTurn();
        if (heard) script[heard === "started" ? "callerStarted" : "callerStopped"]?.(mouth, ear.turn);
        script.heard?.(mouth, ear.ms);
      };
    },
  );
}
