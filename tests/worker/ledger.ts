import { abortAllDurableObjects, runDurableObjectAlarm } from "cloudflare:test";
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { chance } from "../../src/core/random.ts";
import { app } from "../../src/worker/app.ts";
import { newKey } from "./routes.ts";
import { args, keys, REQUEST, refusal, scripted, standIn } from "./stand-in.ts";
import { ask, send } from "./support.ts";

const CELLS = ["a", "b"];
const [TRIALS, CONCURRENCY] = [3, 2];
const until = (condition: () => unknown) => vi.waitUntil(condition, { timeout: 60_000, interval: 5 });

/** Each call costs $1, and its key names the cell that it is for. */
function requestOf(name: string, more = {}) {
  const own = { ...args(name), api_base: "https://llm.acme.dev/v1" };
  const models = { agent_llm_args: own, user_llm_args: own, judge_llm_args: own };
  return { ...REQUEST, ...models, num_trials: TRIALS, max_concurrency: CONCURRENCY, max_retries: 1, ...more };
}

let tenants = 0;
async function newTenant() {
  const key = await newKey(`ledger-${++tenants}`);
  const get = (path: string, body?: unknown) => ask(path, body, { key });
  return {
    key,
    ask: get,
    remove: (id: string) => send(`/v1/runs/${id}`, undefined, { key, method: "DELETE" }),
    spend: async () => (await get("/v1/usage")).usage[0]?.spend ?? 0,
    /** The job once it has started its runs and caught up with them. */
    async job(id: string) {
      await env.JOBS.getByName(id).refresh(id);
      return get(`/v1/jobs/${id}`);
    },
    /** The run once it has stopped and has nothing in flight. */
    async stopped(id: string) {
      await until(async () => (await env.RUNS.getByName(id).watch(-1))?.status !== "running");
      await env.RUNS.getByName(id).watch(-1);
      return get(`/v1/runs/${id}`);
    },
  };
}

async function startJob(team, max_cost: number | undefined) {
  const cells = CELLS.map((name) => ({ name, ...requestOf(name) }));
  const created = await team.ask("/v1/jobs", { suite: { name: "ledger", cells, gate: { max_cost } } });
  expect(created).toHaveProperty("cells");
  return team.job(created.id);
}

const withoutUsage = (body) =>
  Response.json({ choices: [{ message: { role: "assistant", ...scripted(body) }, finish_reason: "stop" }] });

