import type { Env } from "../platform/env.ts";

/** Deletes every object of R2 whose key begins with `prefix`. */
export async function deleteFolder(env: Env, prefix: string): Promise<void> {
  for (let more = true; more; ) {
    const { objects, truncated } = await env.BUCKET.list({ prefix });
    if (objects.length > 0) await env.BUCKET.delete(objects.map(({ key }) => key));
    more = truncated;
  }
}
