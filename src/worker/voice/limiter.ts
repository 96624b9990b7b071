import { ModelError } from "../../models/errors.ts";
import { sha256 } from "../../packs/format.ts";
import type { Limiter } from "../../voice/speech/request.ts";
import { type Env, ownedName, stubOf } from "../platform/env.ts";
import type { SpeechLimiterObject } from "./limiter-object.ts";

/** Keeps a tenant's speech requests within each service's limit, over all of its runs. */
export function speechLimiter(env: Env): Limiter {
  return async ({ access, model, assumed }, signal) => {
    const account = await sha256(new TextEncoder().encode(JSON.stringify([access.url, access.key, model])));
    signal.throwIfAborted();
    return new Promise((grant, reject) => {
      const leave = (): void => reject(signal.reason);
      signal.addEventListener("abort", leave, { once: true });
      stubOf<SpeechLimiterObject>(env.SPEECH_LIMITERS, ownedName(env, account))
        .withSlot(assumed, async () => (signal.aborted ? undefined : new Promise((release) => grant(release))))
        .catch((error) => reject(new ModelError("transient", `The queue for ${model} was lost. ${error.message}`)))
        .finally(() => signal.removeEventListener("abort", leave));
    });
  };
}
