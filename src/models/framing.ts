import { createParser } from "eventsource-parser";
import { Refusal } from "./refusal.ts";

/** Takes a body's bytes as they arrive, and null at its end. */
export type Feed = (bytes: Uint8Array | null) => void;

const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;

/** Hands on the data of each server-sent event. */
export function serverSentEvents(onData: (data: string) => void): Feed {
  const decoder = new TextDecoder();
  const parser = createParser({ onEvent: ({ data }) => data && onData(data) });
  // Some servers leave out the blank line after their last event.
  return (bytes) => parser.feed(bytes ? decoder.decode(bytes, { stream: true }) : "\n\n");
}

/** Hands on the payload of each message of an AWS event stream: two lengths, headers, the payload, a checksum. */
export function awsEvents(onData: (data: string) => void): Feed {
  const decoder = new TextDecoder();
  let rest: Uint8Array = new Uint8Array();
  return (bytes) => {
    if (!bytes) return;
    const joined = new Uint8Array(rest.length + bytes.length);
    joined.set(rest);
    joined.set(bytes, rest.length);
    rest = joined;
    while (rest.length >= PRELUDE_BYTES) {
      const prelude = new DataView(rest.buffer, rest.byteOffset);
      const [length, payloadStart] = [prelude.getUint32(0), PRELUDE_BYTES + prelude.getUint32(4)];
      if (length < payloadStart + CHECKSUM_BYTES) throw new Error("the event stream is corrupt");
      if (rest.length < length) return;
      const headers = decoder.decode(rest.subarray(PRELUDE_BYTES, payloadStart));
      const payload = decoder.decode(rest.subarray(payloadStart, length - CHECKSUM_BYTES));
      rest = rest.subarray(length);
      if (/:(exception-type|error-code)/.test(headers)) {
        const type = /[a-z]\w+Exception/.exec(headers)?.[0] ?? "error";
        const status = type === "throttlingException" ? 429 : type === "validationException" ? 400 : undefined;
        throw new Refusal(payload || type, status);
      }
      onData(payload);
    }
  };
}

/** Hands on each line. */
export function jsonLines(onData: (data: string) => void): Feed {
  const decoder = new TextDecoder();
  let rest = "";
  return (bytes) => {
    const lines = (rest + (bytes ? decoder.decode(bytes, { stream: true }) : "\n")).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) onData(line);
  };
}

/** Hands on the whole body at its end. */
export function wholeBody(onData: (data: string) => void): Feed {
  const decoder = new TextDecoder();
  let text = "";
  return (bytes) => {
    if (bytes) text += decoder.decode(bytes, { stream: true });
    else onData(text);
  };
}
