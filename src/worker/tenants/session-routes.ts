import { createRoute } from "@hono/zod-openapi";
import type { Context } from "hono";
import { RedeemRequest, Session, SignInLink } from "../../api/session.ts";
import { bearerKey, endSession, keyOf, requireOwnOrigin, startSession, tokenFor } from "../http/credentials.ts";
import { type Api, body, json, needs, problems, type Router, router } from "../http/routing.ts";
import { Problem } from "../platform/problem.ts";

export const sessionRoutes: Router = router();

/** A session must not be able to prolong itself. */
function requireBearer(c: Context<Api>): string {
  const key = bearerKey(c);
  if (!key) throw new Problem(401, "no_key", 'Send the key itself, as "Authorization: Bearer KEY".');
  return key;
}

sessionRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/session",
    summary: "Sign a browser in: sets an HttpOnly cookie that stands for the key",
    security: needs("read"),
    responses: { 201: json("The session", Session), ...problems },
  }),
  async (c) => c.json(await startSession(c, requireBearer(c)), 201),
);

sessionRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/session/links",
    summary: "Make a token that signs a browser in for the next ten minutes",
    security: needs("read"),
    responses: { 201: json("The token", SignInLink), ...problems },
  }),
  async (c) => c.json(await tokenFor(c.env, "link", requireBearer(c)), 201),
);

sessionRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/session/redeem",
    summary: "Sign a browser in with a link's token",
    security: [],
    request: { body: body(RedeemRequest) },
    responses: { 201: json("The session", Session), ...problems },
  }),
  async (c) => {
    const key = await keyOf(c.env, "link", c.req.valid("json").token);
    if (key) return c.json(await startSession(c, key), 201);
    throw new Problem(401, "stale_link", "That link has expired. Get another with: tau-edge view --web", "token");
  },
);

sessionRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/session/end",
    summary: "Sign a browser out",
    security: [],
    responses: { 204: { description: "The cookie is removed" }, ...problems },
  }),
  (c) => {
    requireOwnOrigin(c);
    endSession(c);
    return c.body(null, 204);
  },
);
