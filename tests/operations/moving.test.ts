// One data folder of the first release (commit 6db97ca) is opened, backed up, and restored into a new one.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { brotliDecompressSync, gunzipSync, gzipSync } from "node:zlib";
import { afterAll, describe, expect, test } from "vitest";
import { type Entry, readBackup, writeBackup } from "../../src/cli/backup/file.ts";
import { collect } from "../../src/cli/backup/transfer.ts";
import { type Client, createClient } from "../../src/client/index.ts";
import { createSandbox } from "../support/cli.ts";
import expected from "./first-release/expected.json" with { type: "json" };

const { finished, interrupted, environment } = expected;
const FOLDER = brotliDecompressSync(readFileSync(join(import.meta.dirname, "first-release/home.tar.br")));
const KEY = "test-administrator-key";
const ODD_OBJECT = { key: "later/ünï & co?/\u2028", metadata: "owner=a+team" };
const ODD_BYTES = new Uint8Array([0, 255, 10, 0xe2, 0x80, 0xa8]);

/** Requests are left unanswered until `open` is called. */
const model = { asked: [], gate: Promise.withResolvers<void>() };
const server = createServer(async (request, response) => {
  const { messages, stream } = await json(request);
  model.asked.push({ key: request.headers.authorization, text: JSON.stringify(messages) });
  await model.gate.promise;
  const choices = [
    { index: 0, finish_reason: "stop", [stream ? "delta" : "message"]: { role: "assistant", content: "Goodbye." } },
  ];
  const reply = JSON.stringify({ id: "stand-in", choices, usage: { prompt_tokens: 1, completion_tokens: 1 } });
  response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
  response.end(stream ? `data: ${reply}\n\ndata: [DONE]\n\n` : reply);
});
await once(server.listen(0, "127.0.0.1"), "listening");

const [source, target] = [createSandbox(), createSandbox()];
const file = join(source.folder, "backup.jsonl.gz");
execFileSync("tar", ["-xf", "-", "-C", source.folder], { input: FOLDER });

async function serve(sandbox, env = {}) {
  const variables = { TAU_EDGE_API_KEY: KEY, OPENAI_BASE_URL: `http://127.0.0.1:${server.address().port}/v1`, ...env };
  const running = sandbox.start(["serve", "--port", "0", "--log-level", "info"], variables);
  const [url] = await running.waitFor(/(?<=serving at )\S+(?=\n)/);
  const cli = (...args: string[]) => sandbox.run(args, { TAU_EDGE_URL: url, TAU_EDGE_API_KEY: KEY });
  return { url, running, cli, client: createClient({ url, key: KEY }) };
}

const old = await serve(source);
const moved = await serve(target, { TAU_EDGE_SECRET: readFileSync(join(source.home, "secret"), "utf8") });
const results = async (client: Client, id: string) => new Response(await client.runs.results(id)).json();

afterAll(async () => {
  server.close().closeAllConnections();
  await Promise.all([source.close(), target.close()]);
});

describe("a data folder of the first release", () => {
  test("holds no path of the machine that wrote it", () => {
    expect(FOLDER.toString("latin1").match(/(?<![\w./-])\/(tmp|home|root|work|dev|Users|var)\/\S{0,40}/g)).toBeNull();
  });

  test("has its finished run, whose trials open, are explained and regrade alike", async () => {
    const { client } = old;
    expect((await client.runs.list()).runs.map(({ id }) => id)).toEqual([interrupted.id, finished.id]);
    expect((await client.runs.get(finished.id)).metrics.pass_hat_k).toEqual(finished.pass_hat_k);
    const { simulations } = await results(client, finished.id);
    expect(simulations.map(({ reward_info }) => reward_info.reward)).toEqual(finished.rewards);
    const failed = finished.rewards.filter((reward) => reward === 0).length;
    expect(await client.explanations.failures(finished.id)).toMatchObject({ failed, pending: 0 });
    expect((await old.cli("report", finished.id)).code).toBe(0);
    const regraded = await client.runs.wait((await client.files.regrade(finished.id)).id);
    expect(regraded.metrics.pass_hat_k).toEqual(finished.pass_hat_k);
  });

  test("has its environment", async () => {
    expect(await old.client.envs.changes(environment.id)).toEqual(environment.changes);
  });
});

