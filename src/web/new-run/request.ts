import type { ModelArgs } from "../../api/runs.ts";
import type { RunRequest } from "../../client/index.ts";
import { splitSecrets } from "../../core/secrets.ts";

/** Choices that only some domains take, and that a change of domain clears. */
export const DOMAIN_CHOICES = { retrieval_config: "", elicitation_strategy: "", complication_rate: "", task_seed: "" };

/** The form's fields that are kept in the URL, as typed. */
export const CHOICES = {
  domain: "hotel",
  task_split_name: "",
  task_ids: "",
  num_tasks: "",
  num_trials: "4",
  agent_llm: "builtin/flaky",
  user_llm: "",
  judge_llm: "",
  language: "",
  ...DOMAIN_CHOICES,
  name: "",
  max_cost: "",
  max_concurrency: "",
  max_steps: "",
  seed: "",
};

/** The fields that may hold keys, and so stay out of the URL. */
export const ARGUMENTS = { agent_llm_args: "", user_llm_args: "", judge_llm_args: "" };

export type RunFormValues = typeof CHOICES & typeof ARGUMENTS;

const NUMBERS = [
  "num_tasks",
  "num_trials",
  "max_cost",
  "max_concurrency",
  "max_steps",
  "seed",
  "complication_rate",
  "task_seed",
];

export function parseArgs(text: string | undefined): ModelArgs | undefined {
  if (!text?.trim()) return undefined;
  try {
    const value: unknown = JSON.parse(text);
    if (typeof value === "object" && value !== null && !Array.isArray(value)) return value as ModelArgs;
  } catch {
    // The message below says more than the parser's.
  }
  throw new Error('A model\'s arguments are a JSON object, such as {"temperature": 0}.');
}

function valueFor(field: string, text: string): unknown {
  if (field in ARGUMENTS) return parseArgs(text);
  if (field === "task_ids") return text.split(/[\s,]+/).filter(Boolean);
  return NUMBERS.includes(field) ? Number(text) : text;
}

/** The request, or the field that cannot be read. */
export function requestOf(typed: RunFormValues): { request: RunRequest } | { field: string; error: string } {
  const request: Record<string, unknown> = {};
  for (const [field, text] of Object.entries(typed)) {
    try {
      if (text.trim()) request[field] = valueFor(field, text.trim());
    } catch (error) {
      return { field, error: (error as Error).message };
    }
  }
  return { request: request as RunRequest };
}

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function wordsFor(value: unknown): string[] {
  if (Array.isArray(value)) return value;
  return [typeof value === "object" ? JSON.stringify(splitSecrets(value as ModelArgs).open) : String(value)];
}

/** The same run for a POSIX shell, without its keys. */
export function commandOf(request: RunRequest): string {
  const flags = Object.entries(request).map(([field, value]) =>
    [`--${field.replaceAll("_", "-")}`, ...wordsFor(value).map(quoted)].join(" "),
  );
  return ["tau-edge run", ...flags].join(" \\\n  ");
}
