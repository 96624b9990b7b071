import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { Job, JobFormat, JobList, JobQuery, JobRequest, JobResumeRequest } from "../../api/jobs.ts";
import { junitOf } from "../../suites/junit.ts";
import { summaryOf } from "../../suites/summary.ts";
import { body, json, needs, passedOn, problems, type Router, router } from "../http/routing.ts";
import type { Env } from "../platform/env.ts";
import { planCells } from "./cells.ts";
import { jobObject } from "./job-object.ts";
import { taskRecords } from "./records.ts";
import { resumeJob } from "./resume.ts";
import { expandOrder, type Order, startJob } from "./start.ts";
import { cellsOf, listJobs, requireJob, showJob } from "./store.ts";
import { openSuite } from "./suites.ts";

const params = z.object({ id: z.string().max(200) });
const responses = { 200: json("The job", Job), ...problems };

const shownJob = async (env: Env, id: string): Promise<Job> => showJob(env, await requireJob(env, id));

export const jobRoutes: Router = router();

jobRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/jobs",
    summary: "Run a suite. It cancels the unfinished jobs of older commits of its branch or pull request",
    security: needs("run"),
    request: { body: body(JobRequest) },
    responses: { 201: json("The job", Job), ...problems },
  }),
  async (c) => {
    const { suite, files, source, baseline } = c.req.valid("json");
    const content = typeof suite === "string" ? await openSuite(c.env, suite) : { suite, files: {} };
    const order: Order = {
      suite: content.suite,
      files: { ...content.files, ...files },
      source: source ?? {},
      baseline,
      trigger: "api",
    };
    await planCells(c.env, expandOrder(order), order.files);
    return c.json(await showJob(c.env, (await startJob(c.env, order)).job), 201);
  },
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs",
    summary: "List jobs, newest first",
    security: needs("read"),
    request: { query: JobQuery },
    responses: { 200: json("A page of jobs", JobList), ...problems },
  }),
  async (c) => c.json(await listJobs(c.env, c.req.valid("query")), 200),
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}",
    summary: "A job's progress and verdict",
    security: needs("read"),
    request: { params },
    responses,
  }),
  async (c) => c.json(await shownJob(c.env, c.req.valid("param").id), 200),
);

jobRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/jobs/{id}/export",
    summary: "A job as a Markdown summary or a JUnit report",
    security: needs("read"),
    request: { params, query: z.object({ format: JobFormat.default("markdown") }) },
    responses: { 200: passedOn("The file", z.string(), "text/markdown"), ...problems },
  }),
  async (c) => {
    const job = await shownJob(c.env, c.req.valid("param").id);
    if (c.req.valid("query").format === "markdown")
      return c.body(summaryOf(job), 200, { "content-type": "text/markdown; charset=utf-8" });
    const records = (await cellsOf(c.env, job.id)).map(async ({ run_id, gate }) => ({
      tasks: await taskRecords(c.env, run_id),
      flaky: gate.flaky ?? [],
    }));
    return c.body(junitOf(job, await Promise.all(records)), 200, { "content-type": "application/xml" });
  },
);

jobRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/jobs/{id}/cancel",
    summary: "Cancel a job and its runs",
    security: needs("run"),
    request: { params },
    responses,
  }),
  async (c) => {
    const { id } = await requireJob(c.env, c.req.valid("param").id);
    await jobObject(c.env, id).cancel(id, "It was cancelled.");
    return c.json(await shownJob(c.env, id), 200);
  },
);

jobRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/jobs/{id}/resume",
    summary: "Go on with every trial that has no score, and apply the gate again",
    security: needs("run"),
    request: { params, body: { ...body(JobResumeRequest), required: false } },
    responses,
  }),
  async (c) => {
    const job = await requireJob(c.env, c.req.valid("param").id);
    await resumeJob(c.env, job, c.req.valid("json") ?? {});
    return c.json(await shownJob(c.env, job.id), 200);
  },
);
