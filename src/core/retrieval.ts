import { z } from "zod";
import { suggestion } from "./suggest.ts";
import { find } from "./values/value.ts";

const text = z.string().min(1).max(2000).nullish();
const hits = z.int().min(1).max(1000).nullish();
const ids = z.array(z.string());
const price = z.number().min(0).nullish().describe("US dollars, in place of the listed price.");

/** `--retrieval-config-kwargs`. An option that a configuration has no use for is ignored, as in the reference. */
export const RetrievalOptions = z.strictObject({
  top_k: hits.describe("Hits for one search. By default 10."),
  grep_top_k: hits.describe("Hits for one grep. By default 10."),
  case_sensitive: z.boolean().nullish().describe("For grep. By default false."),
  reranker_min_score: z.number().min(0).max(10).nullish().describe("Lower ratings are dropped. By default 5."),
  embedding_model: text.describe("In place of the configuration's own."),
  embedding_api_base: text,
  embedding_api_key: text,
  embedding_cost_per_token: price,
  embedding_truncate: z
    .boolean()
    .nullish()
    .describe("Embed the start of a document that is too long. By default false."),
  reranker_model: text.describe("In place of the configuration's own."),
  reranker_api_base: text,
  reranker_api_key: text,
  reranker_cost_per_token: price,
});
export type RetrievalOptions = z.infer<typeof RetrievalOptions>;

/** The models that a configuration calls. One with neither needs no key. */
export interface SearchModels {
  embedding?: string;
  reranker?: string;
}

/** The ways in which a domain's agent can reach its documents. */
export interface RetrievalConfigs {
  default: string;
  configs: Readonly<Record<string, SearchModels>>;
  aliases?: Readonly<Record<string, string>>;
}

/** A configuration as a request or a run's settings name it. */
export interface RetrievalRequest {
  retrieval_config?: string | null;
  retrieval_config_kwargs?: RetrievalOptions | null;
}

/** A configuration by its proper name, with the models that its options leave it. */
export interface Retrieval {
  config: string;
  options: RetrievalOptions;
  models: SearchModels;
}

/** A configuration that the domain does not have. */
export class RetrievalError extends Error {}

/** Null for a domain without documents. */
export function chooseRetrieval(
  { name, retrieval }: { name: string; retrieval?: RetrievalConfigs },
  { retrieval_config: asked, retrieval_config_kwargs: kwargs }: RetrievalRequest,
): Retrieval | null {
  const options = kwargs ?? {};
  if (!retrieval) {
    if (!asked && Object.keys(options).length === 0) return null;
    throw new RetrievalError(`The domain ${name} has no documents to retrieve. Leave the retrieval settings out.`);
  }
  const config = asked ? (find(retrieval.aliases ?? {}, asked) ?? asked) : retrieval.default;
  const own = find(retrieval.configs, config);
  if (!own) {
    const hint = suggestion(config, Object.keys(retrieval.configs));
    throw new RetrievalError(`The domain ${name} has no retrieval configuration "${config}". ${hint}`);
  }
  const embedding = own.embedding && (options.embedding_model ?? own.embedding);
  const reranker = own.reranker && (options.reranker_model ?? own.reranker);
  return { config, options, models: { embedding, reranker } };
}

/** The outside services behind a configuration's models. Each throws an `Outage` when its provider fails. */
export interface SearchServices {
  embedQuery(text: string): Promise<Float32Array>;
  /** One vector a text. The host keeps them, so a list is embedded once however often it is asked for. */
  embedDocuments(texts: readonly string[]): Promise<readonly Float32Array[]>;
  /** The reranker's answer, as JSON text that fits the schema. Null if it declines. */
  rate(prompt: string, format: { name: string; schema: object }): Promise<string | null>;
}

/** A failure of an outside service. It never becomes a tool result: the tool call throws `cause` instead. */
export class Outage extends Error {
  constructor(cause: unknown) {
    super(cause instanceof Error ? cause.message : String(cause), { cause });
  }
}

/** What a domain adds to `reward_info.info`. It never changes the reward. */
export const Findings = z.object({
  required_documents: z
    .object({
      seen: ids,
      not_seen: ids,
      seen_in_part: ids.describe("Those of `seen` of which only some lines were shown."),
    })
    .optional(),
});
export type Findings = z.infer<typeof Findings>;
