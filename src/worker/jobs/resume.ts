import type { JobResumeRequest } from "../../api/jobs.ts";
import type { Run } from "../../api/runs.ts";
import { type Cell, expandSuite } from "../../suites/expand.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { resumeRun } from "../runs/resume.ts";
import { actingFor } from "../tenants/tenancy.ts";
import { jobObject } from "./job-object.ts";
import { cellsOf, type JobRow, runOf, updateJob } from "./store.ts";
import { isAbandoned } from "./verdict.ts";

/** Without its domain, a request need only agree with the run in the fields that it has. With it, it is planned anew. */
async function resumeCell(env: Env, run: Run, cell: Cell | undefined, cap?: number | null): Promise<void> {
  const { domain, ...fields } = { ...cell?.request, ...(cap && { max_cost: cap }) };
  await resumeRun(env, run, fields).catch((error) => {
    // Planning drops or respells some fields, such as another provider's `openai_voice`. It would need a prompt file's text.
    const mayBeAlike =
      error instanceof Problem && error.document.code === "settings_frozen" && cell?.promptFile === null;
    if (!mayBeAlike) throw error;
    return resumeRun(env, run, { ...fields, domain });
  });
}

/** Has each of a job's runs go on with the trials that have no score. */
export async function resumeJob(caller: Env, job: JobRow, { max_cost, suite }: JobResumeRequest): Promise<void> {
  if (isAbandoned(job)) throw new Problem(409, "not_resumable", `${job.id} is ${job.status}. Start a new job.`);
  const env = await actingFor(caller, job.tenant);
  const again = suite ? expandSuite(suite, job.source) : undefined;
  const cap = max_cost ?? again?.maxCost;
  if (cap) await updateJob(env, job.id, { max_cost: cap });
  try {
    for (const cell of await cellsOf(env, job.id)) {
      const run = await runOf(env, cell);
      if (!run || !(run.status === "paused" || (run.status === "completed" && run.progress.unscored > 0))) continue;
      await resumeCell(
        env,
        run,
        again?.cells.find(({ name }) => name === cell.name),
        cap,
      );
    }
  } finally {
    await jobObject(env, job.id).refresh(job.id);
  }
}
