import { fileText, type Say, type Setting } from "../../../src/core/index.ts";
import { type Document, memoize } from "../../../src/retrieval/documents.ts";
import { configOf } from "./configs.ts";
import { documentsIn, requiredDocuments } from "./library.ts";

export const PROMPTS_FOLDER = "prompts/";

function inlined(documents: readonly Document[]): string {
  return documents.map(({ title, content }) => `## ${title}\n\n${content}`).join("\n\n---\n\n");
}

function denseNote(say: Say, model: string): string {
  const provider = model.startsWith("openrouter/") ? "OpenRouter" : "OpenAI API";
  return say`KB_search_dense compares embeddings from ${provider}, made by ${model.split("/").at(-1)}.`;
}

const slots = (setting: Setting): Record<string, () => string> => ({
  full_knowledge_base: () => inlined(documentsIn(setting.files)),
  required_documents: () => inlined(requiredDocuments(setting)) || setting.wording.say`(There are none.)`,
  all_tools_dense_instructions: () => denseNote(setting.wording.say, setting.retrieval?.models.embedding ?? ""),
});

/** The whole knowledge base is a megabyte, so simulations share one copy of a policy that their task leaves alone. */
const sharedPolicies = memoize((_files: Setting["files"]) => new Map<string, string>());

export function policy(setting: Setting): string {
  const { prompt, embedding } = configOf(setting);
  const known = sharedPolicies(setting.files).get(prompt);
  if (known) return known;
  const read = (name: string) => fileText(setting, `${PROMPTS_FOLDER}${name}.md`);
  const template = read(prompt).replace(/\{\{component:(\w+)\}\}/g, (_, name) => read(`components/${name}`));
  const text = template.replace(/\{\{(\w+)\}\}/g, (slot, name) => slots(setting)[name]?.() ?? slot);
  if (!embedding && !template.includes("{{required_documents}}")) sharedPolicies(setting.files).set(prompt, text);
  return text;
}
