import { least } from "./routes.ts";
import { ask, send } from "./support.ts";

// What the route walk and the fuzzer must be told. A route that fits nothing here fails the walk.

const taskId = (await ask("/v1/domains/hotel/tasks?limit=1")).tasks[0].id;

export const SMALL_RUN = { domain: "hotel", task_ids: [taskId], agent_llm: "builtin/idle" };
export const EPISODE = { domain: "hotel", task_id: taskId, user_llm: "builtin/scripted", judge_llm: "none" };

export async function finishedRun(key: string, request: object = SMALL_RUN): Promise<string> {
  const { id } = await ask("/v1/runs", request, { key });
  await (await send(`/v1/runs/${id}/events`, undefined, { key })).text();
  return id;
}

const posted = (path: string, body: object) => async (key: string) => (await ask(path, body, { key })).id;

const suite = (name: string) => ({ suite: { name, defaults: SMALL_RUN } });
const WEBHOOK = { url: "https://hooks.acme.dev/tau" };

let named = 0;

async function storedSuite(key: string): Promise<string> {
  const name = `owned-${named++}`;
  await send(`/v1/suites/${name}`, suite(name), { key, method: "PUT" });
  return name;
}

/** How a tenant makes the thing that a path names, by the path up to that name. */
export const OWNED: Record<string, (key: string) => Promise<string>> = {
  "/v1/runs/{id}": (key) => finishedRun(key),
  "/v1/envs/{id}": posted("/v1/envs", { domain: "hotel" }),
  "/v1/episodes/{id}": posted("/v1/episodes", EPISODE),
  "/v1/imports/{id}": posted("/v1/imports", {}),
  "/v1/keys/{id}": posted("/v1/keys", {}),
  "/v1/suites/{name}": storedSuite,
  "/v1/jobs/{id}": async (key) => posted("/v1/jobs", { suite: await storedSuite(key) })(key),
  "/v1/hooks/{id}": async (key) => posted("/v1/hooks", { suite: await storedSuite(key), provider: "generic" })(key),
  "/v1/webhooks/{id}": posted("/v1/webhooks", WEBHOOK),
  "/v1/deliveries/{id}": async (key) => {
    await posted("/v1/webhooks", WEBHOOK)(key);
    await finishedRun(key);
    return (await ask("/v1/deliveries", undefined, { key })).deliveries[0].id;
  },
  "/v1/secrets/{name}": async (key) => {
    const secret = { value: "sk-unused", host: "llm.acme.dev" };
    return (await ask(`/v1/secrets/OWNED_${named++}`, secret, { key, method: "PUT" })).name;
  },
};

/** Making one of these has the service send something, so the fuzzer makes none. */
export const SENDING = ["/v1/webhooks/{id}", "/v1/deliveries/{id}"];

/** Paths whose names belong to no tenant, with a name that exists. */
export const SHARED: Record<string, string> = {
  "/v1/domains/{name}": "hotel",
  "/v1/benchmarks/{name}": "text",
  "/v1/blobs/{sha256}": "0".repeat(64),
};

/** These make the thing that they name, so for another tenant they make one of its own. */
export const CREATING = ["PUT /v1/secrets/{name}", "PUT /v1/suites/{name}"];

/** Every route that needs no key, and what protects it instead. */
export const KEYLESS: Record<string, string> = {
  "GET /health": "it holds nothing",
  "GET /v1/published/{token}": "the link's token",
  "GET /v1/published/{token}/results": "the link's token",
  "GET /suite.schema.json": "it holds nothing",
  "POST /v1/hooks/{id}/events": "the hook's signature",
  "POST /v1/mcp/{run}/{index}": "the conversation's own token",
  "GET /v1/mcp/{run}/{index}": "the conversation's own token",
  "DELETE /v1/mcp/{run}/{index}": "the conversation's own token",
  "POST /v1/session/redeem": "the link's token",
  "POST /v1/session/end": "it only ends the session of its own cookie",
};

/** What the Worker serves without describing it. None of it may hold a tenant's data. */
export const UNDOCUMENTED = ["GET /openapi.json", "GET /v1/openapi.json", "GET /reference", "GET /reference.css"];

/** Routes that change something, or might, and yet take a key that only reads. */
export const HARMLESS_WRITES = [
  "POST /v1/benchmarks/plan",
  "POST /v1/jobs/estimate",
  "POST /v1/runs/estimate",
  "POST /v1/session",
  "POST /v1/session/links",
];

/** Bodies that get further than the least that their schema accepts. None names a model that is called. */
const BODIES: Record<string, object> = {
  "POST /v1/runs": SMALL_RUN,
  "POST /v1/runs/estimate": SMALL_RUN,
  "POST /v1/envs": { domain: "hotel" },
  "POST /v1/envs/{id}/calls": { name: "get_reservation", arguments: "{}" },
  "POST /v1/episodes": EPISODE,
  "POST /v1/episodes/{id}/step": { content: "Hello." },
  "PUT /v1/suites/{name}": suite("any"),
  "POST /v1/jobs": suite("any"),
  "POST /v1/jobs/estimate": suite("any"),
  "POST /v1/benchmarks/plan": { name: "text", settings: { release: "bundled" } },
  "PUT /v1/secrets/{name}": { value: "sk-unused", host: "llm.acme.dev" },
};

const bodyFor = (route) => BODIES[route.name] ?? (route.schema && least(route.schema));

/** A path up to its first parameter, and that parameter's name. */
export function firstParameter(path: string): { stem: string; name: string } | undefined {
  const [stem, name] = /^[^{]*\{(\w+)\}/.exec(path) ?? [];
  return stem ? { stem, name } : undefined;
}

/** A request for which `id` fills every parameter that names something. */
export function requestFor(route, key: string | undefined, id: string | undefined) {
  const required = route.parameters.filter((parameter) => parameter.in === "query" && parameter.required);
  return {
    key,
    values: { [firstParameter(route.path)?.name ?? ""]: id, baseline: id, task_id: taskId },
    query: Object.fromEntries(required.map(({ name, schema }) => [name, least(schema)])),
    body: bodyFor(route),
  };
}
