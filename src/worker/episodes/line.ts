import { callModel } from "../../models/call.ts";
import { DEFAULT_RETRIES, withRetries } from "../../models/model.ts";
import { noteDeparture } from "../conversations/ledger.ts";
import type { ModelCaller } from "../conversations/model-caller.ts";
import type { EpisodeSpec } from "./plan.ts";
import type { Standing } from "./store.ts";

/** An episode's line to its models: a trial's retries, with no run to pace them. */
export function directLine(
  { controls, settings }: EpisodeSpec,
  { adaptations, meter }: Standing,
): Pick<ModelCaller, "call"> {
  const { signal } = new AbortController();
  return {
    async call(role, endpoint, prompt) {
      const attempt = () =>
        callModel(endpoint, prompt, {
          signal,
          adaptations: adaptations[role],
          likeReference: settings.like_reference,
          onDeparture: (departure) => noteDeparture(meter, role, departure),
        });
      const reply = await withRetries(attempt, {
        retries: controls.max_retries ?? endpoint.retries ?? DEFAULT_RETRIES,
        delayMs: controls.retry_delay * 1000,
        tries: { failures: 0 },
        signal,
        adapt: async (adaptation) => {
          adaptations[role] = [...(adaptations[role] ?? []), adaptation];
        },
        onFailure: async () => {},
      });
      meter.spent += reply.cost ?? 0;
      return reply;
    },
  };
}
