import { EndpointError } from "../../models/errors.ts";
import { Refusal } from "../../models/refusal.ts";
import type { OpenSocket } from "../../voice/providers/wire.ts";
import type { Access, Service } from "../../voice/speech/service.ts";
import type { Env } from "../platform/env.ts";
import { keyFor } from "../tenants/endpoints.ts";
import { whyNotCallable } from "../tenants/urls.ts";

/** How this tenant reaches a voice service. Throws an `EndpointError` that names the remedy if it cannot. */
export function accessTo(env: Env, service: Service, givenKey?: string): Access {
  const { provider, names, usualUrl } = service;
  const url = service.url.replace(/^ws/, "http");
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password)
    throw new EndpointError(`The address for ${provider} must be a wss:// or https:// URL with no password in it.`);
  const refusal = whyNotCallable(env, url);
  if (refusal) throw new EndpointError(`The address for ${provider} cannot be used. ${refusal}`);
  const key = givenKey || keyFor(env, service);
  if (key || url !== usualUrl) return { url, key };
  const remedy = env.tenant
    ? `Store one with "tau-edge secrets set ${names[0]}", or ask for a grant.`
    : `Set ${names[0]}.`;
  throw new EndpointError(`There is no key for ${provider}. ${remedy}`);
}

/** The deployment's choice of a voice for each persona. */
export function voiceIds(env: Env): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => /^TAU2_(VOICE_ID|SPEECH_VOICE)_/.test(name)));
}

export const openSocket: OpenSocket = async ({ url, headers, signal, onMessage, onClose }) => {
  const response = await fetch(url, { headers: { ...headers, upgrade: "websocket" }, redirect: "manual", signal });
  const socket = response.webSocket;
  if (!socket) {
    const text = response.ok ? "This address does not accept a WebSocket." : await response.text();
    throw new Refusal(text, response.ok ? 404 : response.status, response.headers);
  }
  // Gemini sends its JSON in binary frames, which would otherwise come as blobs that cannot be read at once.
  socket.binaryType = "arraybuffer";
  socket.addEventListener("message", ({ data }) => onMessage(data));
  socket.addEventListener("close", ({ code, reason }) => onClose(code, reason));
  socket.addEventListener("error", ({ message }) => onClose(1006, message ?? ""));
  socket.accept();
  return {
    send: (text) => socket.send(text),
    close: () => {
      if (socket.readyState === WebSocket.OPEN) socket.close(1000);
    },
  };
};
