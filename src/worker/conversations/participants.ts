import { BUILTIN_AGENTS } from "../../core/builtin/agents.ts";
import { BUILTIN_USERS } from "../../core/builtin/user.ts";
import type { Participant } from "../../core/participant.ts";
import type { Simulation } from "../../core/simulation.ts";
import { find } from "../../core/values/value.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import type { Env } from "../platform/env.ts";
import { endpointFor } from "../tenants/endpoints.ts";
import type { ModelCaller } from "./model-caller.ts";
import type { Role } from "./roles.ts";
import type { TrialSpec } from "./spec.ts";

export type Participants = (role: Role | "communicate") => Participant;

/** Who plays each role of a trial. The calls of the semantic scorer are counted as the judge's. */
export function participantsFor(
  job: Pick<TrialSpec, "settings" | "secrets" | "seed">,
  simulation: Simulation,
  env: Env,
  line: Pick<ModelCaller, "call">,
  ownAgent?: { reply: Participant },
): Participants {
  const endpoints: Partial<Record<Role, Endpoint>> = {};
  return (role) => {
    if (role === "communicate") {
      const { model = "", model_args } = job.settings.communicate_judge ?? {};
      const endpoint = endpointFor(env, model, { ...model_args, ...job.secrets.communicate });
      return (prompt) => line.call("judge", endpoint, prompt);
    }
    if (role === "agent" && ownAgent) return (prompt) => ownAgent.reply(prompt);
    const model = job.settings[`${role}_llm`];
    const builtin = find(role === "agent" ? BUILTIN_AGENTS : BUILTIN_USERS, model)?.(simulation, job.seed);
    if (builtin) return async (prompt) => ({ ...(await builtin(prompt)), cost: 0 });
    const args = {
      ...job.settings[`${role}_llm_args`],
      ...job.secrets[role],
      ...(role !== "judge" && { seed: job.seed }),
    };
    return (prompt) => {
      endpoints[role] ??= endpointFor(env, model, args);
      return line.call(role, endpoints[role], prompt);
    };
  };
}
