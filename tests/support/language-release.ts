import { createHash } from "node:crypto";
import { RELEASE_FILE } from "../../src/core/rules.ts";
import { assemblePack } from "../../src/packs/build.ts";
import { readLanguages } from "../../src/packs/languages/read.ts";
import { Pack } from "../../src/packs/pack.ts";
import { memorySource } from "../../src/packs/source.ts";

export const SETTINGS = {
  agent: "llm_agent",
  max_steps: 200,
  max_errors: 10,
  enforce_communication_protocol: false,
  user_persona: null,
  seed: 300,
};

/** Python in the shape of a 2.0 release's, in other words. */
const PYTHON = {
  "user/guidelines.py": `
_DIRECTIVE = Template("""Use \${language} in this \${medium}, \${origin}.""")
_REMINDER = Template("Still \${language}.")
_MEDIUM: dict[str, dict[str, str]] = {"voice": {"medium": "call"}, "text": {"medium": "chat"}}
_TEXT_PLAIN = Template("""Play.\\x20

\${language_directive}Persona:<PERSONA_GUIDELINES>End.""")`,
  "multilingual/agent_guidance.py":
    '_TRANSFER_LINES = {"pt": "Transferindo."}\nBANKING_AGENT_GUIDANCE = (\n"Answer in "\n"{target_language}.")',
};

const languageOf = (language: string, domains: object) =>
  JSON.stringify({
    language,
    display_name: language === "en" ? "English" : "Portuguese",
    agent_greeting: `Hi in ${language}`,
    agent_language_clause: `Speak ${language}.`,
    personas: Object.fromEntries(
      ["male", "female"].map((gender) => [
        gender,
        {
          gender,
          variety: "plain",
          gender_guidance: `You are ${gender}.`,
          agent_background_clause: "From afar.",
          ...(language !== "en" && { language_directive: { origin: "Belém" } }),
        },
      ]),
    ),
    domains,
  });

/** A small 2.0 release over a pack's first task, in English and Portuguese. `edit` changes the Brazilian bundle. */
export async function released(from: Pack, edit: (bundle) => void = () => {}, { asExtension = false } = {}) {
  const { domain, agentDb, userDb, files } = await from.world();
  const task = await from.task((await from.index()).tasks[0].id);
  const replaced = { ...task, ticket: "Replaced." };
  const bundle = {
    domain: domain.name,
    runtime_rules_version: "regional-tools-v1",
    database: JSON.parse(JSON.stringify(agentDb)),
    user_database: userDb,
    tasks: [{ ...task, id: "6_pt_identity" }],
    policies: { policy: "Say 'YOU ARE NOW TRANSFERRED. WAIT.' and stop." },
    metadata: { "6_pt_identity": { canonical_task_id: task.id, caller_gender: "female" } },
    settings: { language: "pt", currency_code: "BRL", currency_scale: "5", time_zone: "America/Sao_Paulo" },
  };
  edit(bundle);
  const domains = { [domain.name]: { regional_bundle_file: "bundle.json", text_guidelines: "Glossary." } };
  const pack = languageOf("pt", asExtension ? {} : domains);
  const base_pack_sha256 = createHash("sha256").update(pack).digest("hex");
  const extension = (name: string) => ({ name, language: "pt", base_pack_sha256, domains });
  const data = memorySource({
    "multilingual/en/pack.yaml": languageOf("en", { [domain.name]: { source: "registry", tasks_file: "tasks.json" } }),
    "multilingual/en/tasks.json": [replaced],
    "multilingual/pt/pack.yaml": pack,
    "multilingual/pt/bundle.json": bundle,
    "multilingual_extensions/more/pt/extension.json": extension("more"),
    "multilingual_extensions/more-v1/pt/extension.json": extension("more-v1"),
    "multilingual_extensions/more-v1/pt/bundle.json": bundle,
  });
  const english = {
    tasks: [task],
    splits: { base: [0] },
    db: agentDb,
    user_db: userDb ?? undefined,
    files: { ...files, [RELEASE_FILE]: "{}" },
  };
  const variants = await readLanguages(domain, data, async (path) => PYTHON[path], english);
  const head = { domain: domain.name, release: "2.0.0", official: true };
  const [en, pt, control] = variants.map(({ contents }) => async () => {
    const built = Pack.inMemory(domain, await assemblePack(head, contents));
    return { world: await built.world(), task: await built.task(contents.tasks[0].id) };
  });
  return { en, pt, control };
}
