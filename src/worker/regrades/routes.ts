import { createRoute } from "@hono/zod-openapi";
import { RegradeRequest } from "../../api/files.ts";
import { Run } from "../../api/runs.ts";
import { body, json, needs, problems, type Router, router } from "../http/routing.ts";
import { discardUpload, requireUpload } from "../imports/uploads.ts";
import { RunPath } from "../runs/routes.ts";
import { requireRun } from "../runs/service.ts";
import { startRegrade } from "./service.ts";

export const regradeRoutes: Router = router();

regradeRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/imports/{id}",
    summary: "Abandon an import",
    security: needs("run"),
    request: { params: RunPath },
    responses: { 204: { description: "Its parts are deleted" }, ...problems },
  }),
  async (c) => {
    const { id } = c.req.valid("param");
    await requireUpload(c.env, id);
    await discardUpload(c.env, id);
    return c.body(null, 204);
  },
);

regradeRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/runs/{id}/regrade",
    summary: "Grade a run's conversations again, as a new run",
    security: needs("run"),
    request: { params: RunPath, body: { ...body(RegradeRequest), required: false } },
    responses: { 201: json("The new run. A large or judged one is still running", Run), ...problems },
  }),
  async (c) => {
    const source = await requireRun(c.env, c.req.valid("param").id);
    return c.json(await startRegrade(c.env, source, c.req.valid("json") ?? {}), 201);
  },
);
