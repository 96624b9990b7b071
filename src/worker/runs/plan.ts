import type { z } from "zod";
import packageJson from "../../../package.json" with { type: "json" };
import { type Controls, changedControls, defaultControls } from "../../api/controls.ts";
import { LIMITS } from "../../api/limits.ts";
import { type Pins, type RunRequest, type RunSettings, SCORING_REVISION } from "../../api/runs.ts";
import { BUILTIN_AGENTS } from "../../core/builtin/agents.ts";
import { BUILTIN_USERS } from "../../core/builtin/user.ts";
import { drawPersona } from "../../core/persona.ts";
import { DEFAULT_SEED } from "../../core/random.ts";
import { type Rules, rulesOf } from "../../core/rules.ts";
import { splitSecrets } from "../../core/secrets.ts";
import { suggestion } from "../../core/suggest.ts";
import { EndpointError } from "../../models/errors.ts";
import type { Role } from "../../models/ledger.ts";
import type { Pack } from "../../packs/pack.ts";
import { checkOwnAgent, ownAgentSecrets, ownAgentSettings } from "../agents/settings.ts";
import { DEFAULT_ARGS, DEFAULT_MODEL, isBuiltin, NO_JUDGE, ROLES, type RunSecrets } from "../conversations/roles.ts";
import type { Origin } from "../conversations/spec.ts";
import { requirePack } from "../packs/catalog.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { planRetrieval } from "../retrieval/settings.ts";
import { endpointFor } from "../tenants/endpoints.ts";
import { planCalls, withVoice } from "../voice/settings.ts";
import { checkScoring, scoringOf } from "./communicate-judge.ts";
import { planOptions, withDomainDefaults } from "./domain-options.ts";
import { checkBudget } from "./estimate.ts";
import { planLanguage } from "./language.ts";
import { checkProviderLimit } from "./provider-limit.ts";
import { selectTasks } from "./selection.ts";

/** A request that has passed every check that can be made before anything is spent. */
export interface RunPlan {
  settings: RunSettings;
  secrets: RunSecrets;
  pins: Pins & { pack: string };
  taskIds: string[];
  taskSizes?: number[];
  controls: Controls;
  /** The provider of each role that calls a model. */
  providers: Partial<Record<Role, string>>;
  /** Makes every trial begin from the steps of a stored one. */
  origin?: Origin;
}

const BUILTINS: Record<Role, string[]> = {
  agent: Object.keys(BUILTIN_AGENTS),
  user: Object.keys(BUILTIN_USERS),
  judge: [],
};

export function withDefaults(
  request: z.output<typeof RunRequest>,
  { judge }: Rules = rulesOf(),
): { settings: RunSettings; secrets: RunSecrets } {
  const agent = request.agent ?? "llm_agent";
  const agent_llm = request.agent_llm ?? DEFAULT_MODEL;
  const judge_llm = request.judge_llm ?? (isBuiltin(agent_llm) ? NO_JUDGE : judge.model);
  const usualArgs = (role: Role) => (role === "judge" && judge_llm === judge.model ? judge.args : DEFAULT_ARGS);
  const args = (role: Role) => splitSecrets(request[`${role}_llm_args`] ?? usualArgs(role));
  const seed = request.seed ?? DEFAULT_SEED;
  const settings: RunSettings = {
    domain: request.domain,
    ...(request.original_tasks && { original_tasks: true }),
    task_set_name: request.task_set_name ?? null,
    task_split_name: request.task_split_name ?? null,
    num_trials: request.num_trials ?? 1,
    agent,
    agent_llm,
    agent_llm_args: args("agent").open,
    ...(request.agent_prompt && { agent_prompt: request.agent_prompt }),
    user: request.user ?? (agent === "llm_agent_solo" ? "dummy_user" : "user_simulator"),
    user_llm: request.user_llm ?? (isBuiltin(agent_llm) ? "builtin/scripted" : DEFAULT_MODEL),
    user_llm_args: args("user").open,
    user_persona: drawPersona(request.user_persona, seed),
    judge_llm,
    judge_llm_args: args("judge").open,
    max_steps: request.max_steps ?? 200,
    max_errors: request.max_errors ?? 10,
    timeout: request.timeout ?? null,
    max_concurrency: request.max_concurrency ?? 32,
    seed,
    enforce_communication_protocol: request.enforce_communication_protocol ?? false,
    ...(request.like_reference && { like_reference: true }),
    ...ownAgentSettings(request),
  };
  const agentSecrets = { ...args("agent").secret, ...ownAgentSecrets(request) };
  return { settings, secrets: { agent: agentSecrets, user: args("user").secret, judge: args("judge").secret } };
}

