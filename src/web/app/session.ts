import { useSyncExternalStore } from "react";
import { ApiError } from "../../client/index.ts";
import { cache, client } from "./service.ts";

/** Only the service can validate the cookie, so the user counts as signed in until a request gets a 401. */
type SessionState = { signedIn: true } | { signedIn: false; reason?: string };

let session: SessionState = { signedIn: true };
let linkFailure: string | undefined;
const listeners = new Set<() => void>();

function setSession(next: SessionState): void {
  session = next;
  for (const listener of listeners) listener();
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function signOutIfUnauthorized(error: unknown): void {
  const refused = error instanceof ApiError && error.status === 401;
  if (refused && session.signedIn) setSession({ signedIn: false, reason: linkFailure });
}

cache.getQueryCache().config.onError = signOutIfUnauthorized;
cache.getMutationCache().config.onError = signOutIfUnauthorized;

export function useSession(): SessionState {
  return useSyncExternalStore(subscribe, () => session);
}

/** Signs in with the token of a link that the command line printed, and takes it out of the address and history. */
export async function redeemLink(): Promise<void> {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  try {
    await client.session.redeem(token);
    if (!session.signedIn) markSignedIn();
  } catch (error) {
    linkFailure = (error as Error).message;
  }
}

function markSignedIn(): void {
  linkFailure = undefined;
  cache.clear();
  setSession({ signedIn: true });
}

export async function signIn(key: string): Promise<void> {
  if (/[^ -~]/.test(key)) throw new Error("That is not a key: it has characters that no key has.");
  await client.session.signIn(key);
  markSignedIn();
}

export async function signOut(): Promise<void> {
  await client.session.signOut();
  setSession({ signedIn: false });
  cache.clear();
}
