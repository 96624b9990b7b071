import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { PageQuery } from "../../api/runs.ts";
import { Identity, Key, KeyList, KeyRequest, NewKey } from "../../api/tenants.ts";
import { body, json, needs, problems, type Router, router } from "../http/routing.ts";
import { createKey, listKeys, revokeKey } from "./keys.ts";

export const keyRoutes: Router = router();

keyRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/whoami",
    summary: "The tenant and scopes of the caller's key",
    security: needs("read"),
    responses: { 200: json("The caller", Identity), ...problems },
  }),
  (c) => c.json(c.var.caller, 200),
);

keyRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/keys",
    summary: "Make a key, and its tenant if that is new",
    security: needs("administer"),
    request: { body: body(KeyRequest) },
    responses: { 201: json("The key, shown this once", NewKey), ...problems },
  }),
  async (c) => {
    const key = await createKey(c.env, c.req.valid("json"));
    c.set("audited", { tenant: key.tenant, detail: `${key.id} (${key.scopes.join(", ")})` });
    return c.json(key, 201, { "cache-control": "no-store" });
  },
);

keyRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/keys",
    summary: "List keys, newest first. The administrator sees every tenant's",
    security: needs("administer"),
    request: { query: PageQuery },
    responses: { 200: json("A page of keys", KeyList), ...problems },
  }),
  async (c) => c.json(await listKeys(c.env, c.req.valid("query")), 200),
);

keyRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/keys/{id}",
    summary: "Revoke a key",
    security: needs("administer"),
    request: { params: z.object({ id: z.string().max(200) }) },
    responses: { 200: json("The key, which no longer works", Key), ...problems },
  }),
  async (c) => {
    const key = await revokeKey(c.env, c.req.valid("param").id);
    c.set("audited", { tenant: key.tenant, detail: key.id });
    return c.json(key, 200);
  },
);
