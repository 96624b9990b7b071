import { describe, expect, test } from "vitest";
import { hotel } from "../../domains/hotel/index.ts";
import { mock } from "../../domains/mock/index.ts";
import { buildPack } from "../../src/packs/build.ts";
import { PromiseCache } from "../../src/packs/cache.ts";
import { collectPythonText } from "../../src/packs/python-text.ts";
import { buildPacks } from "../../src/packs/release.ts";
import { memorySource, type Source } from "../../src/packs/source.ts";

const files = hotel.bundled ?? {};
const changed = (changes: object) => buildPack(hotel, memorySource({ ...files, ...changes }));

function resaved(encode: (text: string) => Uint8Array): Source {
  const source = memorySource(files);
  return {
    list: source.list,
    read: async (path) => source.read(path).then((bytes) => bytes && encode(Buffer.from(bytes).toString())),
  };
}

describe("a pack", () => {
  test("is named by its content", async () => {
    expect((await changed({})).hash).toBe((await changed({})).hash);
    expect((await changed({ "policy.md": "Be kind." })).hash).not.toBe((await changed({})).hash);
  });

  test.for([
    [
      "a byte-order mark and Windows line ends",
      (text: string) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`),
    ],
    ["UTF-16", (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le")],
  ] as const)("is the same from files saved with %s", async ([, encode]) => {
    expect((await buildPack(hotel, resaved(encode))).hash).toBe((await changed({})).hash);
  });

  const task = { id: "a", user_scenario: { instructions: "Ask." } };

  test.for([
    [{ "tasks.json": '[{"id": "a",\n' }, "tasks.json: the JSON is cut off at line 2"],
    [{ "tasks.json": [{ id: "a" }] }, "tasks.json, task a: user_scenario"],
    [{ "tasks.json": [task, task] }, "another task has the same id"],
    [{ "db.json": "" }, "db.json is empty"],
    [{ "db.json": "version https://git-lfs.github.com/spec/v1" }, "git lfs pull"],
    [{ "db.json": {} }, /db\.json: \w+: /],
  ] as const)("names the fault in %j", async ([changes, message]) => {
    await expect(changed(changes)).rejects.toThrow(message);
  });
});

describe("a release", () => {
  test("that lacks its text reports each phrase that ours stands in for", async () => {
    const folder = {
      "db.json": { tasks: {}, users: {} },
      "user_db.json": {},
      "policy.md": "P",
      "policy_solo.md": "S",
      "tasks.json": [{ id: "a", user_scenario: { instructions: "Ask." } }],
    };
    const release = Object.fromEntries(
      Object.entries(folder).map(([name, content]) => [`data/tau2/domains/mock/${name}`, content]),
    );
    const source = memorySource({ ...release, "data/tau2/user_simulator/simulation_guidelines.md": "G" });
    const [pack] = await Array.fromAsync(buildPacks(source, [mock]));
    expect(pack?.unresolved).toEqual(expect.arrayContaining(["create_task", "Hello, what can I do for you?"]));
  });

  test("must look like one", async () => {
    await expect(buildPacks(memorySource({ "a.txt": "a" }), [mock]).next()).rejects.toThrow("not a τ-bench checkout");
  });
});

test("Python's literals and docstrings are collected as Python reads them", () => {
  const source = [
    '"""Module."""',
    "class A:",
    "    '''Kit.'''",
    "    def b(self):",
    '        """One\\ttab."""',
    '        raise E(f"No {x!r} in {{{y:.2f}}} " "list", r"\\d", " ", "\\u00e9")',
    "",
  ].join("\n");
  expect(collectPythonText(source)).toEqual({
    docstrings: { A: "Kit.", "A.b": "One\ttab." },
    strings: ["No {} in {{}} list", "\\d", "é"],
  });
});

test("a cache's waiters take over a load that never settles, once between them", async () => {
  const cache = new PromiseCache<number>(1, 0);
  let loads = 0;
  void cache.get("a", () => new Promise(() => {}));
  expect(await Promise.all([1, 2, 3].map(() => cache.get("a", async () => ++loads)))).toEqual([1, 1, 1]);
});

test("a cache shares a load, and forgets one that failed", async () => {
  const cache = new PromiseCache<number>(1);
  await expect(cache.get("a", () => Promise.reject(new Error("lost")))).rejects.toThrow("lost");
  expect([await cache.get("a", async () => 1), await cache.get("a", async () => 2)]).toEqual([1, 1]);
  await cache.get("b", async () => 3);
  expect(await cache.get("a", async () => 4)).toBe(4);
});
