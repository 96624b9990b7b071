import { beforeAll, describe, expect, it } from "vitest";
import { hotel } from "../../domains/hotel/index.ts";
import { domains } from "../../domains/index.ts";
import { checkFolder, requireSoundTasks } from "../../src/authoring/check.ts";
import { FolderError } from "../../src/authoring/diagnostics.ts";
import { exportedFiles } from "../../src/authoring/export.ts";
import { extending, readFolder } from "../../src/authoring/folder.ts";
import { parseYaml, yamlText } from "../../src/authoring/yaml.ts";
import { folderSource } from "../../src/cli/import/sources.ts";
import { parseJson } from "../../src/core/values/parse.ts";
import { dumps } from "../../src/core/values/python.ts";
import { type BuiltPack, buildPack } from "../../src/packs/build.ts";
import { buildPacks } from "../../src/packs/release.ts";
import { memorySource } from "../../src/packs/source.ts";
import { hasShared, SHARED } from "../support/shared.ts";

async function open(files, encode = (text) => Buffer.from(text)) {
  const { list } = memorySource(files);
  const source = { list, read: async (path) => (files[path] === undefined ? undefined : encode(files[path])) };
  return readFolder(source, await extending(source, "domain.yaml", domains), { builtIn: domains });
}

async function exported(base, { manifest, blobs }, format) {
  const part = async (name) => manifest.parts[name] && Buffer.from(blobs.get(manifest.parts[name].sha256)).toString();
  return Object.fromEntries(await exportedFiles({ name: "mine", base, format, part }));
}

let pack: BuiltPack;
let files: Record<string, string>;
beforeAll(async () => {
  pack = await buildPack(hotel, memorySource(hotel.bundled));
  files = await exported(hotel, pack, "yaml");
});

async function check(changed) {
  const diagnostics = await open({ ...files, "split_tasks.json": undefined, ...changed })
    .then((folder) => checkFolder(folder))
    .catch((error) => (error instanceof FolderError ? error.diagnostics : Promise.reject(error)));
  return diagnostics.map(({ file, line, level, kind, message }) => `${file}:${line} ${level} ${kind}: ${message}`);
}

describe("an exported domain", () => {
  it("goes back into the same parts, under its own name and not official", async () => {
    const { manifest, hash } = await (await open(files)).pack();
    expect(manifest).toMatchObject({ domain: "mine", official: false, release: null, pushed: { extends: "hotel" } });
    expect(manifest.parts).toEqual(pack.manifest.parts);
    expect(hash).not.toBe(pack.hash);
  });

  it.skipIf(!hasShared).each(["mock"])("keeps the official text and data of %s", async (name) => {
    const base = domains.find((domain) => domain.name === name);
    const [official] = await Array.fromAsync(buildPacks(folderSource(`${SHARED}tau2`), [base]));
    const { manifest } = await (await open(await exported(base, official, "yaml"))).pack();
    // Scenes and recordings stay behind: a call on an edited domain gets sampled scenes and generated noise.
    const { voice: _scenes, noise: _recordings, ...textAndData } = official.manifest.parts;
    expect(manifest.parts).toEqual(textAndData);
  });

  it.each([
    ["a byte-order mark and CRLF", (text) => Buffer.from(`\uFEFF${text.replaceAll("\n", "\r\n")}`)],
    ["decomposed accents", (text) => Buffer.from(text.normalize("NFD"))],
    [
      "comments and a last comma",
      (text) => Buffer.from(text.replace(/^\{\n([\s\S]*)\n\}\n$/, "{ // note\n$1, /* end */\n}")),
    ],
    ["UTF-16", (text) => Buffer.from(`\uFEFF${text}`, "utf16le")],
  ])("reads the same with %s", async (_, encode) => {
    const accented = { ...files, "db.json": files["db.json"].replace("Amara", "Am\u00e9lie") };
    const [plain, saved] = [await open(accented), await open(accented, encode)];
    expect((await saved.pack()).hash).toBe((await plain.pack()).hash);
  });

  it("cannot take a built-in domain's name", async () => {
    expect(await check({ "domain.yaml": "extends: hotel\nname: retail" })).toEqual([
      expect.stringMatching(/^domain.yaml:2 error .*built-in/),
    ]);
  });
});

describe("YAML", () => {
  it("keeps floats, key order, codes and plain words", () => {
    const { value } = parseYaml(
      "9: 2.0\n1: 02134\n007: no\nday: 2026-06-03\nphone: +15551234\nbase: &b {x: 1, y: 2}\nmore: {<<: *b, y: 3}",
    );
    expect(dumps(value)).toBe(
      '{"9": 2.0, "1": "02134", "007": "no", "day": "2026-06-03", "phone": "+15551234", "base": {"x": 1, "y": 2}, "more": {"x": 1, "y": 3}}',
    );
  });

  it.each([
    ["a: Receipt #4417 is wrong", 1],
    ["a: 1\norder_id: #W1", 2],
    ["ids:\n  - #W1", 2],
    ["a: Your order is\n  #W1 and it is late", 2],
  ])("refuses a value that is cut at #: %j", async (text, line) => {
    expect(await check({ "tasks.yaml": text })).toEqual([expect.stringMatching(`^tasks.yaml:${line} .*YAML drops`)]);
  });

  it("takes comments as comments", () => {
    const text =
      "#top\na: two words # note\n#b: 1\nc: 4 #four\nd: #list\n  - 'x #1' #1\ne: |\n  No #1\nf: a#1\ng: # none";
    expect(parseYaml(text).value).toEqual({ a: "two words", c: 4, d: ["x #1"], e: "No #1\n", f: "a#1", g: null });
  });

  it.each(["[".repeat(5000) + "]".repeat(5000), `${"- ".repeat(5000)}a\n- b`])("refuses deep nesting: %#", (text) => {
    expect(() => parseYaml(text)).toThrow("nested more than");
  });

  it("reads back what it writes", () => {
    const text = '{"9": [2.0, 2, "2", "02134", "null", 0.1, "a: b\\n c ", "", 1e+21], "1": {}}';
    expect(dumps(parseYaml(yamlText(parseJson(text))).value)).toBe(text);
  });
});

