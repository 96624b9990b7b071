import { createRoute } from "@hono/zod-openapi";
import { Estimate, LoggedCall } from "../../api/controls.ts";
import { isOver, ResumeRequest, Run, RunRequest } from "../../api/runs.ts";
import { body, json, needs, passedOn, problems, type Router, router } from "../http/routing.ts";
import { Problem } from "../platform/problem.ts";
import { textStream } from "../platform/streams.ts";
import { loggedCalls } from "../storage/calls.ts";
import { estimate } from "./estimate.ts";
import { controllerOf } from "./kinds.ts";
import { planRun } from "./planner.ts";
import { resumeRun, retryRun } from "./resume.ts";
import { RunPath } from "./routes.ts";
import { requireRun } from "./service.ts";
import { TrialPath } from "./trial-routes.ts";

const JSON_LINES = "application/x-ndjson";
const responses = { 200: json("The run", Run), ...problems };

export const controlRoutes: Router = router();

controlRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/runs/estimate",
    summary: "What a request would run and roughly cost. Nothing is started",
    security: needs("read"),
    request: { body: body(RunRequest) },
    responses: { 200: json("The estimate", Estimate), ...problems },
  }),
  async (c) => c.json(await estimate(c.env, await planRun(c.env, c.req.valid("json"))), 200),
);

controlRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/runs/{id}/pause",
    summary: "Pause a run. Its calls in flight are kept",
    security: needs("run"),
    request: { params: RunPath },
    responses,
  }),
  async (c) => {
    const run = await requireRun(c.env, c.req.valid("param").id);
    if (isOver(run.status)) throw new Problem(409, "run_over", `${run.id} is ${run.status}, so it cannot be paused.`);
    await controllerOf(c.env, run).pause("requested", "A pause was asked for.");
    return c.json(await requireRun(c.env, run.id), 200);
  },
);

controlRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/runs/{id}/cancel",
    summary: "Cancel a run, keeping the trials that have finished",
    security: needs("run"),
    request: { params: RunPath },
    responses,
  }),
  async (c) => {
    const run = await requireRun(c.env, c.req.valid("param").id);
    await controllerOf(c.env, run).cancel();
    return c.json(await requireRun(c.env, run.id), 200);
  },
);

for (const [name, summary, goOn] of [
  ["resume", "Go on with every trial that has no score, with new keys or controls", resumeRun],
  ["retry", "Have only the errored trials go on, each from the call that failed", retryRun],
] as const) {
  controlRoutes.openapi(
    createRoute({
      method: "post",
      path: `/v1/runs/{id}/${name}`,
      summary,
      security: needs("run"),
      request: { params: RunPath, body: { ...body(ResumeRequest), required: false } },
      responses,
    }),
    async (c) => c.json(await goOn(c.env, await requireRun(c.env, c.req.valid("param").id), c.req.valid("json")), 200),
  );
}

controlRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/runs/{id}/simulations/{index}/calls",
    summary: "A trial's model requests and replies, if its run has `verbose_logs`",
    security: needs("read"),
    request: { params: TrialPath },
    responses: { 200: passedOn("One call a line", LoggedCall, JSON_LINES), ...problems },
  }),
  async (c) => {
    const { id, index } = c.req.valid("param");
    const run = await requireRun(c.env, id);
    if (index >= run.progress.total)
      throw new Problem(404, "unknown_simulation", `${id} has no trial ${index}.`, "index");
    return new Response(textStream(loggedCalls(c.env, id, index)), { headers: { "content-type": JSON_LINES } });
  },
);
