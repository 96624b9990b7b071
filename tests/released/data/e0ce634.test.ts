// A data folder of release e0ce634 (D1 through migration 0006, plain bundles):
// a run in Korean, its file imported, and that regraded.
import { createHash } from "node:crypto";
import { afterAll, expect, test } from "vitest";
import { createSandbox } from "../../support/cli.ts";
import expected from "./e0ce634/expected.json" with { type: "json" };
import { connect, KEY, MACHINE_PATHS, POLLING, serve, unpack } from "./folder.ts";

const sandbox = createSandbox();
const contents = unpack("e0ce634", sandbox);
const url = await serve(sandbox);
const api = connect(url);
const lines = async (id: string) => api.text(`runs/${id}/export?format=jsonl`);
const conversations = async (id: string) =>
  (await lines(id))
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .map(({ messages, reward_info }) => [messages, reward_info.reward]);

afterAll(() => sandbox.close());

test("it holds no path of the machine that wrote it", () => {
  expect(contents.match(MACHINE_PATHS)).toBeNull();
});

test.each(Object.entries(expected))("its %s run exports the same bytes, opens and regrades alike", async (_, run) => {
  expect(
    createHash("sha256")
      .update(await lines(run.id))
      .digest("hex"),
  ).toBe(run.jsonl_sha256);
  expect((await api.get(`runs/${run.id}/report`)).tasks).toHaveLength(3);
  await expect.poll(() => api.get(`runs/${run.id}/failures`), POLLING).toMatchObject({ failed: 3, pending: 0 });
  const regraded = await api.settled(`runs/${(await api.post(`runs/${run.id}/regrade`)).id}`);
  expect(await conversations(regraded.id)).toEqual(await conversations(run.id));
});

test("the command line reports on its run", async () => {
  const outcome = await sandbox.run(["report", expected.played.id], { TAU_EDGE_URL: url, TAU_EDGE_API_KEY: KEY });
  expect(outcome).toMatchObject({ code: 0, stdout: expect.stringContaining("hotel") });
});

test("its run in Korean is still a baseline for a new one, though the language has gained fields for calls", async () => {
  const request = { domain: "hotel", language: "ko", agent_llm: "builtin/flaky", num_tasks: 3, num_trials: 2 };
  const { id } = await api.settled(`runs/${(await api.post("runs", request)).id}`);
  expect((await api.get(`runs/${id}/compare/${expected.played.id}`)).verdict).not.toBe("incomparable");
});
