import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import packageJson from "../../../package.json" with { type: "json" };
import { json, needs, problems, type Router, router } from "../http/routing.ts";
import { runObject } from "../runs/run-object.ts";
import { activeRunIds } from "../storage/runs.ts";

export const serviceRoutes: Router = router();

serviceRoutes.openapi(
  createRoute({
    method: "get",
    path: "/health",
    summary: "Whether the service is ready",
    security: [],
    responses: { 200: json("It is", z.object({ status: z.literal("ok"), version: z.string() })) },
  }),
  (c) => c.json({ status: "ok" as const, version: packageJson.version }, 200),
);

serviceRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/wake",
    summary: "Have unfinished runs start their trials again now, instead of at their next sweep",
    security: needs("administrator"),
    responses: { 200: json("The runs that were woken", z.object({ runs: z.array(z.string()) })), ...problems },
  }),
  async (c) => {
    const runs = await activeRunIds(c.env);
    await Promise.all(runs.map((id) => runObject(c.env, id).wake()));
    return c.json({ runs }, 200);
  },
);
