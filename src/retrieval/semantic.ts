import pLimit from "p-limit";
import { z } from "zod";
import type { SearchServices } from "../core/retrieval.ts";
import { best, type Document, type Hit, memoize } from "./documents.ts";

const contentsOf = memoize((documents: readonly Document[]) => documents.map(({ content }) => content));

function cosine(a: Float32Array, b: Float32Array): number {
  let [dot, squaresA, squaresB] = [0, 0, 0];
  for (let i = 0; i < a.length; i++) {
    const x = a[i] as number;
    const y = b[i] as number;
    dot += x * y;
    squaresA += x * x;
    squaresB += y * y;
  }
  return dot / Math.sqrt(squaresA * squaresB) || 0;
}

/** Scores each whole document by the cosine of its embedding and the query's. */
export async function dense(documents: readonly Document[], query: string, services: SearchServices): Promise<Hit[]> {
  const vectors = await services.embedDocuments(contentsOf(documents));
  const asked = await services.embedQuery(query);
  return documents.map((document, at) => ({ document, score: cosine(asked, vectors[at] as Float32Array) }));
}

const CONCURRENCY = 20;
const Answer = z.object({ relevance_score: z.int() });

/** In pydantic's dialect, since the model sees it. */
const FORMAT = {
  name: "RelevanceScore",
  schema: {
    properties: { relevance_score: { title: "Relevance Score", type: "integer" } },
    required: ["relevance_score"],
    title: "RelevanceScore",
    type: "object",
    additionalProperties: false,
  },
};

/** A refusal counts as 0. An invalid answer is NaN, which passes no threshold. */
function ratingIn(answer: string | null): number {
  if (answer === null) return 0;
  try {
    return Math.max(0, Math.min(10, Answer.parse(JSON.parse(answer)).relevance_score));
  } catch {
    return Number.NaN;
  }
}

/** Has a model rate each hit from 0 to 10, and keeps those that reach `minScore`, with the rating as their score. */
export async function rerank(
  hits: readonly Hit[],
  promptFor: (document: Document) => string,
  minScore: number,
  services: SearchServices,
): Promise<Hit[]> {
  const limit = pLimit(CONCURRENCY);
  const rate = async ({ document }: Hit): Promise<Hit> => ({
    document,
    score: ratingIn(await services.rate(promptFor(document), FORMAT)),
  });
  const withText = hits.filter(({ document }) => document.content);
  const rated = await limit.map(withText, rate).finally(() => limit.clearQueue());
  return best(rated.filter(({ score }) => score >= minScore));
}
