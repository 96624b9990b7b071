import type { z } from "zod";
import type { CommunicateFields, LanguageSettings } from "../../api/languages.ts";
import type { ModelArgs } from "../../api/runs.ts";
import type { Files } from "../../core/domain.ts";
import { rulesOf } from "../../core/rules.ts";
import { splitSecrets } from "../../core/secrets.ts";
import { EndpointError } from "../../models/errors.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { endpointFor } from "../tenants/endpoints.ts";

type Request = z.output<typeof CommunicateFields>;

export interface Scoring {
  settings: Pick<LanguageSettings, "communicate_scorer" | "communicate_judge">;
  secret: ModelArgs;
}

/** How a request has communicated information checked on a pack with these files. Without a judge, by substring. */
export function scoringOf(request: Request, files: Files, isUnjudged: boolean): Scoring {
  const scorer = isUnjudged ? "substring" : "semantic";
  return scoringOver(request, rulesOf(files).communicate === "semantic" ? { communicate_scorer: scorer } : {}, files);
}

/** A request's choices laid over the `usual` ones. */
export function scoringOver(
  { communicate_scorer, communicate_judge }: Request,
  usual: Scoring["settings"],
  files?: Files,
): Scoring {
  const fallback = rulesOf(files).communicateJudge;
  const usualJudge = usual.communicate_judge ?? { model: fallback.model, model_args: fallback.args };
  const scorer = communicate_scorer ?? (communicate_judge ? "semantic" : usual.communicate_scorer);
  if (scorer !== "semantic") {
    if (communicate_judge) throw invalid("communicate_judge", "The substring scorer uses no model. Leave one out.");
    return { settings: scorer ? { communicate_scorer: scorer } : {}, secret: {} };
  }
  const model = communicate_judge?.model ?? usualJudge.model;
  const { open, secret } = splitSecrets(communicate_judge?.model_args ?? {});
  // Arguments that are only a key leave the usual ones in place. Another model may not know them.
  const model_args = model === usualJudge.model && Object.keys(open).length === 0 ? usualJudge.model_args : open;
  return { settings: { communicate_scorer: scorer, communicate_judge: { model, model_args } }, secret };
}

/** Refuses a judge that cannot be reached. */
export function checkScoring(env: Env, { settings, secret }: Scoring): void {
  const judge = settings.communicate_judge;
  try {
    if (judge) endpointFor(env, judge.model, { ...judge.model_args, ...secret });
  } catch (error) {
    if (!(error instanceof EndpointError)) throw error;
    const advice = 'This model judges what the agent communicated; "--communicate-scorer substring" needs none.';
    throw invalid("communicate_judge", `${error.message} ${advice}`);
  }
}
