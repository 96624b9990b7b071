import { isDeepStrictEqual } from "node:util";
import type { z } from "zod";
import { changedControls, defaultControls } from "../../api/controls.ts";
import { type ResumeRequest, type Run, RunSettings } from "../../api/runs.ts";
import { drawPersona } from "../../core/persona.ts";
import { BUNDLED, isRelease } from "../../packs/choice.ts";
import { callersOf } from "../conversations/roles.ts";
import { storeOrigin } from "../http/service-origin.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { taskIdsOf } from "../storage/runs.ts";
import { admit, giveBackSeats } from "../tenants/admission.ts";
import { scoringOver } from "./communicate-judge.ts";
import { checkBudget } from "./estimate.ts";
import { KEY_FIELDS, partKeys } from "./keys.ts";
import type { ResumeRefusal } from "./lifecycle.ts";
import { planRun } from "./plan.ts";
import { checkProviderLimit } from "./provider-limit.ts";
import { runObject } from "./run-object.ts";
import { requireRun } from "./service.ts";

type Request = z.output<typeof ResumeRequest>;
type Setting = keyof RunSettings;

const FROZEN = (Object.keys(RunSettings.shape) as Setting[]).filter((name) => name !== "max_concurrency");

/** Switches that a run stores only when they are on. */
const SWITCHES: Setting[] = ["original_tasks", "like_reference"];

const settingOf = (settings: RunSettings, name: Setting): unknown =>
  settings[name] ?? (SWITCHES.includes(name) ? false : null);

function frozen(run: Run, field: string, has: string): Problem {
  const detail = `A run's settings are frozen, and ${run.id} has ${has}. Resume it as it is, or start a new run.`;
  return new Problem(409, "settings_frozen", detail, field);
}

/** The run's settings with those that the request names laid over them. Arguments are laid over one by one. */
function overlaid(settings: RunSettings, request: Request): RunSettings {
  const user_persona = drawPersona(request.user_persona, settings.seed);
  const given = { ...request, user_persona, agent_origin: URL.parse(request.agent_url ?? "")?.origin };
  const named = FROZEN.flatMap((name) => ((given[name] ?? null) === null ? [] : [[name, given[name]]]));
  const { open } = partKeys(request);
  const args = Object.values(KEY_FIELDS).map((name) => [
    name,
    open[name] ? { ...settings[name], ...open[name] } : settings[name],
  ]);
  const scoring = scoringOver(request, settings).settings;
  return { ...settings, ...Object.fromEntries([...named, ...args]), ...scoring };
}

/** A bundled language may have gained fields since a run froze it. Its code still names that run's pack. */
function withPackOf({ language_pack: held }: RunSettings, planned: RunSettings): RunSettings {
  const hasOnlyGrown = held && isDeepStrictEqual({ ...planned.language_pack, ...held }, planned.language_pack);
  return hasOnlyGrown ? { ...planned, language_pack: held } : planned;
}

async function checkFrozen(env: Env, run: Run, request: Request): Promise<void> {
  const release = run.pins.release ?? BUNDLED;
  if (request.release && !isRelease(release, request.release)) throw frozen(run, "release", `release ${release}`);
  const plan = request.domain ? await planRun(env, { ...request, domain: request.domain }) : undefined;
  const asked = plan?.settings ?? overlaid(run.settings, request);
  const wanted = request.language_pack ? asked : withPackOf(run.settings, asked);
  const changed = FROZEN.find((name) => !isDeepStrictEqual(settingOf(wanted, name), settingOf(run.settings, name)));
  if (changed === "language_pack") throw frozen(run, changed, "another language pack");
  if (changed) throw frozen(run, changed, `${changed} ${JSON.stringify(settingOf(run.settings, changed))}`);
  const stored = await taskIdsOf(env, run.id);
  const taskIds = plan?.taskIds ?? request.task_ids ?? stored.slice(0, request.num_tasks ?? undefined);
  if (!isDeepStrictEqual(new Set(taskIds), new Set(stored))) throw frozen(run, "task_ids", "other tasks");
}

function problemOf({ id, status, settings }: Run, refusal: ResumeRefusal): Problem {
  if (refusal.cause === "budget") return new Problem(409, "budget_spent", refusal.message, "max_cost");
  if (refusal.cause === "over") {
    const why = status === "completed" ? "was not played here" : `is ${status}`;
    return new Problem(409, "not_resumable", `${id} ${why}, so it cannot go on. Start a new run.`);
  }
  const { role } = refusal;
  if (role === "agent" && settings.agent_origin) {
    const detail = `${id} no longer holds its agent's address. Give --agent-url again, and any --agent-headers.`;
    return new Problem(409, "key_needed", detail, "agent_url");
  }
  if (role === "communicate") {
    const again = `--communicate-judge '{"model_args": {"api_key": "…"}}'`;
    return new Problem(
      409,
      "key_needed",
      `${id} no longer holds its semantic judge's key. Give it again, as in ${again}.`,
      "communicate_judge",
    );
  }
  const example = `--${KEY_FIELDS[role].replaceAll("_", "-")} '{"${role === "retrieval" ? "embedding_" : ""}api_key": "…"}'`;
  const detail = `${id} no longer holds its ${role}'s key. Give it again, as in ${example}.`;
  return new Problem(409, "key_needed", detail, KEY_FIELDS[role]);
}

/** Goes on with every trial of a run that has no score, with the request's keys and controls. */
export async function resumeRun(env: Env, run: Run, request: Request): Promise<Run> {
  await checkFrozen(env, run, request);
  const { id, settings, progress } = run;
  const wanted = changedControls(run.controls ?? defaultControls(settings.max_concurrency), request);
  checkProviderLimit(wanted);
  const checkPrices = (): void => checkBudget(settings, callersOf(run));
  if (wanted.max_cost !== null) checkPrices();
  const unplayed = progress.total - progress.finished + progress.unscored;
  const controls = await admit(env, { id, newTrials: 0, unplayed, controls: wanted, checkPrices });
  // The run may have been restored from another deployment.
  if (settings.agent_protocol) await storeOrigin(env);
  const { secrets } = partKeys(request);
  const refusal = await runObject(env, run.id).resume({ controls, secrets });
  if (!refusal) return requireRun(env, id);
  await giveBackSeats(env, id);
  throw problemOf(run, refusal);
}

/** Has only the errored trials go on. */
export function retryRun(env: Env, run: Run, request: Request): Promise<Run> {
  const { finished, total } = run.progress;
  if (run.status !== "paused" || finished === total) return resumeRun(env, run, request);
  const detail = `${run.id} is paused with trials that have not run. Resume it, and its errored trials go on too.`;
  throw new Problem(409, "run_paused", detail);
}
