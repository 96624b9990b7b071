import type { MiddlewareHandler } from "hono";
import { bodyLimit } from "hono/body-limit";
import { LIMITS } from "../../api/limits.ts";
import { Problem } from "../platform/problem.ts";

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/**
 * Why a local service refuses a request, if it does. `Origin` reveals a cross-site request, and the host name reveals
 * DNS rebinding.
 */
export function foreignRequestReason(url: string, origin: string | undefined, isKeyless: boolean): string | undefined {
  const own = new URL(url);
  const isLoopback = LOOPBACK.test(own.hostname);
  if (origin !== undefined && (origin !== own.origin || !isLoopback))
    return "A local service takes no requests from the pages of another origin.";
  // A webhook or a published link may come through a tunnel, under the tunnel's name.
  if (!isLoopback && !isKeyless)
    return `A local service answers only at 127.0.0.1 or localhost, not at ${own.hostname}.`;
  return undefined;
}

const [QUOTE, BACKSLASH, OPEN, CLOSE] = [0x22, 0x5c, 0x7b, 0x7d];
/** Turns a square bracket into its brace. */
const AS_BRACE = 0x20;

/** Whether JSON text has more than `limit` arrays and objects within one another. Nothing is parsed. */
export function isNestedPast(bytes: Uint8Array, limit: number): boolean {
  let [depth, inString] = [0, false];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] ?? 0;
    if (byte === QUOTE) inString = !inString;
    else if (inString) at += Number(byte === BACKSLASH);
    else if ((byte | AS_BRACE) === CLOSE) depth--;
    else if ((byte | AS_BRACE) === OPEN && ++depth > limit) return true;
  }
  return false;
}

export function tooLarge(what: string, bytes: number): Problem {
  return new Problem(413, "too_large", `${what} may have ${bytes} bytes.`);
}

export function limitBody(maxSize: number): MiddlewareHandler {
  return bodyLimit({ maxSize, onError: () => Promise.reject(tooLarge("A request body", maxSize)) });
}

/** Refuses a body that could overflow the stack of whatever checks, copies or stores it. Its size is limited first. */
export const limitNesting: MiddlewareHandler = async (c, next) => {
  const { body, headers } = c.req.raw;
  const mayBeDeep = body && !(Number(headers.get("content-length") ?? Number.NaN) <= LIMITS.nesting);
  if (mayBeDeep && /json/i.test(headers.get("content-type") ?? "")) {
    if (isNestedPast(await c.req.raw.clone().bytes(), LIMITS.nesting))
      throw new Problem(400, "too_deep", `A request body may nest ${LIMITS.nesting} arrays or objects deep.`);
  }
  await next();
};
