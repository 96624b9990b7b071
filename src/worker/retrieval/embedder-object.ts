import { DurableObject } from "cloudflare:workers";
import pLimit from "p-limit";
import type { Retrieval } from "../../core/retrieval.ts";
import { ModelCaller, type RetryPolicy } from "../../models/caller.ts";
import { type FailureKind, ModelError } from "../../models/errors.ts";
import { type Cost, CostLedger } from "../../models/ledger.ts";
import { embed } from "../../models/search.ts";
import type { Env } from "../platform/env.ts";
import { actingFor } from "../tenants/tenancy.ts";
import { embedInParts } from "./fitting.ts";
import { searchEndpoint } from "./settings.ts";
import { missingBatches, saveVectors } from "./store.ts";

const TOO_LONG =
  "A document is too long for the embedding model. Start again with a model that takes more, or with " +
  '"embedding_truncate": true in retrieval_config_kwargs to embed only its start.';

export interface EmbeddingJob {
  /** Names the texts, the model and its address, and so this object. */
  name: string;
  texts: readonly string[];
  retrieval: Retrieval;
  retry: RetryPolicy;
  tenant?: string | undefined;
}

/** A value, since an error loses its class on the way out of an object. */
export interface EmbeddingReport {
  /** The known part, and null if part is unknown. */
  costs: Cost[];
  failure?: { kind: FailureKind; message: string };
}

/** Embeds one list of texts with one model. It stores nothing itself: it is the one place where all isolates queue. */
export class EmbedderObject extends DurableObject<Env> {
  readonly #mutex = pLimit(1);

  /** Stores whichever vectors R2 lacks. Each caller does so with its own key, so a bad key fails nobody else. */
  fill({ name, texts, retrieval, retry, tenant }: EmbeddingJob): Promise<EmbeddingReport> {
    return this.#mutex(async () => {
      const endpoint = searchEndpoint(await actingFor(this.env, tenant), retrieval, "embedding");
      const ledger = new CostLedger();
      const caller = new ModelCaller({ ledger, retry });
      const request = (part: readonly string[]): Promise<Float32Array[]> => embed(caller, endpoint, part);
      const costs = (): Cost[] => (ledger.unpriced > 0 ? [ledger.spent, null] : [ledger.spent]);
      const truncate = Boolean(retrieval.options.embedding_truncate);
      try {
        for (const batch of await missingBatches(this.env, name, texts)) {
          await saveVectors(this.env, batch, await embedInParts(batch.texts, request, truncate));
        }
        return { costs: costs() };
      } catch (error) {
        if (!(error instanceof ModelError)) throw error;
        // A model that refuses the documents would refuse them to every trial.
        const kind = error.kind === "transient" ? "transient" : "fatal";
        const cause = error.kind === "context" && !truncate ? TOO_LONG : "The documents could not be embedded.";
        return { costs: costs(), failure: { kind, message: `${cause} ${error.message}` } };
      }
    });
  }
}
