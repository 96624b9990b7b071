import { ModelError } from "../../models/errors.ts";
import { withRetries } from "../../models/model.ts";
import { Refusal } from "../../models/refusal.ts";
import { type Access, refused, report } from "./service.ts";

const RETRIES = 5;
const ATTEMPT_MS = 60_000;
/** Nearly six minutes of speech at 24 kHz. */
const LARGEST_ANSWER = 16 * 1024 * 1024;

export interface SpeechLine {
  access: Access;
  signal: AbortSignal;
  /** The first wait before another attempt. */
  retryDelayMs?: number;
}

interface SpeechRequest<T> {
  model: string;
  url: string;
  headers: Record<string, string>;
  body: object;
  /** Throws if the answer is not what was asked for. */
  read(bytes: Uint8Array): T;
}

async function bytesOf({ body }: Response): Promise<Uint8Array<ArrayBuffer>> {
  const parts: Uint8Array<ArrayBuffer>[] = [];
  let size = 0;
  for await (const part of body ?? []) {
    size += part.length;
    if (size > LARGEST_ANSWER) throw new Error("The answer is larger than 16 MiB.");
    parts.push(part);
  }
  return new Uint8Array(await new Blob(parts).arrayBuffer());
}

/** Posts to a speech service, and tries again after a passing failure. A plain object goes as JSON. */
export function requestSpeech<T>(request: SpeechRequest<T>, line: SpeechLine): Promise<T> {
  const { model, url, headers, body, read } = request;
  const { access, signal, retryDelayMs = 500 } = line;
  const content =
    body instanceof FormData || body instanceof Blob
      ? { body, headers }
      : { body: JSON.stringify(body), headers: { ...headers, "content-type": "application/json" } };
  const attempt = async (): Promise<T> => {
    const late = new AbortController();
    const timer = setTimeout(() => late.abort(new Error(`No answer came in ${ATTEMPT_MS / 1000} s.`)), ATTEMPT_MS);
    try {
      const either = AbortSignal.any([signal, late.signal]);
      const response = await fetch(url, { method: "POST", ...content, redirect: "manual", signal: either });
      const bytes = await bytesOf(response);
      if (!response.ok) throw new Refusal(new TextDecoder().decode(bytes), response.status, response.headers);
      if (bytes.length === 0) throw new Error("The answer is empty.");
      return read(bytes);
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof Refusal) throw refused(model, access, error);
      throw new ModelError("transient", report(model, access, (error as Error).message));
    } finally {
      clearTimeout(timer);
    }
  };
  const ignore = async (): Promise<void> => {};
  const patience = { retries: RETRIES, delayMs: retryDelayMs, tries: { failures: 0 } };
  return withRetries(attempt, { ...patience, signal, adapt: ignore, onFailure: ignore });
}
