import { DurableObject } from "cloudflare:workers";
import { type RecordedDifferences, withDifferences } from "../../api/differences.ts";
import type { ModelArgs, Run } from "../../api/runs.ts";
import type { Outcome } from "../../core/grading/grade.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import { ModelError } from "../../models/errors.ts";
import { assembleParts, commitRun } from "../imports/parts.ts";
import { openPack } from "../packs/store.ts";
import type { Env } from "../platform/env.ts";
import { stubOf } from "../platform/env.ts";
import { log } from "../platform/log.ts";
import { unseal } from "../platform/secrets.ts";
import { findRun, updateRun } from "../storage/runs.ts";
import { endpointFor } from "../tenants/endpoints.ts";
import { requireSpendLeft } from "../tenants/quotas.ts";
import { actingFor } from "../tenants/tenancy.ts";
import { charge } from "../tenants/usage.ts";
import { factJudge, modelJudge } from "./judge.ts";
import { type Reached, type Regrading, regradedHead, regradeSlice, storeTasks } from "./slice.ts";
import type { Asked } from "./trial.ts";

const RETRY_MS = 30_000;
const ATTEMPTS = 3;

export interface RegradeSpec {
  format: 1;
  id: string;
  /** Absent for the administrator. */
  tenant?: string | undefined;
  source: string;
  pack: string;
  /** The judge's sealed keys, or null if it has none. Absent if the stored verdicts are used. */
  judge?: { sealed: string | null };
  /** Likewise for the semantic scorer. */
  factJudge?: { sealed: string | null };
}

const callsModels = (spec: RegradeSpec): boolean => Boolean(spec.judge ?? spec.factJudge);

/** Regrades one run a slice at a time, one alarm a slice, so that no invocation meets a limit. */
export class RegradeObject extends DurableObject<Env> {
  readonly #kv = this.ctx.storage.kv;
  #working: PromiseWithResolvers<void> | undefined;

  /** Without a judge the first slice is done before this returns, and most runs have only one. */
  async start(spec: RegradeSpec): Promise<void> {
    this.#kv.put("spec", spec);
    await this.ctx.storage.setAlarm(Date.now() + (callsModels(spec) ? 0 : RETRY_MS));
    if (!callsModels(spec)) await this.alarm();
  }

  isUnderWay(): boolean {
    return this.#kv.get("spec") !== undefined;
  }

  /** Lets the slice under way end first, so that it writes nothing afterwards. */
  async erase(): Promise<void> {
    this.#kv.delete("spec");
    await this.#working?.promise;
    await this.#clear();
  }

  override async alarm(): Promise<void> {
    const spec = this.#kv.get<RegradeSpec>("spec");
    if (!spec) return;
    if (this.#working || (callsModels(spec) && this.env.TAU_EDGE_READ_ONLY)) return this.#wakeIn(RETRY_MS);
    this.#working = Promise.withResolvers();
    try {
      await ((await this.#advance(spec)) ? this.#wakeIn(0) : this.#clear());
    } catch (error) {
      log.error("regrade.failed", { run_id: spec.id, error });
      const failures = (this.#kv.get<number>("failures") ?? 0) + 1;
      this.#kv.put("failures", failures);
      if (failures < ATTEMPTS && !(error instanceof ModelError)) return await this.#wakeIn(1000 * failures);
      const message = `Regrading failed: ${(error as Error).message}`;
      await updateRun(this.env, spec.id, ["running"], {
        status: "failed",
        message,
        finished_at: new Date().toISOString(),
      });
      await this.#clear();
    } finally {
      this.#working?.resolve();
      this.#working = undefined;
    }
  }

  /** Whether there is more to do. */
  async #advance(spec: RegradeSpec): Promise<boolean> {
    const env = await actingFor(this.env, spec.tenant);
    const [run, source] = await Promise.all([findRun(env, spec.id), findRun(env, spec.source)]);
    if (run?.status !== "running") return false;
    if (!source) throw new Error(`${spec.source} is gone.`);
    const regrading = {
      run,
      source,
      pack: await openPack(env, spec.pack),
      judge: await this.#judge(env, spec, run),
      factJudge: await this.#factJudge(env, spec, run),
    };
    let reached = this.#kv.get<Reached>("reached");
    if (!reached) await storeTasks(env, regrading);
    reached ??= { parts: 1, trials: 0, cursor: undefined, unjudged: false };
    if (reached.cursor !== null) reached = await regradeSlice(env, regrading, reached);
    this.#kv.put("reached", reached);
    this.#kv.delete("failures");
    if (reached.cursor === null) await this.#finish(regrading, reached);
    else await updateRun(env, run.id, ["running"], { progress: { ...run.progress, finished: reached.trials } });
    return reached.cursor !== null;
  }

  async #judge(env: Env, { judge }: RegradeSpec, { id, settings }: Run): Promise<Regrading["judge"]> {
    if (!judge) return undefined;
    const endpoint = await this.#endpoint(env, id, settings.judge_llm, settings.judge_llm_args, judge.sealed);
    return this.#recorded(env, modelJudge(endpoint, settings));
  }

  async #factJudge(env: Env, spec: RegradeSpec, { id, settings }: Run): Promise<Regrading["factJudge"]> {
    if (!spec.factJudge || !settings.communicate_judge) return undefined;
    const { model, model_args } = settings.communicate_judge;
    return this.#recorded(
      env,
      factJudge(await this.#endpoint(env, id, model, model_args, spec.factJudge.sealed), settings),
    );
  }

  /** Charges for each ruling, and keeps the differences of its requests for the run's pins. */
  #recorded<Ruling extends Asked>(env: Env, rule: (outcome: Outcome) => Promise<Ruling>): typeof rule {
    return async (outcome) => {
      const ruling = await rule(outcome);
      const { cost, adaptations = [], departures = [] } = ruling;
      const seen = { adaptations: { judge: adaptations }, departures: { judge: departures } };
      this.#kv.put("differences", withDifferences(this.#differences, seen));
      await charge(env, cost);
      return ruling;
    };
  }

  get #differences(): RecordedDifferences {
    return this.#kv.get<RecordedDifferences>("differences") ?? {};
  }

  async #endpoint(env: Env, id: string, model: string, args: ModelArgs, sealed: string | null): Promise<Endpoint> {
    const secrets = sealed ? await unseal<ModelArgs>(this.env, id, sealed) : {};
    await requireSpendLeft(env);
    return endpointFor(env, model, { ...args, ...secrets });
  }

  async #finish({ run, source }: Regrading, { parts, unjudged }: Reached): Promise<void> {
    const pins = withDifferences(run.pins, this.#differences);
    if (unjudged) pins.judged_checks = "not_run";
    const gathered = await assembleParts(this.env, run.id, parts);
    gathered.contents.head = await regradedHead(this.env, source, { ...run, pins });
    const score = await commitRun(this.env, { ...run, pins }, gathered);
    await updateRun(this.env, run.id, ["running"], {
      ...score,
      status: "completed",
      finished_at: new Date().toISOString(),
    });
  }

  #wakeIn(milliseconds: number): Promise<void> {
    return this.ctx.storage.setAlarm(Date.now() + milliseconds);
  }

  async #clear(): Promise<void> {
    await this.ctx.storage.deleteAlarm();
    await this.ctx.storage.deleteAll();
  }
}

export function regradeObject(env: Env, runId: string): DurableObjectStub<RegradeObject> {
  return stubOf(env.REGRADES, runId);
}