describe("check", () => {
  const task = (id, criteria, said = "Hello") =>
    `- id: ${id}\n  user_scenario: { instructions: ${said} }\n  evaluation_criteria:\n${criteria}\n`;
  const action = (name, args) =>
    `    communicate_info: [x]\n    actions:\n      - name: ${name}\n        arguments: ${args}`;
  const sound = "    communicate_info: [x]";

  it.each([
    [task("a", action("find_gest", "{}")), [/^tasks.yaml:6 error unknown_tool: .*Did you mean "find_guest"/]],
    [
      task("a", action("get_reservation", "{ reservation_id: DEN-00001 }")),
      [/^tasks.yaml:7 warning missing_id: .*DEN-00001/, /^tasks.yaml:6 error failing_action/],
    ],
    [task("a", "    actions: []"), [/^tasks.yaml:3 error idle_passes/]],
    [task("a", sound) + task("a", sound), [/^tasks.yaml:5 error duplicate_id: .*tasks.yaml:1/]],
    [task("a", sound, "I am guest G0001."), [/^tasks.yaml:2 warning missing_id: .*G0001/]],
    [task("a", `${sound}\n    nl_asertions: [y]`), [/^tasks.yaml:5 error unknown_field: .*"nl_assertions"/]],
    [task("a", "    communicate_info: [766]"), [/^tasks.yaml:4 error invalid: .*in quotes/]],
    [task("a", "    communicate_info: ['1,000']"), [/^tasks.yaml:3 error reference_fails: .*COMMUNICATE/]],
    [task("a", '    communicate_info: ["a\u00a0b"]'), [/^tasks.yaml:4 warning invisible_character/]],
    [task("a", `${sound}\n    nl_assertions: [y]`), [/^tasks.yaml:5 warning not_graded/]],
    [task("a", action("get_reservation", "{ nights: .nan }")), [/^tasks.yaml:7 error unreadable: .*finite/]],
    ["- id: a\n\tticket: b", [/^tasks.yaml:2 error unreadable/]],
  ])("names the line: %#", async (text, expected) => {
    expect(await check({ "tasks.yaml": text })).toEqual(expected.map((pattern) => expect.stringMatching(pattern)));
  });

  it("keeps ids as typed, and reads extensions in capitals", async () => {
    const { tasks, pack } = await open({
      ...files,
      "tasks.yaml": undefined,
      "db.json": undefined,
      "db.JSON": files["db.json"],
      "tasks.YAML": task("1.10", sound) + task("1.1", sound) + task("2.0", sound),
      "tasks/more.json": '{"id": 3.10, "user_scenario": {"instructions": "Hi"}}',
      "split_tasks.json": '{"few": [1.10, 3.10]}',
    });
    expect(tasks.map(({ value }) => value.id)).toEqual(["1.10", "1.1", "2.0", "3.10"]);
    const { manifest, blobs } = await pack();
    expect(JSON.parse(Buffer.from(blobs.get(manifest.parts.index.sha256)).toString()).splits.few).toEqual([0, 3]);
  });

  const missing = (id) => task("a", action("get_reservation", `{ reservation_id: ${id} }`));
  const pushable = (from, text) =>
    open({ ...from, "split_tasks.json": undefined, "tasks.yaml": text }).then(requireSoundTasks);

  it.each([
    [task("a", action("Find_guest", "{}")), /^tasks.yaml:6: .*Did you mean "find_guest"/],
    [missing("DEN-00001"), /^tasks.yaml:6: Task a: get_reservation gives Error/],
    [task("a", "    nl_assertions: [Is polite]"), /^tasks.yaml:3: .*nothing is checked/],
    [task("a", sound).replace("criteria", "critera"), /^tasks.yaml:3: .*Did you mean "evaluation_criteria"/],
  ])("a push refuses a task that would pass for lack of an answer: %#", async (text, message) => {
    await expect(pushable(files, text)).rejects.toThrow(message);
  });

  it("a copy may keep the faults that it was exported with, and gain none", async () => {
    const faulty = await open({ ...files, "split_tasks.json": undefined, "tasks.yaml": missing("DEN-00001") });
    const copy = await exported(hotel, await faulty.pack(), "yaml");
    await pushable(copy, copy["tasks.yaml"]);
    await expect(pushable(copy, missing("DEN-00002"))).rejects.toThrow("get_reservation gives");
  });

  it("names the line in a database", async () => {
    const lines = files["db.json"].split("\n");
    const at = lines.findLastIndex((line) => line.includes('"guest_id"'));
    const withLine = (line) => check({ "db.json": lines.with(at, line).join("\n"), "tasks.yaml": task("a", sound) });
    expect(await withLine('"guest_id": 5,')).toEqual([expect.stringContaining(`db.json:${at + 1} error invalid`)]);
    expect(await withLine('"guest_id": "G0",')).toEqual([
      expect.stringContaining(`db.json:${at + 1} warning missing_id`),
    ]);
    expect(await withLine(lines[at].repeat(2))).toEqual([expect.stringMatching(`db.json:${at + 1} .* is here twice`)]);
  });
});
