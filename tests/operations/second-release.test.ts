// A data folder of the second release (commit e0ce634): a run in Korean, its file imported, and that regraded.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { brotliDecompressSync } from "node:zlib";
import { afterAll, expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { createSandbox } from "../support/cli.ts";
import expected from "./second-release/expected.json" with { type: "json" };

const KEY = "test-administrator-key";
const sandbox = createSandbox();
const input = brotliDecompressSync(readFileSync(join(import.meta.dirname, "second-release/home.tar.br")));
execFileSync("tar", ["-xf", "-", "-C", sandbox.folder], { input });
const [url] = await sandbox
  .start(["serve", "--port", "0"], { TAU_EDGE_API_KEY: KEY })
  .waitFor(/(?<=serving at )\S+(?=\n)/);
const client = createClient({ url, key: KEY });
const lines = async (id: string) => new Response(await client.files.export(id, "jsonl")).text();
const conversations = async (id: string) =>
  (await lines(id))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .map(({ messages, reward_info }) => [messages, reward_info.reward]);

afterAll(() => sandbox.close());

test.each(Object.entries(expected))(
  "its %s run exports the same bytes, opens and regrades alike",
  async (kind, run) => {
    expect((await client.runs.get(run.id)).kind).toBe(kind);
    expect(
      createHash("sha256")
        .update(await lines(run.id))
        .digest("hex"),
    ).toBe(run.jsonl_sha256);
    expect((await client.scores.report(run.id)).tasks).toHaveLength(3);
    expect(await client.explanations.failures(run.id)).toMatchObject({ failed: 3, pending: 0 });
    const regraded = await client.runs.wait((await client.files.regrade(run.id)).id);
    expect(await conversations(regraded.id)).toEqual(await conversations(run.id));
  },
);

test("its run in Korean is still a baseline for a new one, though the language has gained fields for calls", async () => {
  const request = { domain: "hotel", language: "ko", agent_llm: "builtin/flaky", num_tasks: 3, num_trials: 2 };
  const { id } = await client.runs.wait((await client.runs.create(request)).id);
  expect((await client.scores.compare(id, expected.played.id)).verdict).not.toBe("incomparable");
});
