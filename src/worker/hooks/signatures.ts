import { Buffer } from "node:buffer";
import { createHash, createHmac, randomBytes, timingSafeEqual } from "node:crypto";

/** In the form of Standard Webhooks. GitHub and GitLab take any text. */
export function newSecret(): string {
  return `whsec_${Buffer.from(randomBytes(32)).toString("base64")}`;
}

/** Compares digests, so that neither a secret's bytes nor its length show in the time taken. */
export function sameSecret(given: string | null, expected: string): boolean {
  const digest = (text: string) => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given ?? ""), digest(expected));
}

export function isSignedByGitHub(headers: Headers, body: Uint8Array, secret: string): boolean {
  const signature = createHmac("sha256", secret).update(body).digest("hex");
  return sameSecret(headers.get("x-hub-signature-256"), `sha256=${signature}`);
}

/** Also false for a timestamp more than five minutes off. */
export async function isSignedAsStandard(headers: Headers, body: Uint8Array, secret: string): Promise<boolean> {
  const { Webhook } = await import("standardwebhooks");
  try {
    new Webhook(secret).verify(body, Object.fromEntries(headers), { jsonParse: false });
    return true;
  } catch {
    return false;
  }
}
