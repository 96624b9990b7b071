import { createRoute } from "@hono/zod-openapi";
import { RegradeReport, RegradeRequest } from "../../api/files.ts";
import { Run } from "../../api/runs.ts";
import { body, json, jsonText, needs, passedOn, problems, type Router, router } from "../http/routing.ts";
import { Problem } from "../platform/problem.ts";
import { textStream } from "../platform/streams.ts";
import { RunPath } from "../runs/routes.ts";
import { requireRun } from "../runs/service.ts";
import { regradeReport, startRegrade } from "./service.ts";

export const regradeRoutes: Router = router();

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

regradeRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/runs/{id}/changes",
    summary: "The rewards that regrading changed, and what else it found",
    security: needs("read"),
    request: { params: RunPath },
    responses: { 200: passedOn("Streamed", RegradeReport), ...problems },
  }),
  async (c) => {
    const { id, pins } = await requireRun(c.env, c.req.valid("param").id);
    if (pins.regraded) return jsonText(textStream(regradeReport(c.env, id, pins.regraded.from)));
    throw new Problem(409, "not_regraded", `${id} is not a regrade. Make one at POST /v1/runs/${id}/regrade.`, "id");
  },
);
