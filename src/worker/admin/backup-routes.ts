import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { BackupManifest, ObjectKey, ObjectList, RowPage, RunSnapshot, Snapshot } from "../../api/backup.ts";
import { PageQuery } from "../../api/runs.ts";
import { json, needs, passedOn, problems, type Router, router } from "../http/routing.ts";
import { Problem } from "../platform/problem.ts";
import { RunPath } from "../runs/routes.ts";
import { runObject } from "../runs/run-object.ts";
import { TrialPath } from "../runs/trial-routes.ts";
import { simulationObject } from "../trials/stubs.ts";
import { manifestOf } from "./backup-manifest.ts";
import { readRows } from "./backup-rows.ts";

export const TablePath = z.object({ table: z.string().max(200) });

const BYTES = "application/octet-stream";
const security = needs("administrator");

export const backupRoutes: Router = router();

backupRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/backup",
    summary: "What a backup of this deployment is made of",
    security,
    responses: { 200: json("The manifest", BackupManifest), ...problems },
  }),
  async (c) => c.json(await manifestOf(c.env), 200),
);

backupRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/backup/tables/{table}",
    summary: "List a table's rows, as they are stored",
    security,
    request: { params: TablePath, query: PageQuery.pick({ cursor: true }) },
    responses: { 200: json("A page of rows", RowPage), ...problems },
  }),
  async (c) => c.json(await readRows(c.env, c.req.valid("param").table, c.req.valid("query").cursor), 200),
);

backupRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/backup/objects",
    summary: "List the bucket's objects",
    security,
    request: { query: PageQuery.extend({ cursor: z.string().max(1024).optional() }) },
    responses: { 200: json("A page of objects", ObjectList), ...problems },
  }),
  async (c) => {
    const { limit, cursor } = c.req.valid("query");
    const listed = await c.env.BUCKET.list({ limit, startAfter: cursor, include: ["customMetadata"] });
    const objects = listed.objects.map(({ key, customMetadata }) => ({
      key,
      metadata: String(new URLSearchParams(customMetadata)) || undefined,
    }));
    return c.json({ objects, next: listed.truncated ? (objects.at(-1)?.key ?? cursor ?? "") : null }, 200);
  },
);

backupRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/backup/object",
    summary: "One object of the bucket",
    security,
    request: { query: z.object({ key: ObjectKey }) },
    responses: { 200: passedOn("Its bytes", z.string(), BYTES), ...problems },
  }),
  async (c) => {
    const stored = await c.env.BUCKET.get(c.req.valid("query").key);
    if (!stored) throw new Problem(404, "unknown_object", "No object has that key.", "key");
    return new Response(stored.body, { headers: { "content-type": BYTES } });
  },
);

backupRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/backup/runs/{id}",
    summary: "What a run's object stores",
    security,
    request: { params: RunPath },
    responses: { 200: json("The snapshot", RunSnapshot), ...problems },
  }),
  async (c) => {
    const { state, trials } = await runObject(c.env, c.req.valid("param").id).snapshot();
    return c.json({ state, trials: [...trials] }, 200);
  },
);

backupRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/backup/runs/{id}/simulations/{index}",
    summary: "What an unfinished trial's object stores",
    security,
    request: { params: TrialPath },
    responses: { 200: json("The snapshot", Snapshot), ...problems },
  }),
  async (c) => {
    const { id, index } = c.req.valid("param");
    return c.json({ state: await simulationObject(c.env, id, index).snapshot() }, 200);
  },
);
