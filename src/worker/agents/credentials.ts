import { Buffer } from "node:buffer";
import { createHmac, timingSafeEqual } from "node:crypto";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { tenantOf } from "../storage/database.ts";

/** Derived, so that there is nothing to store or to lose in a restart. */
function derived(env: Env, ...purpose: (string | number)[]): Buffer {
  if (!env.TAU_EDGE_SECRET)
    throw new Problem(503, "no_secret", "This deployment cannot sign requests. Set its TAU_EDGE_SECRET secret.");
  return createHmac("sha256", env.TAU_EDGE_SECRET).update(JSON.stringify(purpose)).digest();
}

/** Signs a tenant's requests to its agents, unless a run brings a secret of its own. */
export function signingSecret(env: Env): string {
  return `whsec_${derived(env, "agent signature", tenantOf(env)).toString("base64")}`;
}

/** Opens the MCP endpoint of one simulation, for as long as it lasts. */
export function mcpToken(env: Env, runId: string, index: number): string {
  return `mcp_${derived(env, "mcp", runId, index).toString("base64url")}`;
}

export function isMcpToken(env: Env, runId: string, index: number, token: string): boolean {
  const [given, wanted] = [Buffer.from(token), Buffer.from(mcpToken(env, runId, index))];
  return given.length === wanted.length && timingSafeEqual(given, wanted);
}
