import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "yaml";
import { BENCHMARKS } from "../../domains/benchmarks.ts";
import { intake } from "../../domains/intake/index.ts";
import { caseOf } from "../../domains/intake/set-up.ts";
import { BUNDLED_LANGUAGES } from "../../languages/index.ts";
import { bundledFiles } from "../../src/core/domain.ts";
import { buildPack } from "../../src/packs/build.ts";
import { Pack } from "../../src/packs/pack.ts";
import { memorySource } from "../../src/packs/source.ts";

// A model-written release in the layout of τ-bench 2.0 with all five manifests, in English and Korean.

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");
const under = (folder: string, files: object) => Object.entries(files).map(([path, file]) => [folder + path, file]);

const task = (id: string, communicate_info: string[] = []) => ({
  id,
  user_scenario: { instructions: "Ask what it costs." },
  evaluation_criteria: { actions: [], communicate_info, reward_basis: ["DB", "COMMUNICATE"] },
});

/** An idle agent fails the first. The subsets, and so Korean, have the first three. */
const TASKS = [task("0", ["30"]), task("1"), task("2"), task("3")];
const PHONE = { device: {} };

const intakeFiles = bundledFiles(intake);
const intakePack = Pack.inMemory(intake, await buildPack(intake, memorySource(intakeFiles)));
const intakeTasks = await Promise.all(["01", "02", "03"].map((n) => intakePack.task(`intake_person_names_easy_${n}`)));
const stimuli = intakeTasks.map((one) => {
  const [{ name, value }] = caseOf(one).blanks;
  return { canonical_task_id: one.id, family: "person_names", field_name: name, written: value, decoys: ["김민수"] };
});

const DOMAINS = {
  airline: { database: { flights: {}, users: {}, reservations: {} }, files: { "policy.md": "Be kind." } },
  retail: { database: { products: {}, users: {}, orders: {} }, files: { "policy.md": "Be kind." } },
  telecom: {
    database: {},
    bundle: { user_database: PHONE },
    files: {
      "db.toml": "plans = []\n",
      "user_db.toml": "[device]\n",
      "main_policy.md": "Be kind.",
      "main_policy_solo.md": "Be quick.",
      "tech_support_manual.md": "Restart it.",
      "tech_support_workflow.md": "Restart it.",
      "tech_support_workflow_solo.md": "Restart it.",
    },
  },
  banking_knowledge: {
    database: {},
    extension: "banking",
    files: {
      "tasks/tasks.json": TASKS,
      "prompts/all_tools.md": "Search first. {{all_tools_dense_instructions}}",
      "documents/fees.json": { id: "fees", title: "Fees", content: "A transfer costs 30." },
    },
  },
  intake: {
    database: { intake_records: [], callback_orders: [] },
    extension: "intake",
    tasks: intakeTasks,
    bundle: { intake_localization: { stimuli } },
    files: intakeFiles,
  },
};

const bindingOf = (domain: string) => ({ regional_bundle_file: `regional/${domain}.json` });
const packOf = (language: string, bindings: object) =>
  JSON.stringify({ ...parse(BUNDLED_LANGUAGES[language]), domains: undefined, ...bindings });
const KOREAN = packOf("ko", {
  domains: Object.fromEntries(BENCHMARKS.text.domains.map((domain) => [domain, bindingOf(domain)])),
});

const files = new Map<string, unknown>([
  ["multilingual/en/pack.yaml", packOf("en", { default_binding: { source: "registry" } })],
  ["multilingual/ko/pack.yaml", KOREAN],
]);
const subsets = {};
for (const [domain, { database, tasks = TASKS, extension, bundle, ...own }] of Object.entries(DOMAINS)) {
  const frozen = tasks.slice(0, 3);
  const subset = JSON.stringify({ name: `${domain}_3`, domain, task_ids: frozen.map(({ id }) => id) });
  const folder = extension ? `multilingual_extensions/${extension}/ko/` : "multilingual/ko/";
  const english = under(`domains/${domain}/`, { ...own.files, "db.json": database, "tasks.json": tasks });
  for (const [path, file] of english) files.set(path, file);
  subsets[domain] = { name: `${domain}_3`, sha256: sha256(subset) };
  files.set(`task_subsets/${domain}_3.json`, subset);
  files.set(`${folder}regional/${domain}.json`, {
    domain,
    runtime_rules_version: "regional-tools-v1",
    database,
    // In another order and under other ids, so that only the metadata can pair them.
    tasks: frozen.map((one) => ({ ...one, id: `과제_${one.id}` })).reverse(),
    policies: {},
    metadata: Object.fromEntries(frozen.map(({ id }) => [`과제_${id}`, { canonical_task_id: id }])),
    settings: { language: "ko", currency_code: "KRW", currency_scale: "1000", time_zone: "Asia/Seoul" },
    ...bundle,
  });
  if (!extension) continue;
  const domains = { [domain]: bindingOf(domain) };
  files.set(`${folder}extension.json`, { name: extension, language: "ko", base_pack_sha256: sha256(KOREAN), domains });
}
for (const [name, { mode, domains, languages }] of Object.entries(BENCHMARKS)) {
  const spoken = languages.filter((language) => language === "en" || language === "ko");
  files.set(`benchmarks/${name}.json`, {
    benchmark_version: `${name}-small`,
    revision: "small-v1",
    mode,
    task_subsets: Object.fromEntries(domains.map((domain) => [domain, subsets[domain]])),
    cells: spoken.flatMap((language) => domains.map((domain) => ({ language, domain, binding_revision: "pin" }))),
  });
}

export function writeRelease(folder: string): void {
  for (const [name, file] of [
    ["pyproject.toml", 'version = "2.0.0"\n'],
    ...under("data/tau2/", Object.fromEntries(files)),
  ]) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), typeof file === "string" ? file : JSON.stringify(file));
  }
}
