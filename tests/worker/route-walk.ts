import { env } from "cloudflare:workers";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { SCOPES } from "../../src/api/tenants.ts";
import { app } from "../../src/worker/app.ts";
import {
  CREATING,
  firstParameter,
  HARMLESS_WRITES,
  KEYLESS,
  OWNED,
  requestFor,
  SHARED,
  UNDOCUMENTED,
} from "./owned.ts";
import { call, newKey, outcome, ROUTES } from "./routes.ts";
import { ADMINISTRATOR, ask, send } from "./support.ts";

const LEVELS = [...SCOPES, "administrator"];

describe("the walk over every route", () => {
  const stranger: Record<string, string> = {};
  const things: Record<string, string> = {};
  const owners: Record<string, string> = { administrator: ADMINISTRATOR };
  let revoked: string;

  beforeAll(async () => {
    vi.spyOn(globalThis, "fetch").mockImplementation(async () => new Response(null, { status: 204 }));
    for (const scope of SCOPES) stranger[scope] = await newKey("stranger", scope);
    owners.tenant = await newKey("owner", "administer");
    for (const [stem, make] of Object.entries(OWNED)) things[stem] = await make(owners.tenant);
    const made = await ask("/v1/keys", { tenant: "owner", scopes: ["administer"] });
    await send(`/v1/keys/${made.id}`, undefined, { method: "DELETE" });
    revoked = made.key;
  });

  test("finds every route in the document, and those without a key on a list", () => {
    const served = app.routes
      .filter(({ path }) => !path.endsWith("*"))
      .map(({ method, path }) => `${method} ${path.replace(/:(\w+)/g, "{$1}")}`);
    const documented = ROUTES.flatMap(({ name, path }) => [name, `ALL ${path}`]);
    expect(new Set(served.filter((name) => !documented.includes(name)))).toEqual(new Set(UNDOCUMENTED));
    const keyless = ROUTES.filter(({ access }) => access === null).map(({ name }) => name);
    expect(new Set(keyless)).toEqual(new Set(Object.keys(KEYLESS)));
  });

  test.each(ROUTES.filter(({ access }) => access !== null))("$name", async (route) => {
    const { stem = "" } = firstParameter(route.path) ?? {};
    const as = async (key: string | undefined, id = things[stem] ?? SHARED[stem]) =>
      outcome(await call(route, requestFor(route, key, id)));

    expect(LEVELS, "Add the route with `define`").toContain(route.access);
    if (route.method !== "GET" && !HARMLESS_WRITES.includes(route.name)) expect(route.access).not.toBe("read");
    expect(await as(undefined)).toMatchObject({ status: 401, code: "no_key" });
    expect(await as("tau_wrong")).toMatchObject({ status: 401, code: "wrong_key" });
    expect(await as(revoked)).toMatchObject({ status: 401, code: "key_revoked" });
    for (const narrow of LEVELS.slice(0, LEVELS.indexOf(route.access)))
      expect((await as(stranger[narrow])).status, `with the scope ${narrow}`).toBe(403);
    if (route.access === "administrator") return;

    if (!stem || stem in SHARED) {
      const response = await call(route, requestFor(route, await newKey("onlooker", route.access), SHARED[stem]));
      expect([401, 403, 500]).not.toContain(response.status);
      const text =
        route.method === "GET" && /json/.test(response.headers.get("content-type")) ? await response.text() : "";
      for (const id of Object.values(things)) expect(text).not.toContain(id);
      return;
    }
    expect(Object.keys(OWNED), "Say in tests/worker/owned.ts whose this is").toContain(stem);
    if (CREATING.includes(route.name)) return;
    const id = route.method === "DELETE" ? await OWNED[stem](owners.tenant) : things[stem];
    const absent = id.replace(/.$/, (last) => (last === "z" ? "y" : "z"));
    const [foreign, missing] = [await as(stranger.administer, id), await as(stranger.administer, absent)];
    expect(foreign.status, foreign.detail).toBe(404);
    expect(foreign).toEqual({ ...missing, detail: missing.detail.replaceAll(absent, id) });
    // Otherwise the 404 could be that of a request which reaches nobody's.
    const own = await as(owners.tenant, id);
    expect(own.code, own.detail).not.toBe(foreign.code);
    expect(own.status, own.detail).toBeLessThan(500);
  });

  test("a tenant cannot reach the administrator's things, nor act as another tenant", async () => {
    const key = stranger.administer;
    const [run, environment] = [
      await OWNED["/v1/runs/{id}"](ADMINISTRATOR),
      await OWNED["/v1/envs/{id}"](ADMINISTRATOR),
    ];
    const own = await OWNED["/v1/runs/{id}"](key);
    for (const path of [`/v1/runs/${run}`, `/v1/envs/${environment}/changes`, `/v1/runs/${own}/compare/${run}`])
      expect((await send(path, undefined, { key })).status, path).toBe(404);
    const list = ROUTES.find(({ name }) => name === "GET /v1/runs");
    const acting = (key: string) => call(list, { key, headers: { "tau-edge-tenant": "owner" } });
    expect((await acting(key)).status).toBe(404);
    expect(await (await acting(ADMINISTRATOR)).text()).toContain(things["/v1/runs/{id}"]);
  });

  test("a deployment with no administrator's key serves no route", async () => {
    for (const { method, path } of ROUTES) {
      const request = { method, headers: { authorization: `Bearer ${owners.tenant}` } };
      const response = await app.request(path.replace(/\{\w+\}/g, "0"), request, { ...env, TAU_EDGE_API_KEY: "" });
      expect(await outcome(response), path).toMatchObject({ status: 503, code: "no_administrator" });
    }
  });
});
