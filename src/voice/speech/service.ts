import { safeLine } from "../../core/secrets.ts";
import type { SPEECH_PROVIDERS } from "../../core/voice.ts";
import { ModelError, meaningOfError } from "../../models/errors.ts";
import type { Refusal } from "../../models/refusal.ts";
import { retryAfter } from "../../models/retries.ts";
import type { Network } from "../../models/send.ts";

/** An outside service that a voice call needs, and the environment variables that may hold its key. */
export interface Service {
  provider: string;
  names: readonly string[];
  url: string;
  /** The provider's own URL, where a key is required. At any other URL it is optional. */
  usualUrl: string;
}

export interface Access {
  url: string;
  key: string | undefined;
  /** How to give a key, if there is none. */
  keyRemedy?: string;
  network?: Network;
  /** Awaited before each request. It throws if the key has been withdrawn or replaced. */
  confirm?: (() => Promise<unknown>) | undefined;
}

/** A provider's own key goes to its own address alone. Any other address gets the one in `ownKey`. */
export function serviceAt(usual: Omit<Service, "usualUrl">, url: string | null, ownKey: string): Service {
  const isOwn = url !== null && url.replace(/^ws/, "http").replace(/\/+$/, "") !== usual.url;
  return { ...usual, usualUrl: usual.url, ...(isOwn && { url, names: [ownKey] }) };
}

/** `path` under the address, unless that ends with it already. The address keeps its own query. */
export function addressOf({ url }: Access, path: string, query: Record<string, string> = {}): string {
  const address = new URL(url.replace(/^ws/, "http"));
  const base = address.pathname.replace(/\/+$/, "");
  address.pathname = base.endsWith(path) ? base : base + path;
  for (const [name, value] of Object.entries(query)) address.searchParams.set(name, value);
  return address.href;
}

export function bearer({ key }: Access): Record<string, string> {
  return key ? { authorization: `Bearer ${key}` } : {};
}

/** A one-line error message with the key masked, safe to store and to print. */
export function report(name: string, { key }: Access, text: string): string {
  return `${name}: ${safeLine(text, key ? [key] : [])}`;
}

export function refused(name: string, access: Access, { status, headers, message }: Refusal): ModelError {
  // ElevenLabs may answer a spent quota with a 400.
  const kind = message.includes('"quota_exceeded"') ? "fatal" : meaningOfError(status, message).kind;
  const remedy = status === 401 && access.keyRemedy ? ` No key was sent. ${access.keyRemedy}` : "";
  return new ModelError(kind, report(name, access, `${status ?? ""} ${message}`) + remedy, {
    status,
    retryAfterMs: retryAfter(headers, message),
    rateLimited: status === 429,
  });
}

/** Where the caller's speech comes from. */
export interface SpeechSettings {
  provider: (typeof SPEECH_PROVIDERS)[number];
  model: string | null;
  url: string | null;
  /** US dollars, in place of the listed price. */
  costPerCharacter?: number | null | undefined;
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
