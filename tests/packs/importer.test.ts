import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { airline } from "../../domains/airline/index.ts";
import { telecom } from "../../domains/telecom/index.ts";
import { Environment } from "../../src/core/environment.ts";
import { grade } from "../../src/core/grading/grade.ts";
import { localisationOf } from "../../src/core/language/localisation.ts";
import { rulesOf } from "../../src/core/rules.ts";
import { choosePack, isRelease, type PackChoice } from "../../src/packs/choice.ts";
import { manifestIn } from "../../src/packs/manifests.ts";
import { Pack } from "../../src/packs/pack.ts";
import { buildPacks } from "../../src/packs/release.ts";
import { memorySource } from "../../src/packs/source.ts";
import { FIRST_RELEASE, MANIFEST, SECOND_RELEASE, SUBSET, TELECOM } from "../support/small-release.ts";

async function imported(release: object, changes: object = {}, domain = airline) {
  const files = Object.entries({ ...release, ...changes }).filter(([, content]) => content !== undefined);
  const packs = await Array.fromAsync(buildPacks(memorySource(Object.fromEntries(files)), [domain]));
  return packs.map((pack) => ({ ...pack, tenant: "" }));
}

const [first, second] = [await imported(FIRST_RELEASE), await imported(SECOND_RELEASE)];

function chosen(choice: PackChoice, packs = [...second, ...first]): Pack {
  const pack = choosePack(packs, choice);
  if (!pack) throw new Error("No pack fits");
  return Pack.inMemory(airline, pack);
}

const scenario = async (choice: PackChoice, id: string) => (await chosen(choice).task(id)).user_scenario.instructions;

describe("two releases", () => {
  test("leave the older one the default, though the newer came later", async () => {
    expect(Object.keys(await chosen({}).files())).toEqual(["policy.md", "user_simulator/simulation_guidelines.md"]);
    expect(chosen({ language: "es" }).manifest.release).toBe("1.0.1");
    expect(chosen({}, second).manifest.release).toBe("2.0.0");
    expect(choosePack(first, { release: "2.0" })).toBeUndefined();
  });

  test("are named whole or by their first numbers", () => {
    expect(["2", "2.0", "v2.0.0", "2.0.1", "20", "2."].filter((name) => isRelease("2.0.0", name))).toEqual([
      "2",
      "2.0",
      "v2.0.0",
    ]);
    expect(isRelease("1.10.0", "1.1")).toBe(false);
  });

  test("differ in whether they check what is communicated where the reward does not depend on it", async () => {
    async function checks(pack: Pack) {
      const stored = await pack.task("0");
      const task = { ...stored, evaluation_criteria: { ...stored.evaluation_criteria, reward_basis: ["DB"] } };
      const environment = await Environment.start(await pack.world(), { task });
      return (await grade({ task, environment, messages: [], reason: "user_stop" }, null)).communicate_checks;
    }
    expect(await checks(chosen({}))).toMatchObject([{ info: "30", met: false }]);
    expect(await checks(chosen({ release: "2" }))).toBeNull();
  });

  test("each bring their own rules", async () => {
    expect(rulesOf(await chosen({}).files())).toMatchObject({ lookups: "exact", communicate: "substring" });
    for (const language of ["en", "es"])
      expect(rulesOf(await chosen({ release: "2", language }).files())).toMatchObject({
        lookups: "folded",
        communicate: "semantic",
      });
  });
});

