import type { Message } from "../../core/messages.ts";
import type { Participant } from "../../core/participant.ts";
import type { SimulationRecord } from "../../core/results.ts";
import { rulesOf } from "../../core/rules.ts";
import type { Simulation } from "../../core/simulation.ts";
import { tallySpelling } from "../../core/spelling.ts";
import { ModelError } from "../../models/errors.ts";
import { backoffMs, sleep } from "../../models/model.ts";
import { CallDropped } from "../../voice/agent.ts";
import { spokenTurns } from "../../voice/call.ts";
import { checkFacts, type HallucinationCheck, warningOf } from "../../voice/hallucination.ts";
import { tallyCall } from "../../voice/interaction.ts";
import { DEFAULT_TICK_SECONDS } from "../../voice/tick.ts";
import { addOverhead } from "../conversations/ledger.ts";
import { type Gradable, Unscorable } from "../conversations/turns.ts";
import { log } from "../platform/log.ts";
import { CallAttempt, type CallContext, type Finished } from "./attempt.ts";
import { helperEndpoint } from "./endpoints.ts";
import { storedTicks, transcriptMessages } from "./ticks.ts";

/** A call costs far more than one request, so it is tried fewer times. */
const DEFAULT_REDIALS = 3;
const SEEDS_APART = 1000;

/** What outlives a restart: the calls that were set aside, and one that has ended and waits to be checked or graded. */
interface Progress {
  format: 1;
  discarded: HallucinationCheck[];
  finished?: Finished;
  check?: HallucinationCheck;
}

/** A trial of a voice run. It dials until it has a whole call in which the caller kept to its facts. */
export class CallTrial {
  readonly #studio: CallContext;
  readonly #open: () => Promise<Simulation>;
  readonly #key: string;
  #progress: Progress = { format: 1, discarded: [] };
  #take: CallAttempt | undefined;
  #redials = 0;
  #measuresSpelling = false;

  /** `open` sets the task up afresh. */
  constructor(studio: CallContext, open: () => Promise<Simulation>) {
    this.#studio = studio;
    this.#open = open;
    this.#key = `runs/${studio.job.runId}/v1/takes/${studio.job.index}.json`;
  }

