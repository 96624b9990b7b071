import type { KnownBreach } from "./protocol.ts";

/** What the service does in ordinary tests, and Cloudflare may refuse. Each has an expected failure in the file named. */
export const KNOWN_BREACHES: KnownBreach[] = [
  // Packs share parts, and each pack that is stored writes all of its own again (`service.test.ts`).
  { rule: "r2WriteRate", match: "^put blobs/" },
  // A voice trial saves its progress when the call ends, and again as soon as the caller's facts are checked
  // (`tests/e2e/voice-languages.test.ts`).
  { rule: "r2WriteRate", match: "^put runs/.*/takes/" },
];
