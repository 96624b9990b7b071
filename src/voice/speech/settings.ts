import type { SPEECH_PROVIDERS } from "../../core/voice.ts";
import { type Service, serviceAt } from "./service.ts";

/** Where the caller's speech comes from. */
export interface SpeechSettings {
  provider: (typeof SPEECH_PROVIDERS)[number];
  model: string | null;
  url: string | null;
}

export const SPEECH_SERVICES = {
  elevenlabs: { provider: "elevenlabs", names: ["ELEVENLABS_API_KEY"], url: "https://api.elevenlabs.io/v1" },
  openai: { provider: "openai", names: ["OPENAI_API_KEY"], url: "https://api.openai.com/v1" },
  deepgram: { provider: "deepgram", names: ["DEEPGRAM_API_KEY"], url: "https://api.deepgram.com/v1" },
} as const;

export function speechService({ provider, url }: SpeechSettings): Service {
  return serviceAt(SPEECH_SERVICES[provider], url, "SPEECH_API_KEY");
}

export function speechModel({ provider, model }: SpeechSettings): string {
  return model ?? (provider === "elevenlabs" ? "eleven_v3" : "gpt-4o-mini-tts");
}
