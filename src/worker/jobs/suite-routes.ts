import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { PageQuery } from "../../api/runs.ts";
import { StoredSuite, SuiteList, SuiteUpload } from "../../api/suites.ts";
import { suiteJsonSchema } from "../../suites/json-schema.ts";
import { body, json, jsonText, needs, passedOn, problems, type Router, router } from "../http/routing.ts";
import { deleteSuite, listSuites, requireSuite, saveSuite } from "./suites.ts";

const params = z.object({ name: z.string().max(200) });

export const suiteRoutes: Router = router();

suiteRoutes.openapi(
  createRoute({
    method: "get",
    path: "/suite.schema.json",
    summary: "The JSON Schema of a suite file",
    security: [],
    responses: { 200: passedOn("The schema", z.record(z.string(), z.unknown())) },
  }),
  () => jsonText(JSON.stringify(suiteJsonSchema())),
);

suiteRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/suites",
    summary: "List the stored suites",
    security: needs("read"),
    request: { query: PageQuery },
    responses: { 200: json("A page of suites", SuiteList), ...problems },
  }),
  async (c) => {
    const { limit, cursor } = c.req.valid("query");
    return c.json(await listSuites(c.env, limit, cursor), 200);
  },
);

suiteRoutes.openapi(
  createRoute({
    method: "put",
    path: "/v1/suites/{name}",
    summary: "Store a suite, for hooks and its schedule to run",
    security: needs("run"),
    request: { params, body: body(SuiteUpload) },
    responses: { 200: json("The suite", StoredSuite), ...problems },
  }),
  async (c) => {
    const { suite, files } = c.req.valid("json");
    return c.json(await saveSuite(c.env, c.req.valid("param").name, { suite, files: files ?? {} }), 200);
  },
);

suiteRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/suites/{name}",
    summary: "A stored suite, without its secrets",
    security: needs("read"),
    request: { params },
    responses: { 200: json("The suite", StoredSuite), ...problems },
  }),
  async (c) => c.json(await requireSuite(c.env, c.req.valid("param").name), 200),
);

suiteRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/suites/{name}",
    summary: "Remove a stored suite and its schedule. Its jobs stay",
    security: needs("run"),
    request: { params },
    responses: { 204: { description: "Removed" }, ...problems },
  }),
  async (c) => {
    await deleteSuite(c.env, c.req.valid("param").name);
    return c.body(null, 204);
  },
);
