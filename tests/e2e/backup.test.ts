// The data folder of release 727bbd7 is backed up while a run is under way, and restored into a new one.
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { afterAll, describe, expect, test } from "vitest";
import { type Entry, readBackup, writeBackup } from "../../src/cli/backup/file.ts";
import { collect } from "../../src/cli/backup/transfer.ts";
import { type Client, createClient } from "../../src/client/index.ts";
import expected from "../released/data/727bbd7/expected.json" with { type: "json" };
import { startModel } from "../released/data/727bbd7/model.ts";
import { KEY, unpack } from "../released/data/folder.ts";
import { createSandbox } from "../support/cli.ts";

const { played, imported, interrupted, paused, regrading } = expected.runs;
const ODD_OBJECT = { key: "later/ünï & co?/\u2028", metadata: "owner=a+team" };
const ODD_BYTES = new Uint8Array([0, 255, 10, 0xe2, 0x80, 0xa8]);

/** The source's requests are left unanswered until the gate opens. */
const gate = Promise.withResolvers<void>();
const [sourceModel, targetModel] = await Promise.all([startModel(() => gate.promise), startModel()]);
const stepsOf = (model, name: string) => model.callsTo(name).map(({ step }) => step);

const [source, target] = [createSandbox(), createSandbox()];
const file = join(source.folder, "backup.jsonl.gz");
unpack("727bbd7", source);

async function serve(sandbox, env) {
  const variables = { TAU_EDGE_API_KEY: KEY, ...env };
  const running = sandbox.start(["serve", "--port", "0", "--log-level", "info"], variables);
  const [url] = await running.waitFor(/(?<=serving at )\S+(?=\n)/);
  const cli = (...args: string[]) => sandbox.run(args, { TAU_EDGE_URL: url, TAU_EDGE_API_KEY: KEY });
  return { url, running, cli, client: createClient({ url, key: KEY }) };
}

const secret = readFileSync(join(source.home, "secret"), "utf8");
const old = await serve(source, sourceModel.variables);
const moved = await serve(target, { ...targetModel.variables, TAU_EDGE_SECRET: secret });
const results = async (client: Client, id: string) => new Response(await client.runs.results(id)).json();

afterAll(async () => {
  sourceModel.close();
  targetModel.close();
  await Promise.all([source.close(), target.close()]);
});

describe("backup and restore", () => {
  let tenantKey: string;
  let halfway: Entry[];

  test("a backup is taken while a run is under way, and holds no key in the clear", async () => {
    const post = { method: "POST", headers: { authorization: `Bearer ${KEY}`, "content-type": "application/json" } };
    ({ key: tenantKey } = await (await fetch(`${old.url}/v1/keys`, { ...post, body: '{"tenant": "globex"}' })).json());
    await old.client.backups.addObject(ODD_OBJECT, ODD_BYTES);
    await old.client.backups.addObject({ key: "later/empty" }, new Uint8Array());
    await old.client.backups.addObject({ key: "later/text" }, new TextEncoder().encode("\ufeffa\u2028b\r\n"));
    expect((await old.cli("backup", file)).code).toBe(0);
    expect(statSync(file).mode & 0o077).toBe(0);
    expect(gunzipSync(readFileSync(file)).toString()).not.toMatch(
      new RegExp(`key-of-|${secret.trim()}|${KEY}|${tenantKey}`),
    );
    expect(await old.cli("backup", file)).toMatchObject({ code: 2, stderr: expect.stringContaining("--force") });
    halfway = await Array.fromAsync(readBackup(file));
  });

  test("the run goes on at the source after the backup", async () => {
    expect((await old.client.runs.get(interrupted.id)).progress.finished).toBe(interrupted.finished);
    gate.resolve();
    const { status, progress } = await old.client.runs.wait(interrupted.id);
    expect({ status, ...progress }).toMatchObject({ status: "completed", finished: 2, unscored: 0 });
    expect(stepsOf(sourceModel, "interrupted")).toEqual(["confirm", "stop"]);
    await old.client.runs.wait(regrading.id);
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
    for (const { id } of [played, imported])
      expect(await results(moved.client, id)).toEqual(await results(old.client, id));
    expect((await createClient({ url: moved.url, key: tenantKey }).runs.list()).runs).toEqual([]);

    expect(await moved.client.runs.get(interrupted.id)).toMatchObject({
      status: "paused",
      progress: { finished: interrupted.finished },
    });
    expect(["interrupted", "second-judge"].flatMap(targetModel.callsTo)).toEqual([]);
    await moved.client.runs.resume(interrupted.id);
    expect((await moved.client.runs.wait(interrupted.id)).progress).toMatchObject({
      finished: 2,
      unscored: 0,
    });
    expect(stepsOf(targetModel, "interrupted")).toEqual(["confirm", "stop"]);
  });

  test("a paused run comes back with its keys and what it spent", async () => {
    await moved.client.runs.resume(paused.id);
    expect((await moved.client.runs.wait(paused.id)).metrics.cost).toBeCloseTo(0.3, 8);
    const keys = targetModel.callsTo("paused").map(({ key }) => key);
    expect(new Set(keys)).toEqual(new Set(["key-of-the-agent", "key-of-the-customer"]));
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
