import { createRoute } from "@hono/zod-openapi";
import { bodyLimit } from "hono/body-limit";
import { BackupManifest, RestoreCheck, Restored, Rows, Snapshot, StoredObject } from "../../api/backup.ts";
import { LIMITS } from "../../api/limits.ts";
import { limitNesting } from "../http/nesting.ts";
import { body, json, needs, problems, type Router, router } from "../http/routing.ts";
import { invalid, Problem } from "../platform/problem.ts";
import { RunPath } from "../runs/routes.ts";
import { requireRun } from "../runs/service.ts";
import { TrialPath } from "../runs/trial-routes.ts";
import { checkRestore } from "./backup-manifest.ts";
import { TablePath } from "./backup-routes.ts";
import { addRows } from "./backup-rows.ts";
import { restoreRun, restoreTrial } from "./restore-runs.ts";

/** These take more than other requests may bring, and have limits of their own. */
export const RESTORE_PATHS = ["/v1/restore/tables/*", "/v1/restore/runs/*", "/v1/restore/object"];

const tooLarge = (bytes: number): Problem => new Problem(413, "too_large", `This body may have ${bytes} bytes.`);
const security = needs("administrator");
const responses = { 200: json("How much was new", Restored), ...problems };
const limitBody = bodyLimit({
  maxSize: LIMITS.restoreBytes,
  onError() {
    throw tooLarge(LIMITS.restoreBytes);
  },
});
const middleware = [limitBody, limitNesting];

export const restoreRoutes: Router = router();

restoreRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/restore/check",
    summary: "Whether a backup fits this deployment. Nothing is changed",
    security,
    request: { body: body(BackupManifest) },
    responses: { 200: json("It does", RestoreCheck), ...problems },
  }),
  async (c) => c.json(await checkRestore(c.env, c.req.valid("json")), 200),
);

restoreRoutes.openapi(
  createRoute({
    method: "post",
    path: "/v1/restore/tables/{table}",
    summary: "Add a backup's rows to a table",
    security,
    middleware,
    request: { params: TablePath, body: body(Rows) },
    responses,
  }),
  async (c) => c.json({ added: await addRows(c.env, c.req.valid("param").table, c.req.valid("json")) }, 200),
);

restoreRoutes.openapi(
  createRoute({
    method: "put",
    path: "/v1/restore/object",
    summary: "Add a backup's object to the bucket: the body is its bytes",
    security,
    request: { query: StoredObject },
    responses,
  }),
  async (c) => {
    const length = c.req.header("content-length") ?? (c.req.raw.body ? "" : "0");
    if (!/^\d+$/.test(length)) throw invalid("content-length", "Send the object's bytes, with a Content-Length.");
    if (Number(length) > LIMITS.packPartBytes) throw tooLarge(LIMITS.packPartBytes);
    const { key, metadata } = c.req.valid("query");
    const stored = await c.env.BUCKET.put(key, length === "0" ? "" : c.req.raw.body, {
      onlyIf: new Headers({ "if-none-match": "*" }),
      customMetadata: Object.fromEntries(new URLSearchParams(metadata ?? "")),
    });
    return c.json({ added: stored ? 1 : 0 }, 200);
  },
);

restoreRoutes.openapi(
  createRoute({
    method: "put",
    path: "/v1/restore/runs/{id}",
    summary: "Give a run, whose rows are restored, its object. One that was under way is paused",
    security,
    middleware,
    request: { params: RunPath, body: body(Snapshot) },
    responses,
  }),
  async (c) => {
    const run = await requireRun(c.env, c.req.valid("param").id);
    return c.json({ added: Number(await restoreRun(c.env, run, c.req.valid("json").state)) }, 200);
  },
);

restoreRoutes.openapi(
  createRoute({
    method: "put",
    path: "/v1/restore/runs/{id}/simulations/{index}",
    summary: "Give an unfinished trial of a restored run its steps so far",
    security,
    middleware,
    request: { params: TrialPath, body: body(Snapshot) },
    responses,
  }),
  async (c) => {
    const { id, index } = c.req.valid("param");
    return c.json({ added: Number(await restoreTrial(c.env, id, index, c.req.valid("json").state)) }, 200);
  },
);