describe("2.0's layout", () => {
  test("gives English, its original tasks, and a language with either data", async () => {
    expect(new Set(second.map((pack) => pack.hash)).size).toBe(4);
    expect(await scenario({ release: "2" }, "1")).toBe("Say hello, and give your name.");
    expect(await scenario({ release: "2", original_tasks: true }, "1")).toBe("Say hello.");
    expect(await scenario({ release: "2", language: "es" }, "saludo")).toBe("Say hello from Madrid.");
    expect(await scenario({ release: "2", language: "es", localize_db: false }, "saludo")).toBe(
      "Say hello, and give your name.",
    );
  });

  test("lets an extension replace documents and leave the rest as in English, also in a Windows checkout", async () => {
    const [packFile, folder] = [
      "data/tau2/multilingual/es/pack.yaml",
      "data/tau2/multilingual_extensions/more/es/",
    ] as const;
    const [spanish = ""] = SECOND_RELEASE[packFile].split("domains:");
    const binding = { regional_bundle_file: "bundle.json" };
    const base_pack_sha256 = createHash("sha256").update(spanish).digest("hex");
    const bundle = SECOND_RELEASE["data/tau2/multilingual/es/regional/airline.json"];
    const changes = {
      [packFile]: spanish.replaceAll("\n", "\r\n"),
      "data/tau2/domains/airline/documents/shops.json": { content: "In Boston." },
      [`${folder}extension.json`]: { name: "more", language: "es", base_pack_sha256, domains: { airline: binding } },
      [`${folder}bundle.json`]: {
        ...bundle,
        policies: { "search.md": "A template." },
        knowledge_document_overrides: { shops: { content: "In Madrid." } },
      },
    };
    const extended = chosen(
      { language: "es" },
      await imported(SECOND_RELEASE, changes, { ...airline, files: ["policy.md", "documents/"] }),
    );
    expect((await extended.files())["documents/shops.json"]).toContain("In Madrid.");
    expect(Object.values(await extended.files())).not.toContain("A template.");
    const tools = async (pack: Pack) =>
      JSON.stringify((await Environment.start(await pack.world(), {})).toolSpecs("assistant"));
    expect(await tools(extended)).not.toContain("EUR");
    expect(await tools(chosen({ release: "2", language: "es" }))).toContain("EUR");
  });

  test("takes the callers of the English data from the metadata file, and a bundle's from the bundle", async () => {
    const callers = { saludo: { canonical_task_id: "1", caller_gender: "male" } };
    const packs = await imported(SECOND_RELEASE, { "data/tau2/multilingual/es/airline_metadata_es.json": callers });
    const metadata = async (localize_db: boolean) =>
      localisationOf(await chosen({ language: "es", localize_db }, packs).files())?.tasks;
    expect(await metadata(false)).toEqual(callers);
    expect(await metadata(true)).toEqual({ saludo: { canonical_task_id: "1" }, tarifa: { canonical_task_id: "0" } });
  });

  test("reports the wording about languages that a data folder lacks", () => {
    const lacking = (language: string) => choosePack(second, { language })?.unresolved;
    expect(lacking("en")).toEqual(expect.arrayContaining(["text_guidelines", "judge_system"]));
    expect(lacking("es")).toEqual(expect.arrayContaining(Object.values(airline.regionalParameters)));
  });

  test("has its subsets as splits", async () => {
    expect((await chosen({ release: "2" }).index()).splits).toEqual({ base: [0, 1, 2], airline_2: [0, 1] });
  });

  test("is recognised without a version, even where it was unpacked over 1.x", async () => {
    expect(
      (await imported({ ...FIRST_RELEASE, ...SECOND_RELEASE }, { "pyproject.toml": undefined }))[0]?.manifest.release,
    ).toBe("2.0");
  });

  test.for([
    ["as pinned", SUBSET, { tasks: { airline: ["0", "1"] }, altered: [] }],
    ["saved on Windows", `\uFEFF${SUBSET.replaceAll("\n", "\r\n")}`, { altered: [] }],
    ["edited", SUBSET.replace('"1"', '"2"'), { altered: ["airline_2"] }],
    ["absent", undefined, { tasks: { airline: [] } }],
  ] as const)("keeps a manifest whose subset is %s", async ([, text, expected]) => {
    const packs = await imported(SECOND_RELEASE, { "data/tau2/task_subsets/airline_2.json": text });
    expect(manifestIn(await chosen({}, packs).files(), "text")).toMatchObject(expected);
  });

  test.for([
    [{ "pyproject.toml": 'version = "3.0.0"' }, "does not know the rules of release 3.0.0"],
    [{ "data/tau2/benchmarks/text.json": { ...MANIFEST, mode: "chat" } }, "data/tau2/benchmarks/text.json: mode"],
    [
      { "data/tau2/benchmarks/text.json": { ...MANIFEST, cells: [...MANIFEST.cells, MANIFEST.cells[0]] } },
      "exactly one cell",
    ],
    [{ "data/tau2/task_subsets/airline_2.json": SUBSET.replace('"1"', '"0"') }, "lists a task twice"],
    [
      { "data/tau2/multilingual/es/regional/airline.json": undefined },
      "data/tau2/multilingual/es/regional/airline.json is missing",
    ],
  ] as const)("names a fault: %#", async ([changes, message]) => {
    await expect(imported(SECOND_RELEASE, changes)).rejects.toThrow(message);
  });
});

describe("2.0's telecom", async () => {
  const packs = await imported(SECOND_RELEASE, TELECOM, telecom);
  const pack = Pack.inMemory(telecom, choosePack(packs, {}));
  const start = async (solo = false) =>
    Environment.start(await pack.world(), { task: await pack.task("signal"), solo });

  test("renames the caller in the carrier's records, and leaves them their phone", async () => {
    const { agent, user } = (await start()).state;
    expect(agent).toMatchObject({ customers: [{ full_name: "Second Name" }] });
    expect(user).toMatchObject({ surroundings: { name: "Second Name", line_active: false } });
  });

  test("has one policy, for an agent that works alone too", async () => {
    const policy =
      "<main_policy>\nFor a dialogue.\n</main_policy>\n<tech_support_policy>\nRestart it.\n</tech_support_policy>";
    expect([(await start()).policy, (await start(true)).policy]).toEqual([policy, policy]);
  });
});
