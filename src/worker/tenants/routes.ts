import { createRoute } from "@hono/zod-openapi";
import { z } from "zod";
import { PageQuery } from "../../api/runs.ts";
import {
  Allowance,
  AuditList,
  Secret,
  SecretList,
  SecretName,
  SecretRequest,
  Tenant,
  TenantChange,
  TenantList,
  UsageList,
  UsageQuery,
} from "../../api/tenants.ts";
import { body, json, needs, problems, type Router, router } from "../http/routing.ts";
import { listActions } from "./audit.ts";
import { deleteSecret, listSecrets, saveSecret } from "./provider-keys.ts";
import { allowanceOf } from "./quotas.ts";
import { changeTenant, listTenants, requireTenant } from "./tenancy.ts";
import { listUsage } from "./usage.ts";

const TenantPath = z.object({ name: z.string().max(200) });
const SecretPath = z.object({ name: SecretName });

export const tenantRoutes: Router = router();

tenantRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants",
    summary: "List tenants by name",
    security: needs("administrator"),
    request: { query: PageQuery },
    responses: { 200: json("A page of tenants", TenantList), ...problems },
  }),
  async (c) => c.json(await listTenants(c.env, c.req.valid("query")), 200),
);

tenantRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/tenants/{name}",
    summary: "A tenant's quotas and grants",
    security: needs("administrator"),
    request: { params: TenantPath },
    responses: { 200: json("The tenant", Tenant), ...problems },
  }),
  async (c) => c.json(await requireTenant(c.env, c.req.valid("param").name), 200),
);

tenantRoutes.openapi(
  createRoute({
    method: "patch",
    path: "/v1/tenants/{name}",
    summary: "Set a tenant's quotas, or the providers whose deployment keys serve it",
    security: needs("administrator"),
    request: { params: TenantPath, body: body(TenantChange) },
    responses: { 200: json("The tenant", Tenant), ...problems },
  }),
  async (c) => {
    const tenant = await changeTenant(c.env, c.req.valid("param").name, c.req.valid("json"));
    const quotas = Object.entries(tenant.quotas).map(([name, limit]) => `${name} ${limit}`);
    const detail = `quotas: ${quotas.join(", ") || "none"}; grants: ${tenant.grants.join(", ") || "none"}`;
    c.set("audited", { tenant: tenant.name, detail });
    return c.json(tenant, 200);
  },
);

tenantRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/secrets",
    summary: "The names and hosts of the tenant's provider keys. No route gives their values",
    security: needs("read"),
    responses: { 200: json("All of them", SecretList), ...problems },
  }),
  async (c) => c.json({ secrets: await listSecrets(c.env) }, 200),
);

tenantRoutes.openapi(
  createRoute({
    method: "put",
    path: "/v1/secrets/{name}",
    summary: "Store a provider key, encrypted, for one host",
    security: needs("administer"),
    request: { params: SecretPath, body: body(SecretRequest) },
    responses: { 200: json("The secret, without its value", Secret), ...problems },
  }),
  async (c) => {
    const secret = await saveSecret(c.env, c.req.valid("param").name, c.req.valid("json"));
    c.set("audited", { detail: secret.origin });
    return c.json(secret, 200);
  },
);

tenantRoutes.openapi(
  createRoute({
    method: "delete",
    path: "/v1/secrets/{name}",
    summary: "Delete a provider key",
    security: needs("administer"),
    request: { params: SecretPath },
    responses: { 200: json("The secret that was deleted", Secret), ...problems },
  }),
  async (c) => c.json(await deleteSecret(c.env, c.req.valid("param").name), 200),
);

tenantRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/usage",
    summary: "Runs, trials and spend by month. The administrator sees every tenant's",
    security: needs("read"),
    request: { query: UsageQuery },
    responses: { 200: json("A page of months", UsageList), ...problems },
  }),
  async (c) => c.json(await listUsage(c.env, c.req.valid("query")), 200),
);

tenantRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/quotas",
    summary: "The tenant's quotas and grants, and what it is using",
    security: needs("read"),
    responses: { 200: json("A quota that is absent is off", Allowance), ...problems },
  }),
  async (c) => c.json(await allowanceOf(c.env), 200),
);

tenantRoutes.openapi(
  createRoute({
    method: "get",
    path: "/v1/audit",
    summary: "Who changed what, newest first. The administrator sees every tenant's",
    security: needs("administer"),
    request: { query: PageQuery },
    responses: { 200: json("A page of entries", AuditList), ...problems },
  }),
  async (c) => c.json(await listActions(c.env, c.req.valid("query")), 200),
);
