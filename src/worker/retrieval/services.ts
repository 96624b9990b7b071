import { createHash } from "node:crypto";
import type { Domain } from "../../core/domain.ts";
import {
  chooseRetrieval,
  Outage,
  type Retrieval,
  type RetrievalOptions,
  type RetrievalRequest,
  type SearchServices,
} from "../../core/retrieval.ts";
import { ModelError } from "../../models/errors.ts";
import { answerInJson, embed, type Paid } from "../../models/search.ts";
import { PromiseCache } from "../../packs/cache.ts";
import { oncePer } from "../../retrieval/documents.ts";
import type { Env } from "../platform/env.ts";
import { stubOf } from "../platform/env.ts";
import type { EmbedderObject } from "./embedder-object.ts";
import { type Patience, patiently } from "./retries.ts";
import { searchEndpoint } from "./settings.ts";
import { batchesOf, missingBatches, readVectors } from "./store.ts";

/** Who is searching: how long they wait, when they stop, and what hears of the cost. */
export interface Searcher {
  /** The secret options, which settings never hold. */
  keys?: RetrievalOptions;
  patience: Patience;
  signal: AbortSignal;
  spend?(dollars: number): void;
}

/** All the objects of an isolate share these. One model's vectors can take over 10 MB, so few are kept. */
const loaded = new PromiseCache<Float32Array[]>(2);
const filled = new PromiseCache<void>(64);

const digest = (value: unknown): string => createHash("sha256").update(JSON.stringify(value)).digest("hex");
const digestOfTexts = oncePer((texts: readonly string[]) => digest(texts));

const outage = (error: unknown): Promise<never> => Promise.reject(new Outage(error));

/** A query that is too long for the model is the agent's own doing. */
const isOverflow = (error: unknown): boolean => error instanceof ModelError && error.kind === "context";

function searchServices(env: Env, retrieval: Retrieval, { patience, signal, spend }: Searcher): SearchServices {
  let width: number | undefined;

  async function call<T>(attempt: () => Promise<Paid<T>>): Promise<T> {
    const { value, cost } = await patiently(patience, signal, attempt);
    spend?.(cost);
    return value;
  }

  async function documentVectors(texts: readonly string[]): Promise<Float32Array[]> {
    const { baseUrl, model, apiKey } = searchEndpoint(env, retrieval, "embedding");
    // The address is part of the name, or anyone's server could supply the vectors that all runs use.
    const name = digest([
      digestOfTexts(texts),
      baseUrl,
      model,
      ...(retrieval.options.embedding_truncate ? ["truncated"] : []),
    ]);
    await filled.get(digest([name, apiKey]), async () => {
      if ((await missingBatches(env, name, texts)).length === 0) return;
      const job = { name, texts, retrieval, patience, tenant: env.tenant?.name };
      const { cost, failure } = await stubOf<EmbedderObject>(env.EMBEDDERS, name).fill(job);
      spend?.(cost);
      if (failure) throw new ModelError(failure.kind, failure.message);
    });
    const read = async () => (await Promise.all(batchesOf(name, texts).map((batch) => readVectors(env, batch)))).flat();
    const vectors = await loaded.get(name, read);
    width = vectors[0]?.length;
    return vectors;
  }

  async function queryVector(text: string): Promise<Float32Array> {
    const endpoint = searchEndpoint(env, retrieval, "embedding");
    const [vector] = await call(() => embed(endpoint, [text], signal));
    if (vector && vector.length === (width ?? vector.length)) return vector;
    const detail = `${endpoint.model} now gives ${vector?.length} dimensions, and gave ${width} for the documents.`;
    throw new ModelError("fatal", `${detail} Serve a different model under a different name.`);
  }

  return {
    embedDocuments: (texts) => documentVectors(texts).catch(outage),
    embedQuery: (text) =>
      queryVector(text).catch((error) => (isOverflow(error) ? Promise.reject(error) : outage(error))),
    rate: (prompt, format) =>
      call(() => answerInJson(searchEndpoint(env, retrieval, "reranker"), prompt, format, signal)).catch((error) =>
        isOverflow(error) ? null : outage(error),
      ),
  };
}

/** What the tools of a run or an environment search with. Undefined for a domain without documents. */
export function servicesFor(
  env: Env,
  domain: Domain,
  settings: RetrievalRequest,
  searcher: Searcher,
): SearchServices | undefined {
  const retrieval = chooseRetrieval(domain, settings);
  if (!retrieval) return undefined;
  return searchServices(env, { ...retrieval, options: { ...retrieval.options, ...searcher.keys } }, searcher);
}
