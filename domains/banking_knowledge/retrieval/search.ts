import { z } from "zod";
import {
  type Context,
  fixed,
  type Say,
  type SearchServices,
  type Setting,
  type Tool,
  toolkit,
  type Value,
} from "../../../src/core/index.ts";
import { Outage } from "../../../src/core/retrieval.ts";
import { bm25 } from "../../../src/retrieval/bm25.ts";
import { best, type Document, type Hit, words } from "../../../src/retrieval/documents.ts";
import { grep } from "../../../src/retrieval/grep.ts";
import { dense, rerank } from "../../../src/retrieval/semantic.ts";
import { documentsIn } from "./library.ts";

const { tool } = toolkit<unknown, unknown>();

const TOP_K = 10;
const MIN_RATING = 5;

type Ranker = (query: string, context: Context) => Hit[] | Promise<Hit[]>;

function servicesOf({ services }: Setting): SearchServices {
  if (!services) throw new Outage(new Error("This search needs a model, and none is connected here."));
  return services;
}

const byWords: Ranker = (query, { setting }) => bm25(documentsIn(setting.files), query);

const byMeaning: Ranker = (query, { setting, say }) => {
  if (words(query).length === 0) throw new Error("The query is blank, so it cannot be embedded.");
  // Qwen's models are trained to be told the purpose of a query.
  const instructed = /qwen/i.test(setting.retrieval?.models.embedding ?? "");
  const text = instructed ? say`Task: ${say`Find the passages that answer a query`}\nQuery: ${query}` : query;
  return dense(documentsIn(setting.files), text, servicesOf(setting));
};

function listing(say: Say, hits: readonly Hit[]): string {
  const entry = ({ document: { id, title, content }, score }: Hit, index: number) =>
    say`${index + 1}. ${title || "Untitled"} (${id}, score ${fixed(score, 4)})\n${content}\n`;
  return hits.map(entry).join("\n");
}

function textOf(name: string, value: unknown): string {
  if (typeof value !== "string") throw new TypeError(`${name} must be text`);
  return value;
}

/** `k` is the end of a Python slice of the top hits: it never adds any, and `-2` drops the last two. */
function sliceEnd(k: Value | undefined): number | undefined {
  if (k === null) return undefined;
  if (k === undefined) return TOP_K;
  if (typeof k === "boolean" || Number.isInteger(k)) return Number(k);
  throw new TypeError("k must be an integer");
}

async function search(rank: Ranker, sentQuery: unknown, end: number | undefined, context: Context): Promise<string> {
  const { setting, say } = context;
  const { options, models } = setting.retrieval ?? {};
  const query = textOf("query", sentQuery || "");
  const started = Date.now();
  let hits = best(await rank(query, context), options?.top_k ?? TOP_K).slice(0, end);
  const ranked = Date.now();
  if (models?.reranker) {
    const prompt = ({ content }: Document) =>
      say`Rate from 0 to 10 how far the document answers the query.\n\n# Query\n${query}\n\n# Document\n${content}`;
    hits = await rerank(hits, prompt, options?.reranker_min_score ?? MIN_RATING, servicesOf(setting));
  }
  const done = Date.now();
  const timing = `[Timing: retrieval=${ranked - started}ms, reranking=${done - ranked}ms, total=${done - started}ms]`;
  return `${listing(say, hits) || say`The search found nothing.`}\n\n${timing}`;
}

const query = z.string().describe("What to look for.");
const k = z.int().default(TOP_K).describe("The most documents to return.");

export const searchTool: Tool = tool({
  name: "KB_search",
  description: "Finds the documents of the knowledge base that best fit a query.",
  kind: "read",
  parameters: { query },
  run: (args, context) =>
    search(context.setting.retrieval?.models.embedding ? byMeaning : byWords, args.query, undefined, context),
});

export const searchBm25: Tool = tool({
  name: "KB_search_bm25",
  description: "Finds the documents that share the most telling words with a query.",
  kind: "read",
  parameters: { query, k },
  run: (args, context) => search(byWords, args.query, sliceEnd(context.sent.k), context),
});

export const searchDense: Tool = tool({
  name: "KB_search_dense",
  description: "Finds the documents that are nearest in meaning to a query.",
  kind: "read",
  parameters: { query, k },
  run: (args, context) => search(byMeaning, args.query, sliceEnd(context.sent.k), context),
});

export const grepTool: Tool = tool({
  name: "grep",
  description: "Finds the documents in which a regular expression matches most often.",
  kind: "read",
  parameters: { pattern: z.string().describe("A regular expression, in Python's syntax.") },
  async run({ pattern }, { setting, say }) {
    const options = setting.retrieval?.options;
    const hits = await grep(documentsIn(setting.files), textOf("pattern", pattern), !options?.case_sensitive);
    return listing(say, best(hits, options?.grep_top_k ?? TOP_K)) || say`Nothing matches ${pattern}`;
  },
});
