const SETTINGS = {
  domain: "retail",
  task_set_name: null,
  task_split_name: "base",
  num_trials: 4,
  agent: "llm_agent",
  agent_llm: "agent-1",
  agent_llm_args: { temperature: 0 },
  user: "user_simulator",
  user_llm: "gpt-5.2",
  user_llm_args: { temperature: 0 },
  user_persona: null,
  judge_llm: "gpt-4.1-2025-04-14",
  judge_llm_args: { temperature: 0 },
  max_steps: 200,
  seed: 300,
};
const PINS = {
  version: "0.1.0",
  pack: "ab".repeat(32),
  release: "1.0.1",
  official: true,
  unresolved_phrases: [],
  judged_checks: "run",
};

/** A completed run of 30 tasks × 4 trials, with some of its fields changed. */
export function runWith({ settings = {}, pins = {}, progress = {}, ...rest } = {}) {
  return {
    id: "run_1",
    name: null,
    status: "completed",
    created_at: "2026-03-04T05:06:07Z",
    settings: { ...SETTINGS, ...settings },
    pins: { ...PINS, ...pins },
    progress: { tasks: 30, total: 120, finished: 120, unscored: 0, ...progress },
    ...rest,
  };
}
