import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { ExportFormat, RegradeReport } from "../../api/files.ts";
import { jsonText, needs, passedOn, problems, type Router, router } from "../http/routing.ts";
import { Problem } from "../platform/problem.ts";
import { textStream } from "../platform/streams.ts";
import { regradeReport } from "../regrades/service.ts";
import { RunPath } from "../runs/routes.ts";
import { requireRun } from "../runs/service.ts";
import { exportRun } from "./export.ts";

export const exportRoutes: Router = router();

exportRoutes.openapi(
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

exportRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/runs/{id}/export",
    summary: "A run as JSON, JSON Lines, CSV, JUnit XML or a Markdown summary",
    security: needs("read"),
    request: { params: RunPath, query: z.object({ format: ExportFormat.default("json") }) },
    responses: { 200: passedOn("Streamed", z.string(), "*/*"), ...problems },
  }),
  async (c) => exportRun(c.env, await requireRun(c.env, c.req.valid("param").id), c.req.valid("query").format),
);
