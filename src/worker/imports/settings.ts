import { Pins, type Run, RunSettings, UNKNOWN } from "../../api/runs.ts";
import { withDefaults } from "../../api/settings/values.ts";
import { Persona } from "../../core/persona.ts";
import { AgentKind } from "../../core/tasks.ts";
import type { FileInfo } from "../../results/record.ts";
import { VOICE_AGENT, VOICE_USER, voiceSettingsIn } from "../voice/results-file.ts";

const UNKNOWN_PINS: Pins = {
  version: UNKNOWN,
  scoring_revision: null,
  pack: null,
  release: null,
  official: false,
  unresolved_phrases: [],
  judged_checks: "unknown",
};

/** The settings and pins of an imported run, as far as its file records them. `trials` is the most that a task has. */
export function settingsAndPins(info: FileInfo, trials: number): Pick<Run, "settings" | "pins"> {
  const { agent_info: agent, user_info: user, environment_info, tau_edge: ours } = info;
  const domain = environment_info.domain_name;
  const defaults = { ...withDefaults({ domain }).settings, judge_llm: UNKNOWN, judge_llm_args: {} };
  const { retrieval_config = null, retrieval_config_kwargs = null } = info;
  const options = info.elicitation && {
    elicitation_strategy: info.elicitation.strategy,
    complication_rate: info.elicitation.rate,
  };
  const recorded = {
    retrieval_config,
    retrieval_config_kwargs,
    ...options,
    ...(info.language && { language: info.language }),
    ...voiceSettingsIn(info),
    ...Object(ours?.settings),
  };
  const base = RunSettings.safeParse({ ...defaults, ...recorded }).data ?? defaults;
  const kind = AgentKind.safeParse(agent?.implementation).data ?? "llm_agent";
  // As in the reference, it takes both sides to make a run solo.
  const solo = kind === "llm_agent_solo" && user?.implementation === "dummy_user";
  const settings: RunSettings = {
    ...base,
    domain,
    num_trials: Math.max(info.num_trials ?? 1, trials),
    agent: kind === "llm_agent_solo" && !solo ? "llm_agent" : kind,
    agent_llm: (base.audio_native && base.audio_native_model) || (agent?.llm ?? UNKNOWN),
    agent_llm_args: agent?.llm_args ?? {},
    user: solo ? "dummy_user" : "user_simulator",
    user_llm: user?.llm ?? UNKNOWN,
    user_llm_args: user?.llm_args ?? {},
    user_persona: Persona.safeParse(user?.persona_config).data ?? null,
    // A voice call's limit is in ticks, and follows from max_steps_seconds.
    max_steps: (base.audio_native ? null : info.max_steps) ?? base.max_steps,
    max_errors: info.max_errors ?? base.max_errors,
    seed: info.seed ?? base.seed,
  };
  const imported = {
    git_commit: info.git_commit ?? null,
    agent: agent?.implementation === VOICE_AGENT ? "llm_agent" : (agent?.implementation ?? null),
    user: user?.implementation === VOICE_USER ? "user_simulator" : (user?.implementation ?? null),
  };
  return { settings, pins: { ...(Pins.safeParse(ours?.pins).data ?? UNKNOWN_PINS), imported, regraded: null } };
}
