import type { Run } from "../../api/runs.ts";
import { isBuiltin } from "../../api/settings/table.ts";
import type { RunSecrets } from "../../api/settings/values.ts";
import type { Role } from "../../models/ledger.ts";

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
