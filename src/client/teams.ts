import type {
  Allowance,
  AuditList,
  Identity,
  Key,
  KeyList,
  KeyRequest,
  Link,
  LinkStatus,
  NewKey,
  Secret,
  SecretList,
  SecretRequest,
  Tenant,
  TenantChange,
  TenantList,
  UsageList,
} from "../api/tenants.ts";
import { asTenant, type PageQuery, route, type Transport } from "./transport.ts";

/** `/v1/keys`. The administrator manages every tenant's, and a key that may administer its own tenant's. */
export interface Keys {
  /** The tenant and scopes of the client's own key. */
  whoami(): Promise<Identity>;
  /** Creates the tenant too, if it is new. The answer is the only place where the key is shown. */
  create(request: KeyRequest): Promise<NewKey>;
  list(query?: PageQuery): Promise<KeyList>;
  revoke(id: string): Promise<Key>;
}

/** `/v1/tenants`, for the administrator. */
export interface Tenants {
  list(query?: PageQuery): Promise<TenantList>;
  get(name: string): Promise<Tenant>;
  change(name: string, change: TenantChange): Promise<Tenant>;
}

/** `/v1/secrets`: provider keys, which can be written and never read. The administrator names the `tenant`. */
export interface Secrets {
  list(tenant?: string): Promise<SecretList>;
  set(name: string, request: SecretRequest, tenant?: string): Promise<Secret>;
  delete(name: string, tenant?: string): Promise<Secret>;
}

/** What has been used, and by whom. The administrator sees every tenant's, or names one. */
export interface Usage {
  months(query?: PageQuery & { month?: string }, tenant?: string): Promise<UsageList>;
  /** The quotas, beside what counts against them now. */
  quotas(tenant?: string): Promise<Allowance>;
  audit(query?: PageQuery, tenant?: string): Promise<AuditList>;
}

/** The link by which anyone can read one run. */
export interface Links {
  /** Any earlier link to the run stops working. */
  publish(runId: string): Promise<Link>;
  status(runId: string): Promise<LinkStatus>;
  revoke(runId: string): Promise<void>;
}

/** What a service that is shared between teams adds to a client. */
export interface Teams {
  keys: Keys;
  tenants: Tenants;
  secrets: Secrets;
  usage: Usage;
  links: Links;
}

export function teams({ json, send }: Transport): Teams {
  return {
    keys: {
      whoami: () => json("GET", "/v1/whoami"),
      create: (request) => json("POST", "/v1/keys", { json: request }),
      list: (query) => json("GET", "/v1/keys", { query }),
      revoke: (id) => json("DELETE", route`/v1/keys/${id}`),
    },
    tenants: {
      list: (query) => json("GET", "/v1/tenants", { query }),
      get: (name) => json("GET", route`/v1/tenants/${name}`),
      change: (name, change) => json("PATCH", route`/v1/tenants/${name}`, { json: change }),
    },
    secrets: {
      list: (tenant) => json("GET", "/v1/secrets", { headers: asTenant(tenant) }),
      set: (name, request, tenant) =>
        json("PUT", route`/v1/secrets/${name}`, { json: request, headers: asTenant(tenant) }),
      delete: (name, tenant) => json("DELETE", route`/v1/secrets/${name}`, { headers: asTenant(tenant) }),
    },
    usage: {
      months: (query, tenant) => json("GET", "/v1/usage", { query, headers: asTenant(tenant) }),
      quotas: (tenant) => json("GET", "/v1/quotas", { headers: asTenant(tenant) }),
      audit: (query, tenant) => json("GET", "/v1/audit", { query, headers: asTenant(tenant) }),
    },
    links: {
      publish: (runId) => json("POST", route`/v1/runs/${runId}/link`),
      status: (runId) => json("GET", route`/v1/runs/${runId}/link`),
      async revoke(runId) {
        await send("DELETE", route`/v1/runs/${runId}/link`);
      },
    },
  };
}
