import { createHash } from "node:crypto";
import { stringify } from "smol-toml";

// A model-written release in the layout of τ-bench 2.0: one domain, two languages and one benchmark, and a second
// domain to add to it.

const sha256 = (text: string) => createHash("sha256").update(text).digest("hex");

const task = (id: string, instructions: string, communicate_info: string[] = []) => ({
  id,
  user_scenario: { instructions },
  evaluation_criteria: { actions: [], communicate_info, reward_basis: ["DB", "COMMUNICATE"] },
});

const DATABASE = { flights: {}, users: {}, reservations: {} };

const airline = (policy: string) => ({
  "data/tau2/domains/airline/db.json": DATABASE,
  "data/tau2/domains/airline/policy.md": policy,
  "data/tau2/domains/airline/tasks.json": [
    task("0", "Ask the fee.", ["30"]),
    task("1", "Say hello."),
    task("2", "Wave."),
  ],
});

export const FIRST_RELEASE = {
  "pyproject.toml": 'version = "1.0.1"\n',
  "data/tau2/user_simulator/simulation_guidelines.md": "Play a customer.",
  ...airline("The first policy."),
};

export const SUBSET = `${JSON.stringify({ name: "airline_2", domain: "airline", task_ids: ["0", "1"] }, null, 2)}\n`;

export const MANIFEST = {
  benchmark_version: "text-v1",
  revision: "small-v1",
  mode: "text",
  task_subsets: { airline: { name: "airline_2", sha256: sha256(SUBSET) } },
  cells: ["en", "es"].map((language) => ({ language, domain: "airline", binding_revision: `pin-${language}` })),
};

const ENGLISH = `schema_version: 3
language: en
display_name: English
agent_greeting: Good day.
agent_language_clause: Speak English.
personas:
  plain: {gender: female, variety: British English}
default_binding: {revision: plain-1, source: registry}
domains:
  airline:
    revision: small-1
    source: registry
    tasks_file: airline_tasks_en.json
    task_metadata_file: airline_metadata_en.json
    canonical_scenario: true
`;

const SPANISH = `schema_version: 3
language: es
display_name: Spanish
agent_greeting: Buenos días.
agent_language_clause: Speak Spanish.
personas:
  llano: {gender: male, variety: Castilian, language_directive: {origin: Spain}}
domains:
  airline: {regional_bundle_file: regional/airline.json, task_metadata_file: airline_metadata_es.json}
`;

const METADATA = { saludo: { canonical_task_id: "1" }, tarifa: { canonical_task_id: "0" } };

const PROVENANCE = {
  schema_version: "regional-bundle-v2",
  runtime_rules_version: "regional-tools-v1",
  revision: "small-1",
  source_document_sha256: { database: sha256("") },
  caller_roles: null,
  caller_identities: [],
  airport_catalog_sha256: null,
};

export const SECOND_RELEASE = {
  "pyproject.toml": 'version = "2.0.0"\n',
  ...airline("The second policy."),
  "data/tau2/task_subsets/airline_2.json": SUBSET,
  "data/tau2/benchmarks/text.json": MANIFEST,
  "data/tau2/multilingual/en/pack.yaml": ENGLISH,
  "data/tau2/multilingual/en/airline_tasks_en.json": [task("1", "Say hello, and give your name.")],
  "data/tau2/multilingual/en/airline_metadata_en.json": { 1: { canonical_task_id: "1", caller_gender: "female" } },
  "data/tau2/multilingual/es/localization/README.md": "Maps for authors, which no run reads.",
  "data/tau2/multilingual/es/localization/airline.json": { entries: [] },
  "data/tau2/multilingual/es/pack.yaml": SPANISH,
  "data/tau2/multilingual/es/airline_metadata_es.json": METADATA,
  "data/tau2/multilingual/es/regional/airline.json": {
    domain: "airline",
    ...PROVENANCE,
    database: DATABASE,
    user_database: null,
    tasks: [task("saludo", "Say hello from Madrid."), task("tarifa", "Ask the fee in euros.", ["30"])],
    policies: { policy: "The policy in euros." },
    metadata: METADATA,
    airports: { MAD: "Madrid" },
    settings: { language: "es", currency_code: "EUR", currency_scale: "1", time_zone: "Europe/Madrid" },
  },
};

const customer = (full_name: string) => ({
  customer_id: "C1",
  full_name,
  date_of_birth: "1990-01-01",
  email: "one@example.com",
  phone_number: "555-0100",
  address: { street: "1 High St", city: "Town", state: "ST", zip_code: "00001" },
  line_ids: ["L1"],
});

/** As in 2.0, the caller is renamed by initial data for the carrier alone, and the phone is then set up. */
const renamed = {
  ...task("signal", "Report that you have no signal."),
  initial_state: {
    initialization_data: { agent_data: { customers: [customer("Second Name")] }, user_data: null },
    initialization_actions: [
      { env_type: "user", func_name: "set_user_info", arguments: { name: "Second Name", phone_number: "555 0100" } },
    ],
  },
};

/** Adds telecom, in English, to the second release. */
export const TELECOM = {
  "data/tau2/domains/telecom/db.toml": stringify({
    plans: [{ plan_id: "P1", name: "Plain", data_limit_gb: 5, price_per_month: 10, data_refueling_price_per_gb: 1 }],
    customers: [customer("First Name")],
    lines: [{ line_id: "L1", phone_number: "555-0100", plan_id: "P1", status: "Suspended" }],
  }),
  "data/tau2/domains/telecom/user_db.toml": "[device]\n",
  "data/tau2/domains/telecom/main_policy.md": "For a dialogue.",
  "data/tau2/domains/telecom/main_policy_solo.md": "For a ticket.",
  "data/tau2/domains/telecom/tech_support_manual.md": "Restart it.",
  "data/tau2/domains/telecom/tasks.json": [task("signal", "Report that you have no signal.")],
  "data/tau2/multilingual/en/pack.yaml": `${ENGLISH}  telecom:
    revision: small-1
    source: registry
    tasks_file: telecom_tasks_en.json
    task_metadata_file: telecom_metadata_en.json
    canonical_scenario: true
`,
  "data/tau2/multilingual/en/telecom_tasks_en.json": [renamed],
  "data/tau2/multilingual/en/telecom_metadata_en.json": { signal: { canonical_task_id: "signal" } },
};
