import { and, asc, eq, getTableColumns, type SQL, sql } from "drizzle-orm";
import type { Review, ReviewList } from "../../api/explanations.ts";
import type { ReviewMode } from "../../core/explain/review.ts";
import type { Env } from "../platform/env.ts";
import { database, page } from "./database.ts";
import { reviews } from "./schema.ts";

const { run_id: _runId, ...reviewColumns } = getTableColumns(reviews);

/** A condition on `results`. */
export function unreviewed(runId: string, model: string, mode: ReviewMode): SQL {
  return sql`results."index" not in (select "index" from reviews where run_id = ${runId} and model = ${model} and mode = ${mode})`;
}

export async function saveReview(env: Env, runId: string, review: Review): Promise<void> {
  await database(env)
    .insert(reviews)
    .values({ run_id: runId, ...review })
    .onConflictDoNothing();
}

export async function listReviews(
  env: Env,
  runId: string,
  query: { limit: number; cursor?: string; index?: number },
): Promise<ReviewList> {
  const offset = Math.max(0, Number.parseInt(query.cursor ?? "", 10) || 0);
  const found = await database(env)
    .select(reviewColumns)
    .from(reviews)
    .where(and(eq(reviews.run_id, runId), query.index === undefined ? undefined : eq(reviews.index, query.index)))
    .orderBy(asc(reviews.index), asc(reviews.model), asc(reviews.mode))
    .limit(query.limit + 1)
    .offset(offset);
  const { rows, next } = page(found, query.limit, () => String(offset + query.limit));
  return { reviews: rows, next };
}
