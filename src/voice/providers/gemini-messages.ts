import { z } from "zod";
import { type AgentBrief, hintedLanguage, rulesIn } from "../agent.ts";
import type { Tokens } from "./prices.ts";
import type { AgentSettings } from "./settings.ts";
import { geminiLanguage } from "./settings.ts";

/** The one model whose speech can be set to a language. The others choose their own. */
const HALF_CASCADE = /(^|\/)gemini-live-2\.5-flash$/;

/** Only these models have to be asked for proactive audio. 3.8 always has it, and the others never. */
const asksForProactivity = (model: string): boolean => model.includes("native-audio");

/** Where a session begins. Only `v1alpha` knows the field `proactivity`, and `v1beta` refuses a session with it. */
export function pathFor({ model }: AgentSettings): string {
  const version = asksForProactivity(model) ? "v1alpha" : "v1beta";
  return `/ws/google.ai.generativelanguage.${version}.GenerativeService.BidiGenerateContent`;
}

/** The first message of a Gemini Live session, but for the handle that resumes one. */
export function setupFor({ model, reasoningEffort }: AgentSettings, brief: AgentBrief): object {
  const { instructions, tools } = brief;
  const { startSensitivity } = rulesIn(brief).gemini;
  const hinted = hintedLanguage(brief);
  const languageCode = hinted && geminiLanguage(hinted);
  const isLean = model.includes("gemini-3.1");
  // Such a model goes on talking and thinking while its tools run.
  const hasNonBlockingTools = model.includes("gemini-3.8-live-extended-thinking");
  const functionDeclarations = tools.map(({ function: { name, description, parameters } }) => ({
    name,
    description,
    parametersJsonSchema: parameters,
    ...(hasNonBlockingTools && { behavior: "NON_BLOCKING" }),
  }));
  return {
    model: model.startsWith("models/") ? model : `models/${model}`,
    generationConfig: {
      responseModalities: ["AUDIO"],
      speechConfig: {
        voiceConfig: { prebuiltVoiceConfig: { voiceName: "Zephyr" } },
        ...(languageCode && brief.language && HALF_CASCADE.test(model) && { languageCode }),
      },
      ...(reasoningEffort && { thinkingConfig: { thinkingLevel: reasoningEffort.toUpperCase() } }),
    },
    systemInstruction: { parts: [{ text: instructions }] },
    ...(tools.length > 0 && { tools: [{ functionDeclarations }] }),
    outputAudioTranscription: {},
    ...(!isLean && { inputAudioTranscription: {}, contextWindowCompression: { slidingWindow: {} } }),
    ...(asksForProactivity(model) && { proactivity: { proactiveAudio: true } }),
    ...(languageCode && { inputAudioTranscription: { languageCodes: [languageCode] } }),
    ...(startSensitivity && {
      realtimeInputConfig: { automaticActivityDetection: { startOfSpeechSensitivity: startSensitivity } },
    }),
  };
}

const count = z.number().default(0);
const Details = z.array(z.object({ modality: z.string().optional(), tokenCount: count })).default([]);
const Usage = z.object({
  promptTokenCount: count,
  responseTokenCount: count,
  cachedContentTokenCount: count,
  thoughtsTokenCount: count,
  promptTokensDetails: Details,
  responseTokensDetails: Details,
  cacheTokensDetails: Details,
});
const Part = z.object({ inlineData: z.object({ data: z.string().default("") }).optional() });
const FunctionCall = z.object({ id: z.string().optional(), name: z.string(), args: z.unknown().optional() });

export const ServerMessage = z.object({
  serverContent: z
    .object({
      modelTurn: z.object({ parts: z.array(Part).optional() }).optional(),
      outputTranscription: z.object({ text: z.string().optional() }).optional(),
      interrupted: z.boolean().optional(),
      turnComplete: z.boolean().optional(),
      turnCompleteReason: z.string().optional(),
      interactionStatus: z.string().optional(),
    })
    .optional(),
  toolCall: z.object({ functionCalls: z.array(FunctionCall).optional() }).optional(),
  toolCallCancellation: z.object({ ids: z.array(z.string()).optional() }).optional(),
  sessionResumptionUpdate: z.object({ newHandle: z.string().optional(), resumable: z.boolean().optional() }).optional(),
  goAway: z.object({ timeLeft: z.string().optional() }).optional(),
  usageMetadata: Usage.optional(),
});
export type ServerMessage = z.infer<typeof ServerMessage>;

export function tokensOf(usage: z.infer<typeof Usage>): Tokens {
  const split = (total: number, details: z.infer<typeof Details>, more = 0) => {
    const audio = details.find(({ modality }) => modality === "AUDIO")?.tokenCount ?? 0;
    return { text: Math.max(0, total - audio) + more, audio };
  };
  return {
    input: split(usage.promptTokenCount, usage.promptTokensDetails),
    cached: split(usage.cachedContentTokenCount, usage.cacheTokensDetails),
    output: split(usage.responseTokenCount, usage.responseTokensDetails, usage.thoughtsTokenCount),
    reasoning: usage.thoughtsTokenCount,
  };
}
