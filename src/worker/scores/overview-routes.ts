import { createRoute } from "@hono/zod-openapi";
import { streamSSE } from "hono/streaming";
import { z } from "zod";
import { FoundRuns, Grid, RunPolicy, RunSearch, SeriesList } from "../../api/overview.ts";
import { Task } from "../../core/tasks.ts";
import { json, jsonText, needs, passedOn, problems, type Router, router } from "../http/routing.ts";
import { Problem } from "../platform/problem.ts";
import { headOf } from "../runs/results-file.ts";
import { RunPath } from "../runs/routes.ts";
import { runObject } from "../runs/run-object.ts";
import { requireRun } from "../runs/service.ts";
import { TrialPath } from "../runs/trial-routes.ts";
import { runTask } from "../trials/stored.ts";
import { simulationObject } from "../trials/stubs.ts";
import { gridOf } from "./grid.ts";
import { listSeries, searchRuns } from "./search.ts";

const LOOK_GAP_MS = 250;
/** Each look is two subrequests, of which an invocation has 10,000. */
const LOOKS_A_STREAM = 2000;

const read = { method: "get" as const, security: needs("read") };

export const overviewRoutes: Router = router();

overviewRoutes.openapi(
  createRoute({
    ...read,
    path: "/v1/search/runs",
    summary: "Search, filter and sort runs, each with its pass^1 and interval",
    request: { query: RunSearch },
    responses: { 200: json("A page of runs", FoundRuns), ...problems },
  }),
  async (c) => c.json(await searchRuns(c.env, c.req.valid("query")), 200),
);

overviewRoutes.openapi(
  createRoute({
    ...read,
    path: "/v1/series",
    summary: "The names that runs have: those with one name are a series",
    responses: { 200: json("The series", SeriesList), ...problems },
  }),
  async (c) => c.json(await listSeries(c.env), 200),
);

overviewRoutes.openapi(
  createRoute({
    ...read,
    path: "/v1/runs/{id}/grid",
    summary: "The state of every trial, by task",
    request: { params: RunPath },
    responses: { 200: json("The grid", Grid), ...problems },
  }),
  async (c) => c.json(await gridOf(c.env, await requireRun(c.env, c.req.valid("param").id)), 200),
);

overviewRoutes.openapi(
  createRoute({
    ...read,
    path: "/v1/runs/{id}/tasks/{task_id}",
    summary: "A task as the run had it",
    request: { params: RunPath.extend({ task_id: z.string().max(1000) }) },
    responses: { 200: passedOn("The task", Task), ...problems },
  }),
  async (c) => {
    const { id, task_id } = c.req.valid("param");
    const task = await runTask(c.env, await requireRun(c.env, id), task_id);
    if (task) return jsonText(JSON.stringify(task));
    throw new Problem(404, "unknown_task", `Neither the run nor its domain has the task "${task_id}".`, "task_id");
  },
);

overviewRoutes.openapi(
  createRoute({
    ...read,
    path: "/v1/runs/{id}/policy",
    summary: "The policy that the run's agent was given",
    request: { params: RunPath },
    responses: { 200: json("The policy", RunPolicy), ...problems },
  }),
  async (c) => {
    const head = JSON.parse(await headOf(c.env, await requireRun(c.env, c.req.valid("param").id)));
    const policy: unknown = head.info?.environment_info?.policy;
    return c.json({ policy: typeof policy === "string" ? policy : null }, 200);
  },
);

overviewRoutes.openapi(
  createRoute({
    ...read,
    path: "/v1/runs/{id}/simulations/{index}/events",
    summary: "Follow a live conversation",
    request: { params: TrialPath },
    responses: {
      200: passedOn("`messages` events, each holding the conversation so far", z.string(), "text/event-stream"),
      ...problems,
    },
  }),
  async (c) => {
    const { id, index } = c.req.valid("param");
    await requireRun(c.env, id);
    return streamSSE(c, async (stream) => {
      let sent = "";
      for (let look = 0; look < LOOKS_A_STREAM && !stream.aborted; look++) {
        if (!(await runObject(c.env, id).isLive(index))) return;
        const data = await simulationObject(c.env, id, index).transcript();
        // A trial clears itself as it finishes, and must not seem to shrink.
        if (data.length > sent.length) await stream.writeSSE({ event: "messages", data });
        sent = data;
        await stream.sleep(LOOK_GAP_MS);
      }
    });
  },
);
