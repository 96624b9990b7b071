// A Worker that breaks each rule on request. `POST /NAME` runs an action with the body's arguments.
import { DurableObject } from "cloudflare:workers";

const text = (length, character = "x") => character.repeat(length);
const outcome = (promise) =>
  promise.then(
    () => "ok",
    ({ message }) => message,
  );

async function repeat(count, step) {
  const results = [];
  for (let index = 0; index < count; index++) results.push(await step(index));
  return results;
}

export class Sample extends DurableObject {
  #visits = 0;

  visit() {
    return ++this.#visits;
  }

  count(...values) {
    return values.length;
  }

  nest(calls) {
    return calls > 1 ? this.env.OBJECTS.getByName(`nested ${calls}`).nest(calls - 1) : "bottom";
  }

  async fetch(request) {
    const calls = Number(await request.text());
    if (calls === 1) return new Response("bottom");
    return this.env.OBJECTS.getByName(`nested ${calls}`).fetch(request.url, { method: "POST", body: `${calls - 1}` });
  }

  /** No call is nested in the code, but each callback becomes this object's latest request. */
  poll(rounds, callsBack) {
    return repeat(rounds, () => this.env.OBJECTS.getByName("polled").answer(callsBack && this.ctx.id.name));
  }

  async answer(caller) {
    if (caller) await this.env.OBJECTS.getByName(caller).visit();
  }

  query(count) {
    return repeat(count, () => outcome(this.env.DB.prepare("select 1").run()));
  }

  async store(api, value) {
    const { storage } = this.ctx;
    if (api === "kv") storage.kv.put("key", { value });
    if (api === "put") await storage.put({ key: [value] });
    if (api === "sql") storage.sql.exec("select length(?)", value);
  }
}

const LOADED = {
  compatibilityDate: "2026-12-01",
  mainModule: "main.js",
  modules: { "main.js": "export default { fetch: () => new Response() }" },
};

const CALLS = {
  d1: (env) => env.DB.prepare("create table if not exists notes (a, b)").run(),
  r2: (env) => env.BUCKET.head("key"),
  queue: (env) => env.QUEUE.send("message"),
  object: (env) => env.OBJECTS.getByName("called").visit(),
  loader: (env) =>
    env.LOADER.get("loaded", () => LOADED)
      .getEntrypoint()
      .fetch("http://loaded/"),
};

const cache = new Map();

const ACTIONS = {
  nest: (env, calls) => env.OBJECTS.getByName("first").nest(calls),
  nestFetch: async (env, calls) =>
    (await env.OBJECTS.getByName("first").fetch("http://object/", { method: "POST", body: `${calls}` })).text(),
  object: (env, name, method, ...values) => env.OBJECTS.getByName(name)[method](...values),
  calls: (env, service, count) => repeat(count, () => outcome(CALLS[service](env))),
  fetches: (_, count) => repeat(count, () => outcome(fetch("data:,"))),
  // Query builders such as Drizzle's start a query from `then`, and an export makes its own from a stream's `pull`.
  async queries(env, count) {
    const builder = {
      // biome-ignore lint/suspicious/noThenProperty: it stands for a query builder.
      then: (...handlers) =>
        env.DB.prepare("select 1")
          .run()
          .then(...handlers),
    };
    let left = count;
    const pull = async (stream) =>
      left-- > 0 ? stream.enqueue(await outcome(Promise.resolve(builder))) : stream.close();
    return Array.fromAsync(new ReadableStream({ pull }));
  },
  parameters: (env, count) =>
    env.DB.prepare(`select 1 where 1 in (${Array(count).fill("?")})`)
      .bind(...Array(count).fill(1))
      .first("1"),
  async insert(env, rows, bytes) {
    await CALLS.d1(env);
    const values = Array.from({ length: 2 * rows }, (_, index) => text(bytes / 2, String(index)));
    await env.DB.batch([env.DB.prepare(`insert into notes values ${Array(rows).fill("(?, ?)")}`).bind(...values)]);
  },
  store: (env, api, ...size) => env.OBJECTS.getByName("store").store(api, text(...size)),
  async send(env, messages, bytes) {
    await env.QUEUE.sendBatch(Array(messages).fill({ body: text(bytes) }));
  },
  put: (env, ...keys) => repeat(keys.length, (index) => outcome(env.BUCKET.put(keys[index], "value"))),
  async putAndWait(env, key) {
    const put = () => outcome(env.BUCKET.put(key, "value"));
    const early = [await put(), await scheduler.wait(500).then(put)];
    await new Promise((resolve) => setTimeout(resolve, 500));
    return [...early, await put()];
  },
  has: async (env, key) => (await env.BUCKET.head(key)) !== null,
  async clock() {
    const read = () => [Date.now(), Date.parse(new Date().toISOString()), performance.now()];
    const hasMoved = (since) => read().map((time, index) => time > since[index]);
    const start = read();
    for (let round = 0; round < 100; round++) {
      JSON.parse(JSON.stringify(Array(10_000).fill(round)));
      await null;
    }
    const afterWork = hasMoved(start);
    await scheduler.wait(5);
    return { afterWork, afterTimer: hasMoved(start) };
  },
  async reuseStub(env) {
    const stub = env.OBJECTS.getByName("reused");
    const flags = (promise) =>
      promise.then(
        () => "ok",
        ({ retryable, overloaded }) => ({ retryable, overloaded }),
      );
    return [await flags(stub.visit()), await flags(stub.visit()), await flags(env.OBJECTS.getByName("reused").visit())];
  },
  arrivals(env, name) {
    const stub = env.OBJECTS.getByName(name);
    return Promise.all(Array.from({ length: 8 }, () => stub.visit()));
  },
  async returns(env, count) {
    const order = [];
    await Promise.all(
      Array.from({ length: count }, (_, index) => outcome(CALLS.r2(env)).then(() => order.push(index))),
    );
    return order;
  },
  /** Shares a pending promise between requests, which is safe only if the first request lives to settle it. */
  load(env, key) {
    if (!cache.has(key))
      cache.set(
        key,
        env.BUCKET.head(key).then(() => "loaded"),
      );
    return cache.get(key);
  },
};

export default {
  async fetch(request, env) {
    const [action, values] = [ACTIONS[new URL(request.url).pathname.slice(1)], await request.json()];
    try {
      return Response.json((await action(env, ...values)) ?? "ok");
    } catch (error) {
      return Response.json(error.message);
    }
  },
};