  get messages(): Message[] {
    const { finished } = this.#progress;
    if (finished) return transcriptMessages(finished.ticks, finished.startedAt, finished.tickSeconds);
    return transcriptMessages(this.#take?.ticks ?? [], Date.now(), DEFAULT_TICK_SECONDS);
  }

  /** Resolves to what is graded, and the simulation that it was played in. */
  async play(): Promise<{ simulation: Simulation; call: Gradable }> {
    const { env, job } = this.#studio;
    this.#progress = (await (await env.BUCKET.get(this.#key))?.json<Progress>()) ?? this.#progress;
    for (;;) {
      const { discarded, finished: kept } = this.#progress;
      const { simulation, finished } = kept ? await this.#reopen(kept) : await this.#dial();
      const { task, environment } = simulation;
      this.#measuresSpelling = Boolean(environment.world.domain.spellingDetector?.(environment.setting));
      const { messages } = this;
      const { calls } = rulesOf(environment.world.files);
      const retries = job.settings.hallucination_retries ?? 0;
      const mayRetry = discarded.length < retries;
      const isChecked = mayRetry || (retries > 0 && calls.factCheck.checksLastCall);
      const check = this.#progress.check ?? (isChecked ? await this.#check(simulation, finished) : undefined);
      if (mayRetry && check?.hallucination_found) {
        await this.#save({ format: 1, discarded: [...discarded, check] });
        continue;
      }
      if (check) await this.#save({ ...this.#progress, check });
      const outcome = {
        task,
        environment,
        messages,
        reason: finished.ending.reason,
        providerFaults: finished.providerFaults,
      };
      return {
        simulation,
        call: { environment, messages: spokenTurns(finished.ticks, calls), ending: finished.ending, outcome },
      };
    }
  }

  /** A text trial's record, as that of this call. */
  completed(record: SimulationRecord): SimulationRecord {
    const { finished, discarded, check = null } = this.#progress;
    const { abandoned_cost: _spentOnCalls, ...info } = record.info ?? {};
    const head = { ...record, mode: "full_duplex", info: { ...info, redials: this.#redials } };
    if (!finished) return head;
    const { ticks, startedAt, tickSeconds, scene, usage, speechCost, providerFaults = [] } = finished;
    return Object.assign(head, {
      ticks: storedTicks(ticks, startedAt, tickSeconds),
      speech_environment: { ...scene, complexity: this.#studio.job.settings.speech_complexity, voice_seed: this.#seed },
      effect_timeline: { events: finished.effects },
      hallucination_check: check,
      hallucination_retries_used: discarded.length,
      info: {
        ...head.info,
        usage: { ...Object(info.usage), ...usage },
        interaction: tallyCall(ticks, tickSeconds),
        ...(this.#measuresSpelling && { spelling: tallySpelling({ events: finished.effects }) }),
        audio: { seconds: ticks.length * tickSeconds, tick_seconds: tickSeconds },
        ...(speechCost !== undefined && { speech_cost: speechCost }),
        ...(providerFaults.length > 0 && { provider_faults: providerFaults }),
        ...(discarded.length > 0 && { discarded_for: discarded }),
      },
    });
  }

  /** Once the trial has a score. Until then, a retry goes on from the call that was paid for. */
  async clear(): Promise<void> {
    await this.#studio.env.BUCKET.delete(this.#key);
  }

  get #seed(): number {
    return this.#studio.job.seed + SEEDS_APART * this.#progress.discarded.length;
  }

  async #save(progress: Progress): Promise<void> {
    this.#studio.signals.abandon.throwIfAborted();
    this.#progress = progress;
    await this.#studio.env.BUCKET.put(this.#key, JSON.stringify(progress));
    this.#studio.saveMeter();
  }

  async #reopen(finished: Finished): Promise<{ simulation: Simulation; finished: Finished }> {
    const simulation = await this.#open();
    await simulation.environment.replay(this.messages);
    return { simulation, finished };
  }

  async #dial(): Promise<{ simulation: Simulation; finished: Finished }> {
    const { job, signals } = this.#studio;
    const lastCheck = this.#progress.discarded.at(-1);
    for (;;) {
      const simulation = await this.#open();
      const { task, environment } = simulation;
      if (task.initial_state?.message_history?.length)
        throw new Unscorable("This task begins with a history of messages, and a call cannot.");
      this.#take = new CallAttempt(this.#studio, simulation, this.#seed);
      try {
        const finished = await this.#take.play(task, lastCheck && warningOf(lastCheck, environment.world.files));
        await this.#save({ ...this.#progress, finished });
        return { simulation, finished };
      } catch (error) {
        signals.halt.throwIfAborted();
        if (!(error instanceof CallDropped || (error instanceof ModelError && error.kind === "transient"))) throw error;
        log.warn("call.dropped", { run_id: job.runId, index: job.index, error });
        if (this.#redials === (job.controls.max_retries ?? DEFAULT_REDIALS))
          throw new Unscorable(`Call ${this.#redials + 1} was cut off too. ${error.message}`);
        this.#studio.meter.failures = 0;
        await sleep(backoffMs(++this.#redials, job.controls.retry_delay * 1000), signals.halt);
      }
    }
  }

  async #check({ task, environment }: Simulation, { ticks }: Finished): Promise<HallucinationCheck> {
    const { env, job, line, meter } = this.#studio;
    const endpoint = helperEndpoint(env, job.settings.hallucination_llm ?? "", job);
    const checker: Participant = async (prompt) => {
      const reply = await line.call("judge", endpoint, prompt);
      addOverhead(meter, "judge", reply.cost);
      return reply;
    };
    return checkFacts(checker, environment.world, { task, ticks });
  }
}
