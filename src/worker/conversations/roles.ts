import type { ModelArgs, Run } from "../../api/runs.ts";
import type { Role } from "../../models/ledger.ts";

/** The model arguments that are kept out of a run's settings. */
export type RunSecrets = Record<Role, ModelArgs> & { retrieval?: ModelArgs; communicate?: ModelArgs };

export const NO_JUDGE = "none";
export const DEFAULT_MODEL = "gpt-4.1-2025-04-14";
export const DEFAULT_ARGS: ModelArgs = { temperature: 0 };
export const isBuiltin = (model: string): boolean => model.startsWith("builtin/");

/** The roles for which a run calls a text model. */
export function callersOf({ settings, pins }: Pick<Run, "settings" | "pins">): Role[] {
  const idle = {
    agent: Boolean(settings.agent_protocol ?? settings.audio_native_provider),
    user: settings.user === "dummy_user",
    judge: pins.judged_checks !== "run",
  };
  return ROLES.filter((role) => !idle[role] && !isBuiltin(settings[`${role}_llm`]));
}

export const ROLES: readonly Role[] = ["agent", "user", "judge"];
export const NO_SECRETS: RunSecrets = { agent: {}, user: {}, judge: {} };
