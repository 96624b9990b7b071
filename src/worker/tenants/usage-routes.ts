import { createRoute } from "@hono/zod-openapi";
import { PageQuery } from "../../api/runs.ts";
import { Allowance, AuditList, UsageList, UsageQuery } from "../../api/usage.ts";
import { json, needs, problems, type Router, router } from "../http/routing.ts";
import { allowanceOf } from "./admission.ts";
import { listActions } from "./audit.ts";
import { listUsage } from "./usage.ts";

export const usageRoutes: Router = router();

usageRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/usage",
    summary: "Runs, trials and spend by month. The administrator sees every tenant's",
    security: needs("read"),
    request: { query: UsageQuery },
    responses: { 200: json("A page of months", UsageList), ...problems },
  }),
  async (c) => c.json(await listUsage(c.env, c.req.valid("query")), 200),
);

usageRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/quotas",
    summary: "The tenant's quotas and grants, and what it is using",
    security: needs("read"),
    responses: { 200: json("A quota that is absent is off", Allowance), ...problems },
  }),
  async (c) => c.json(await allowanceOf(c.env), 200),
);

usageRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/audit",
    summary: "Who changed what, newest first. The administrator sees every tenant's",
    security: needs("administer"),
    request: { query: PageQuery },
    responses: { 200: json("A page of entries", AuditList), ...problems },
  }),
  async (c) => c.json(await listActions(c.env, c.req.valid("query")), 200),
);
