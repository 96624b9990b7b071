import { LIMITS } from "../../api/limits.ts";
import type { SuiteFiles } from "../../api/suites.ts";
import { decodeText, readBody, withUnixLineEnds } from "../../core/bytes.ts";
import { filesOf } from "../../suites/expand.ts";
import { CallError } from "../hooks/http.ts";
import { hostOf } from "../hooks/store.ts";
import type { Env } from "../platform/env.ts";
import { invalid } from "../platform/problem.ts";
import { unseal } from "../platform/secrets.ts";
import { createRun } from "../runs/service.ts";
import { planCells } from "./cells.ts";
import { expandOrder, type Order } from "./start.ts";
import { type CellRow, type JobRow, updateJob } from "./store.ts";

/** Starts a job's runs. Their ids were settled with the job, so a repeat finishes what a crash left. */
export async function launch(env: Env, job: JobRow, sealed: string, cells: CellRow[]): Promise<void> {
  const order = await unseal<Pick<Order, "suite" | "files" | "baseline">>(env, job.id, sealed);
  const suite = expandOrder({ ...order, source: job.source });
  const files = (await filesAtCommit(env, job, filesOf(suite.cells))) ?? order.files;
  const plans = await planCells(env, suite, files);
  for (const { position, name, run_id } of cells) {
    const plan = plans[position];
    if (plan) await createRun(env, plan, `${job.suite}: ${name}`.slice(0, 200), run_id);
  }
  await updateJob(env, job.id, { sealed: null });
}

/** The files as the job's commit has them. Undefined for a job that no code host started. */
async function filesAtCommit(env: Env, job: JobRow, paths: string[]): Promise<SuiteFiles | undefined> {
  const { commit } = job.source;
  if (!job.hook_id || !commit) return undefined;
  const { hook, host } = await hostOf(env, job.hook_id);
  const files: [string, string][] = [];
  for (const path of paths) {
    const response = await host.readFile(hook, path, commit).catch((error) => {
      if (!(error instanceof CallError && error.status === 404)) throw error;
      throw invalid("agent_prompt_file", `${path} is not in this commit, or the hook's token may not read it.`);
    });
    const { bytes, isTruncated } = await readBody(response, 4 * LIMITS.promptCharacters);
    if (isTruncated) throw invalid("agent_prompt_file", `${path} has more than ${LIMITS.promptCharacters} characters.`);
    try {
      files.push([path, withUnixLineEnds(decodeText(bytes, path))]);
    } catch (error) {
      throw invalid("agent_prompt_file", (error as Error).message);
    }
  }
  return Object.fromEntries(files);
}