describe("the ledger", () => {
  afterEach(() => void vi.restoreAllMocks());

  test.for(["cancel", "pause", "delete"])("counts the calls of unfinished trials at a %s", async (action) => {
    const team = await newTenant();
    const { promise: released, resolve: release } = Promise.withResolvers<void>();
    const model = standIn(({ name, signal }) => {
      if (name !== "agent 7") return undefined;
      return Promise.race([released, new Promise((_, reject) => signal.addEventListener("abort", reject))]);
    });
    const { id } = await team.ask("/v1/runs", requestOf("a"));
    await until(() => model.calls.length === 4 * CONCURRENCY);
    await (action === "delete" ? team.remove(id) : team.ask(`/v1/runs/${id}/${action}`, {}));
    release();
    // Only a pause lets the calls in flight be answered.
    const cost = (action === "pause" ? 4 : 3) * CONCURRENCY;
    if (action !== "delete") expect((await team.stopped(id)).metrics).toMatchObject({ cost, known_cost: cost });
    expect(await team.spend()).toBe(cost);
  });

  test("gives a job's cells one cap over all that is known, and says that the rest is unknown", async () => {
    const team = await newTenant();
    const model = standIn(({ name, body }) => (name === "user 2" ? withoutUsage(body) : undefined));
    const { id, cells } = await startJob(team, 12);
    const runs = await Promise.all(cells.map(({ run_id }) => team.stopped(run_id)));
    const priced = model.calls.filter(({ name }) => name !== "user 2").length;
    expect(priced).toBeGreaterThanOrEqual(12);
    expect(priced).toBeLessThanOrEqual(12 + CELLS.length * CONCURRENCY);
    expect(runs.map((run) => run.pause_reason)).toEqual(["job_budget", "job_budget"]);
    expect(await team.job(id)).toMatchObject({ status: "paused", verdict: "failed", cost: null, known_cost: priced });

    // Deleting a cell's run gives nothing back to the other.
    await team.remove(runs[0].id);
    expect(await team.ask(`/v1/runs/${runs[1].id}/resume`, {})).toMatchObject({ code: "budget_spent" });
  });

  test("keeps a job's cost, and that some is unknown, when the run that spent it is deleted", async () => {
    const team = await newTenant();
    standIn(({ name, key, body }) => (key === "a" && name === "user 2" ? withoutUsage(body) : undefined));
    const { id, cells } = await startJob(team, undefined);
    const [unpriced, priced] = await Promise.all(cells.map(({ run_id }) => team.stopped(run_id)));
    const known_cost = unpriced.metrics.known_cost + priced.metrics.cost;
    const summary = await (await send(`/v1/runs/${unpriced.id}/export?format=markdown`)).text();
    expect(summary).toContain(`cost at least $${unpriced.metrics.known_cost}.00`);
    await team.remove(unpriced.id);
    expect(await team.job(id)).toMatchObject({ cost: null, known_cost });
  });

  test("never shows a cost that a restart would take back", async () => {
    const team = await newTenant();
    const model = standIn(({ name, signal }) =>
      name === "agent 7" ? new Promise((_, reject) => signal.addEventListener("abort", reject)) : undefined,
    );
    const { id } = await team.ask("/v1/runs", requestOf("a", { max_cost: 100 }));
    const cost = async () => (await team.ask(`/v1/runs/${id}`)).metrics.cost;
    await until(() => model.calls.length === 4 * CONCURRENCY);
    expect(await cost()).toBe(3 * CONCURRENCY);
    await abortAllDurableObjects();
    expect(await cost()).toBe(3 * CONCURRENCY);
    await team.remove(id);
  });

  test("counts the doctor's first call when its client leaves during the second", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const [team, client] = [await newTenant(), new AbortController()];
    const toolCall = { index: 0, id: "1", type: "function", function: { name: "find_order", arguments: "{}" } };
    standIn(({ name, signal }) => {
      if (name === "agent 3") return { content: null, tool_calls: [toolCall] };
      client.abort();
      signal.throwIfAborted();
    });
    const { agent_llm, agent_llm_args } = requestOf("a");
    const headers = { authorization: `Bearer ${team.key}`, "content-type": "application/json" };
    const body = JSON.stringify({ agent_llm, agent_llm_args });
    await app.request("/v1/doctor", { method: "POST", headers, body, signal: client.signal }, env);
    expect(await team.spend()).toBe(1);
  });

  const step = fc.record({
    afterCalls: fc.nat(6),
    action: fc.constantFrom("pause", "pause", "resume", "resume", "resume", "retry", "cancel", "delete", "kill"),
    cell: fc.nat(CELLS.length - 1),
  });
  const scenario = fc.record({
    seed: fc.nat(),
    faults: fc.constantFrom(0, 0.15, 0.4),
    cap: fc.constantFrom(undefined, undefined, 20, 1000),
    steps: fc.array(step, { minLength: 2, maxLength: 7 }),
  });
  const FAULTS = ["500", "500", "500", "reset", "reset", "empty", "empty", "400", "401"];

  /** A provider with seeded faults, which counts for each cell the calls that it answers with a bill. */
  function billingStandIn(seed: number, faults: number) {
    const bills = Object.fromEntries(CELLS.map((name) => [name, { answered: 0, empty: 0 }]));
    const { calls } = standIn(async ({ name, nth, key, signal }) => {
      const draw = (purpose: string) => chance(seed, name, nth, purpose);
      await scheduler.wait(draw("latency") * 30);
      signal.throwIfAborted();
      const fault = draw("fails") < faults ? FAULTS[Math.floor(draw("how") * FAULTS.length)] : undefined;
      if (fault === "reset") throw new Error("Network connection lost.");
      if (fault && fault !== "empty") return refusal(Number(fault), "refused");
      bills[key].answered++;
      if (!fault) return undefined;
      bills[key].empty++;
      return { content: "" };
    });
    return { calls, bills };
  }

  async function check({ seed, faults, cap, steps }) {
    const team = await newTenant();
    const { calls, bills } = billingStandIn(seed, faults);
    const job = await startJob(team, cap);
    const ids = job.cells.map(({ run_id }) => run_id);
    const progress = () => Promise.all(ids.map((id) => env.RUNS.getByName(id).progress()));
    let [kills, costs] = [0, CELLS.map(() => 0)];
    for (const { afterCalls, action, cell } of steps) {
      const target = calls.length + afterCalls;
      await until(async () => calls.length >= target || (await progress()).every((run) => run?.status !== "running"));
      if (action === "kill") {
        kills++;
        await abortAllDurableObjects();
        await ask("/v1/wake", {});
        // The runtime would take seconds to run the interrupted alarms again.
        const trials = ids.flatMap((id) => Array.from({ length: TRIALS }, (_, index) => `${id}/${index}`));
        await Promise.all(ids.map((id) => runDurableObjectAlarm(env.RUNS.getByName(id))));
        for (const name of trials) void runDurableObjectAlarm(env.SIMULATIONS.getByName(name)).catch(() => {});
      } else if (action === "delete") await team.remove(ids[cell]);
      else await team.ask(`/v1/runs/${ids[cell]}/${action}`, keys(CELLS[cell]));
      const now = (await progress()).map((run, at) => run?.metrics.cost ?? costs[at]);
      for (const [at, cost] of now.entries())
        expect(cost, "a run's cost never falls").toBeGreaterThanOrEqual(costs[at]);
      costs = now;
    }

    let total = 0;
    for (const [at, id] of ids.entries()) {
      const run = await team.stopped(id);
      const booked = await env.DB.prepare("select total(spend) as n from usage where source = ?").bind(id).first("n");
      const { answered, empty } = bills[CELLS[at]];
      // A kill loses each trial's call in flight, with the empty replies that it was asked again after.
      expect(booked).toBeGreaterThanOrEqual(answered - (kills && kills * CONCURRENCY + empty));
      expect(booked).toBeLessThanOrEqual(answered);
      if (run.code !== "unknown_run") expect(run.metrics.cost).toBe(booked);
      total += booked;
    }
    expect([(await team.job(job.id)).cost, await team.spend()]).toEqual([total, total]);
    if (cap) expect(total).toBeLessThanOrEqual(cap + CELLS.length * CONCURRENCY * (1 + kills));
  }

  test("books what the provider answered for, whatever happens to the runs", async () => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    await fc.assert(fc.asyncProperty(scenario, check), { seed: 16, numRuns: 15, endOnFailure: true });
  });
});