/** Returns the model's provider, if it has one. */
function checkModel(env: Env, role: Role, settings: RunSettings, secrets: RunSecrets, advice = ""): string | undefined {
  const field = `${role}_llm` as const;
  const model = settings[field];
  if (BUILTINS[role].includes(model)) return undefined;
  if (isBuiltin(model))
    throw invalid(field, `There is no built-in ${role} "${model}". ${suggestion(model, BUILTINS[role])}`);
  try {
    return endpointFor(env, model, { ...settings[`${field}_args`], ...secrets[role] }).provider;
  } catch (error) {
    throw error instanceof EndpointError ? invalid(field, error.message + advice) : error;
  }
}

export async function planRun(env: Env, asked: z.output<typeof RunRequest>, pinned?: Pack): Promise<RunPlan> {
  const pack = pinned ?? (await requirePack(env, asked.domain, 400, asked));
  const request = withDomainDefaults(pack.domain, asked);
  const rules = rulesOf(await pack.files());
  const { settings: forText, secrets } = withDefaults(request, rules);
  const settings = withVoice(request, forText, rules);
  const solo = settings.agent === "llm_agent_solo";
  if (solo !== (settings.user === "dummy_user"))
    throw invalid("user", "llm_agent_solo and dummy_user only go together.");

  const { tasks, split } = await selectTasks(pack, request);
  const total = tasks.length * settings.num_trials;
  if (total > LIMITS.trialsPerRun) {
    throw invalid("num_trials", `That is ${total} trials, and a run may have ${LIMITS.trialsPerRun}. Split it up.`);
  }

  const options = planOptions(pack.domain, request);
  const retrieval = planRetrieval(env, pack.domain, request);
  await checkOwnAgent(env, request);
  const providers: RunPlan["providers"] = {};
  if (!settings.agent_protocol && !settings.audio_native_provider)
    providers.agent = checkModel(env, "agent", settings, secrets);
  if (!solo) providers.user = checkModel(env, "user", settings, secrets);
  const judged = tasks.filter((task) => task.judged).length;
  const judging = judged > 0 && settings.judge_llm !== NO_JUDGE;
  if (judging) {
    providers.judge = checkModel(
      env,
      "judge",
      settings,
      secrets,
      ` ${judged} of these tasks need a judge; "--judge-llm none" leaves their judged checks out.`,
    );
  }

  const language = await planLanguage(pack, request);
  const scoring = scoringOf(request, await pack.files(), settings.judge_llm === NO_JUDGE);
  if (tasks.some((task) => task.facts !== 0)) checkScoring(env, scoring);
  Object.assign(settings, language, scoring.settings);

  const controls = changedControls(defaultControls(settings.max_concurrency), request);
  checkProviderLimit(controls);
  if (controls.max_cost !== null)
    checkBudget(
      settings,
      ROLES.filter((role) => providers[role]),
    );

  const pins: RunPlan["pins"] = {
    version: packageJson.version,
    scoring_revision: SCORING_REVISION,
    pack: pack.hash,
    release: pack.manifest.release,
    official: pack.manifest.official && !language.language_pack,
    unresolved_phrases: (await pack.wording()).unresolved,
    judged_checks: judging ? "run" : judged > 0 ? "not_run" : "none",
    ...(settings.audio_native && {
      voice: await planCalls(
        env,
        pack,
        tasks.map((task) => task.id),
        { settings, secrets },
      ),
    }),
  };
  return {
    settings: { ...settings, ...retrieval.settings, ...options, task_split_name: split },
    secrets: { ...secrets, retrieval: retrieval.secret, communicate: scoring.secret },
    pins,
    controls,
    providers,
    taskIds: tasks.map((task) => task.id),
    taskSizes: tasks.map((task) => task.bytes),
  };
}
