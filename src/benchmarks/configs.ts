import type { RunSettings } from "../api/runs.ts";
import { type BenchmarkPlan, cellName } from "./plan.ts";

/** The `info` of a results file that was played here. */
export interface PlayedInfo {
  elicitation?: object;
  audio_native_config?: object;
  tau_edge: { settings: RunSettings };
}

const JUDGE_PROMPT = "communicate-semantic-v1";

/** The settings that all cells share, under 2.0's names. Those that have no counterpart here are left out. */
function sharedConfig({ elicitation, audio_native_config, tau_edge: { settings } }: PlayedInfo): object {
  const { communicate_judge: judge, num_trials, max_errors, timeout, seed } = settings;
  const { speech_complexity, hallucination_retries, agent, user, max_steps, enforce_communication_protocol } = settings;
  const inText = { agent, llm_agent: settings.agent_llm, llm_args_agent: settings.agent_llm_args, user, max_steps };
  return {
    elicitation: elicitation ?? null,
    communicate_scoring: judge
      ? { scorer: "semantic", judge: { ...judge, prompt_version: JUDGE_PROMPT } }
      : { scorer: "substring", judge: null },
    llm_user: settings.user_llm,
    llm_args_user: settings.user_llm_args,
    num_trials,
    max_errors,
    timeout,
    seed,
    retrieval_config: settings.retrieval_config ?? null,
    retrieval_config_kwargs: settings.retrieval_config_kwargs ?? null,
    ...(audio_native_config
      ? { audio_native_config, speech_complexity, hallucination_retries }
      : { ...inText, enforce_communication_protocol }),
  };
}

/** The `configs` of 2.0's plan, one for each cell asked for. `info` is any cell's, and gives the settings in effect. */
export function configsOf({ frame, selection, condition_fingerprint }: BenchmarkPlan, info?: PlayedInfo): object[] {
  const conditions = info && sharedConfig(info);
  return selection.map((cell) => ({
    ...conditions,
    language: cell.language,
    domain: cell.domain,
    task_set_name: null,
    task_split_name: null,
    task_ids: cell.task_ids,
    num_tasks: null,
    auto_resume: true,
    save_to: cellName(cell),
    benchmark: {
      benchmark_version: frame.benchmark_version,
      frame_revision: frame.revision,
      language: cell.language,
      domain: cell.domain,
      binding_revision: cell.binding_revision,
      canonical_task_ids: frame.cells.find((whole) => cellName(whole) === cellName(cell))?.canonical_task_ids,
      selected_task_ids: cell.canonical_task_ids,
      trials: frame.trials,
      condition_fingerprint,
      conditions,
    },
  }));
}
