import type { z } from "zod";
import packageJson from "../../../package.json" with { type: "json" };
import type { RegradeRequest } from "../../api/files.ts";
import { isOver, type Pins, type Run, SCORING_REVISION } from "../../api/runs.ts";
import { NO_JUDGE } from "../../api/settings/table.ts";
import { splitSecrets } from "../../core/secrets.ts";
import { EndpointError } from "../../models/errors.ts";
import { choiceOf, packNamed, requirePack } from "../packs/catalog.ts";
import type { Env } from "../platform/env.ts";
import { newId } from "../platform/ids.ts";
import { invalid, Problem } from "../platform/problem.ts";
import { seal } from "../platform/secrets.ts";
import { checkScoring, scoringOver } from "../runs/pack-settings.ts";
import { emptyScore, summarise } from "../runs/score.ts";
import { findRun, insertRun, taskIdsOf } from "../storage/runs.ts";
import { endpointFor } from "../tenants/endpoints.ts";
import { requireRoom, requireSpendLeft } from "../tenants/quotas.ts";
import { runPack } from "../trials/stored.ts";
import { regradeObject } from "./regrade-object.ts";
import { notesFolder, withoutJudge } from "./slice.ts";

type Request = z.output<typeof RegradeRequest>;

/** The judge that a request asks for, checked before anything is spent. */
async function judgeOf(env: Env, id: string, { judge_llm, judge_llm_args }: Request) {
  if (!judge_llm && judge_llm_args) throw invalid("judge_llm", "judge_llm_args needs a judge_llm.");
  if (!judge_llm || judge_llm === NO_JUDGE) return undefined;
  const args = judge_llm_args ?? { temperature: 0 };
  try {
    endpointFor(env, judge_llm, args);
  } catch (error) {
    throw error instanceof EndpointError ? invalid("judge_llm", error.message) : error;
  }
  const { open, secret } = splitSecrets(args);
  const sealed = Object.keys(secret).length > 0 ? await seal(env, id, secret) : null;
  return { settings: { judge_llm, judge_llm_args: open }, sealed };
}

/** Likewise the scorer of what was communicated. If a request names none, a judge's stored rulings stand. */
async function scorerOf(env: Env, id: string, request: Request, { settings }: Run) {
  if (!request.communicate_scorer && !request.communicate_judge) return undefined;
  const scoring = scoringOver(request, settings);
  checkScoring(env, scoring);
  const sealed = Object.keys(scoring.secret).length > 0 ? await seal(env, id, scoring.secret) : null;
  const { communicate_judge = null } = scoring.settings;
  return { settings: { ...scoring.settings, communicate_judge }, judge: communicate_judge ? { sealed } : undefined };
}

/** Makes a new run with the same conversations, graded again. A large one is still `running` when this returns. */
export async function startRegrade(env: Env, source: Run, request: Request): Promise<Run> {
  if (!isOver(source.status)) {
    throw new Problem(409, "run_not_over", `${source.id} is ${source.status}. Let it end, or cancel it, first.`, "id");
  }
  const fresh_tasks = request.fresh_tasks ?? false;
  const pack =
    (fresh_tasks ? undefined : await runPack(env, source)) ??
    (await packNamed(env, source.settings.domain, choiceOf(source))) ??
    (await requirePack(env, source.settings.domain));
  const id = newId("run");
  const judge = await judgeOf(env, id, request);
  const scorer = await scorerOf(env, id, request, source);
  await requireRoom(env);
  if (judge || scorer?.judge) await requireSpendLeft(env);
  const { release, official } = pack.manifest;
  const keepsRulings =
    (!judge && source.pins.judged_checks === "run") || (!scorer && source.settings.communicate_judge);
  const pins: Pins = {
    ...source.pins,
    version: packageJson.version,
    ...(fresh_tasks && { pack: pack.hash, release, official: official && !source.settings.language_pack }),
    ...(judge && {
      judged_checks: "run",
      adaptations: withoutJudge(source.pins.adaptations),
      departures: withoutJudge(source.pins.departures),
    }),
    ...((judge || scorer) && !keepsRulings && { judge_revision: SCORING_REVISION }),
    regraded: { from: source.id, fresh_tasks },
  };
  const run: Run = {
    ...source,
    id,
    name: request.name ?? source.name,
    kind: "regraded",
    status: "running",
    pause_reason: null,
    message: null,
    created_at: new Date().toISOString(),
    finished_at: null,
    settings: { ...source.settings, ...judge?.settings, ...scorer?.settings },
    controls: null,
    pins,
    ...summarise(emptyScore(source.progress.tasks), source.progress.total, 0),
  };
  await insertRun(env, run, await taskIdsOf(env, source.id));
  const spec = { format: 1, id, tenant: env.tenant?.name, source: source.id, pack: pack.hash } as const;
  await regradeObject(env, id).start({
    ...spec,
    judge: judge && { sealed: judge.sealed },
    factJudge: scorer?.judge,
  });
  return (await findRun(env, id)) ?? run;
}

/** A `RegradeReport` as JSON text, a slice at a time. */
export async function* regradeReport(env: Env, runId: string, source: string): AsyncGenerator<string> {
  yield `{"source":${JSON.stringify(source)},"trials":[`;
  for (let part = 1, comma = ""; ; part++) {
    const notes = await (await env.BUCKET.get(`${notesFolder(runId)}${part}.json`))?.text();
    if (notes === undefined) break;
    if (notes === "[]") continue;
    yield comma + notes.slice(1, -1);
    comma = ",";
  }
  yield "]}";
}
