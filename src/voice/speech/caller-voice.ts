import { find } from "../../core/values/value.ts";
import { ModelError } from "../../models/errors.ts";
import { SPEECH_RATE } from "../audio/pcm.ts";
import { speechCost } from "../providers/prices.ts";
import type { Synthesise } from "../utterance.ts";
import { elevenLabsSpeech, openAiSpeech } from "./engines.ts";
import type { SpeechConnection } from "./request.ts";
import { type SpeechSettings, speechModel } from "./service.ts";

/** The ElevenLabs ids are the benchmark's own, and work only in Sierra's account. */
const VOICES: Record<string, { elevenlabs: string; openai: string; manner: string }> = {
  matt_delaney: { elevenlabs: "EZfwTIuZL0WWIVnjSgTF", openai: "ash", manner: "a Midwestern American accent" },
  lisa_brenner: { elevenlabs: "avQFHuQU7IjJf0u5MMBq", openai: "coral", manner: "an American accent" },
  mildred_kaplan: { elevenlabs: "oNqrZRHHLWtHYsVNkRqe", openai: "sage", manner: "the voice of an elderly American" },
  arjun_roy: { elevenlabs: "m1hMce9ingsjyIjkshRv", openai: "echo", manner: "a strong Bengali accent" },
  wei_lin: { elevenlabs: "GQ2S7ULnVjrOALFRfnsh", openai: "nova", manner: "a strong Sichuan Mandarin accent" },
  mamadou_diallo: { elevenlabs: "ET3963lBcRmodt3ZaTBS", openai: "onyx", manner: "a strong Senegalese French accent" },
  priya_patil: { elevenlabs: "mnHhNJntmsPxJsZvYVM7", openai: "shimmer", manner: "a strong Marathi accent" },
};

const SOUNDS: Record<string, string> = { cough: "Ahem,", sneeze: "Achoo!", sniffle: "Hmf,", pause: "..." };

/** Only ElevenLabs v3 performs an audio tag. Any other model would read its name aloud. */
function withoutTags(text: string): string {
  return text.replace(
    /\.?(?:\[(cough|sneeze|sniffle|pause)\])+/gi,
    (_, tag: string) => SOUNDS[tag.toLowerCase()] ?? "",
  );
}

/** The voice of a language pack's persona. `id` is an ElevenLabs voice id. */
export interface LanguageVoice {
  id: string | undefined;
  gender: "male" | "female";
  variety: string;
  /** As an ISO 639 code. */
  language?: string;
}

/** The persona whose unaccented voice is used when a language pack names none. */
const fallbackPersona = ({ gender }: LanguageVoice): string => (gender === "male" ? "matt_delaney" : "lisa_brenner");

function voiceOf(own: LanguageVoice): (typeof VOICES)[string] | undefined {
  const [{ id, variety }, plain] = [own, VOICES[fallbackPersona(own)]];
  return plain && { ...plain, ...(id && { elevenlabs: id }), manner: `the accent of a native speaker of ${variety}` };
}

export interface CallerVoiceOptions extends SpeechConnection {
  own?: LanguageVoice | undefined;
  variables: Readonly<Record<string, string | undefined>>;
}

/** A persona's voice. It throws a `ModelError` once the service has refused, or has failed too often. */
export function callerVoice(settings: SpeechSettings, persona: string, options: CallerVoiceOptions): Synthesise {
  const model = speechModel(settings);
  const { own } = options;
  const usual = own ? voiceOf(own) : find(VOICES, persona);
  const prefix = settings.provider === "openai" ? "TAU2_SPEECH_VOICE" : "TAU2_VOICE_ID";
  const borrows = own && !(own.id && settings.provider === "elevenlabs");
  const variables = [persona, ...(borrows ? [fallbackPersona(own)] : [])].map(
    (name) => `${prefix}_${name.toUpperCase()}`,
  );
  const voice = variables.map((name) => options.variables[name]?.trim()).find(Boolean) ?? usual?.[settings.provider];
  const remedy = `Set ${variables.join(" or ")} to a voice that your account has.`;
  const manner = usual && model.startsWith("gpt-") && { instructions: `You are on the phone, with ${usual.manner}.` };

  return async (text) => {
    if (!voice) throw new ModelError("fatal", `The persona ${persona} has no voice. ${remedy}`);
    if (!text.trim()) return new Int16Array();
    const input = settings.provider === "elevenlabs" && model.includes("v3") ? text : withoutTags(text);
    try {
      const samples = await (settings.provider === "openai"
        ? openAiSpeech(options, { model, voice, input, ...manner }, SPEECH_RATE)
        : elevenLabsSpeech(options, model, voice, input, own?.language));
      options.onCost?.(speechCost(model, input, samples.length / SPEECH_RATE, settings.costPerCharacter));
      return samples;
    } catch (error) {
      const isUnknown = error instanceof ModelError && /voice_not_found|voice_access_denied/.test(error.message);
      throw isUnknown ? new ModelError("fatal", `${error.message} ${remedy}`, { status: error.status }) : error;
    }
  };
}
