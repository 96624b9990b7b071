import type { Domain } from "../../../src/core/index.ts";
import { CONFIGS, configOf } from "./configs.ts";
import { DOCUMENTS_FOLDER, findings } from "./library.ts";
import map from "./official.json" with { type: "json" };
import { PROMPTS_FOLDER, policy } from "./policy.ts";

const SOURCES = [
  "domains/banking_knowledge/retrieval.py",
  "domains/banking_knowledge/retrieval_mixins.py",
  "knowledge/embedders/openrouter_embedder.py",
  "knowledge/postprocessors/pointwise_llm_reranker.py",
  "knowledge/sandbox_manager.py",
];

/** Gives the bank its knowledge base: the policy, and the tools of each retrieval configuration. */
export function withRetrieval<Db, UserDb>(bank: Omit<Domain<Db, UserDb>, "policy" | "files">): Domain<Db, UserDb> {
  const { official } = bank;
  return {
    ...bank,
    official: official && {
      ...official,
      sources: [...official.sources, ...SOURCES],
      map: {
        phrases: { ...official.map.phrases, ...map.phrases },
        docstrings: { ...official.map.docstrings, ...map.docstrings },
      },
    },
    files: [PROMPTS_FOLDER, DOCUMENTS_FOLDER],
    retrieval: { default: "alltools", aliases: { AllTools: "alltools" }, configs: CONFIGS },
    policy,
    toolsFor: (setting) => [...configOf(setting).tools, ...bank.tools],
    findings,
  };
}