describe("backup and restore", () => {
  let tenantKey: string;
  let halfway: Entry[];

  test("a backup is taken while a run is under way, and holds no key in the clear", async () => {
    const post = { method: "POST", headers: { authorization: `Bearer ${KEY}`, "content-type": "application/json" } };
    ({ key: tenantKey } = await (await fetch(`${old.url}/v1/keys`, { ...post, body: '{"tenant": "acme"}' })).json());
    await old.client.backups.addObject(ODD_OBJECT, ODD_BYTES);
    await old.client.backups.addObject({ key: "later/empty" }, new Uint8Array());
    await old.client.backups.addObject({ key: "later/text" }, new TextEncoder().encode("\ufeffa\u2028b\r\n"));
    expect((await old.cli("backup", file)).code).toBe(0);
    expect(statSync(file).mode & 0o077).toBe(0);
    expect(gunzipSync(readFileSync(file)).toString()).not.toMatch(
      new RegExp(`key-of-a-stand-in|secret-of-a-test|${KEY}|${tenantKey}`),
    );
    expect(await old.cli("backup", file)).toMatchObject({ code: 2, stderr: expect.stringContaining("--force") });
    halfway = await Array.fromAsync(readBackup(file));
  });

  test("the first release's interrupted run goes on from its stored steps, with its key", async () => {
    expect((await old.client.runs.get(interrupted.id)).progress.finished).toBe(interrupted.finished);
    model.gate.resolve();
    const { status, progress } = await old.client.runs.wait(interrupted.id);
    expect({ status, ...progress }).toMatchObject({ status: "completed", finished: interrupted.total, unscored: 0 });
    expect(model.asked.slice(0, 2)).toEqual(
      Array(2).fill({ key: "Bearer key-of-a-stand-in", text: expect.stringContaining("call_before_the_stop") }),
    );
  });

  test.each([
    ["damaged or cut short", (bytes: Buffer) => bytes.subarray(0, -100)],
    ["is cut short", (bytes: Buffer) => gzipSync(String(gunzipSync(bytes)).replace(/\{"kind":"end".*/, ""))],
    ["is not a file that", () => '{"simulations": []}'],
    ["is empty", () => ""],
  ])("reading a spoilt file says: %s", async (cause, spoil) => {
    writeFileSync(`${file}.other`, spoil(readFileSync(file)));
    await expect(Array.fromAsync(readBackup(`${file}.other`))).rejects.toThrow(cause);
  });

  test("a file that was unpacked, and saved with a byte-order mark and CRLF, reads the same", async () => {
    writeFileSync(`${file}.other`, `\ufeff${String(gunzipSync(readFileSync(file))).replaceAll("\n", "\r\n")}`);
    expect(await Array.fromAsync(readBackup(`${file}.other`))).toEqual(halfway);
  });

  test("a backup of a later version restores nothing", async () => {
    const [manifest, ...rest] = halfway.slice(0, -1);
    await writeBackup(`${file}.other`, [{ ...manifest, migrations: ["9999_later.sql"] }, ...rest]);
    const outcome = await moved.cli("restore", `${file}.other`);
    expect(outcome).toMatchObject({ code: 2, stderr: expect.stringContaining("later tau-edge") });
    expect((await moved.client.backups.objects()).objects).toEqual([]);
  });

  test("a restore brings every row and object, and the run under way comes back paused", async () => {
    model.asked.length = 0;
    const { code, stdout, stderr } = await moved.cli("restore", file, "--json");
    expect(code, stderr).toBe(0);
    const { held, added, same_secret } = JSON.parse(stdout);
    expect({ added, same_secret }).toEqual({ added: held, same_secret: true });

    const restored = await Array.fromAsync(collect(moved.client));
    const objects = (entries) => entries.filter(({ kind }) => kind === "object");
    expect(objects(restored)).toEqual(objects(halfway));
    expect(objects(restored)).toContainEqual(
      expect.objectContaining({ ...ODD_OBJECT, content: Buffer.from(ODD_BYTES).toString("base64") }),
    );
    const rows = (entries, name) => entries.filter(({ table }) => table === name).flatMap((page) => page.rows);
    for (const table of ["results", "packs", "api_keys"]) expect(rows(restored, table)).toEqual(rows(halfway, table));
    expect(await results(moved.client, finished.id)).toEqual(await results(old.client, finished.id));
    expect((await createClient({ url: moved.url, key: tenantKey }).runs.list()).runs).toEqual([]);

    expect(await moved.client.runs.get(interrupted.id)).toMatchObject({
      status: "paused",
      progress: { finished: interrupted.finished },
    });
    expect(model.asked).toEqual([]);
    await moved.client.runs.resume(interrupted.id);
    expect((await moved.client.runs.wait(interrupted.id)).progress).toMatchObject({
      finished: interrupted.total,
      unscored: 0,
    });
    expect(model.asked.slice(0, 2)).toEqual(
      Array(2).fill({ key: "Bearer key-of-a-stand-in", text: expect.stringContaining("call_before_the_stop") }),
    );
  });

  test("a deployment in use needs --merge, which replaces nothing", async () => {
    expect(await moved.cli("restore", file)).toMatchObject({ code: 2, stderr: expect.stringContaining("--merge") });
    const { stdout } = await moved.cli("restore", file, "--merge", "--json");
    expect(JSON.parse(stdout).added).toMatchObject({ runs: 0, objects: 0 });
    expect((await moved.client.runs.get(interrupted.id)).status).toBe("completed");
  });

  test("trials that finish while a backup is being read count once, and are not played again", async () => {
    expect((await moved.cli("runs", "delete", interrupted.id)).stdout).toBe(`Deleted ${interrupted.id}\n`);
    const isEarly = ({ kind, table }) => table === "runs" || ["manifest", "run", "trial"].includes(kind);
    const late = (await Array.fromAsync(collect(old.client))).filter((entry) => !isEarly(entry));
    await writeBackup(file, [...halfway.filter(isEarly), ...late]);
    expect((await moved.cli("restore", file, "--merge")).code).toBe(0);
    const [here, there] = await Promise.all([moved, old].map(({ client }) => client.runs.get(interrupted.id)));
    expect(here).toMatchObject({ status: "completed", progress: there.progress, metrics: there.metrics });
  });
});

test("the log is JSON, and carries the run's id", async () => {
  const [, line] = await moved.running.waitFor(/^\[INFO\] (.*"run\.deleted".*)$/m);
  expect(JSON.parse(line)).toMatchObject({ level: "info", run_id: interrupted.id, cause: "request" });
  await moved.running.waitFor(new RegExp(`"event":"run.completed","run_id":"${interrupted.id}"`));
});
