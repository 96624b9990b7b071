import { DomainFault } from "../../core/domain.ts";
import { assertionsToJudge } from "../../core/grading/grade.ts";
import type { CommunicateCheck } from "../../core/grading/reward.ts";
import type { Message } from "../../core/messages.ts";
import { Simulation, type Step } from "../../core/simulation.ts";
import { ASKS, CONSEQUENCES } from "../../models/decisions.ts";
import { EndpointError } from "../../models/endpoint.ts";
import { ModelError } from "../../models/errors.ts";
import { OwnAgent } from "../agents/own-agent.ts";
import { judgeFacts } from "../conversations/facts.ts";
import { addOverhead, type CostLedger } from "../conversations/ledger.ts";
import { encodeStep, type TrialLog } from "../conversations/log.ts";
import { Halted, ModelCaller, type Signals } from "../conversations/model-caller.ts";
import { type Participants, participantsFor } from "../conversations/participants.ts";
import { recordOf, resultOf } from "../conversations/record.ts";
import { NO_JUDGE } from "../conversations/roles.ts";
import { AgentUnavailable, runPort } from "../conversations/run-port.ts";
import { oversize } from "../conversations/size.ts";
import type { TrialSpec } from "../conversations/spec.ts";
import {
  type Conclusion,
  conclude,
  type Gradable,
  judge,
  secondsTaken,
  takeTurn,
  Unscorable,
  unscored,
} from "../conversations/turns.ts";
import { openPack } from "../packs/store.ts";
import type { Env } from "../platform/env.ts";
import { servicesFor } from "../retrieval/services.ts";
import { saveTrajectory } from "../storage/trajectories.ts";
import type { CallTrial } from "../voice/trial.ts";
import { loadPrefix, savePendingReply } from "./prefix.ts";

/** The work of one alarm on a trial: it takes up the stored log, plays on, and reports if it reaches the end. */
export class TrialRunner {
  readonly meter: CostLedger;
  readonly line: ModelCaller;
  /** A team's own agent, once the conversation is open. */
  ownAgent: OwnAgent | undefined;
  readonly #env: Env;
  readonly #job: TrialSpec;
  readonly #log: TrialLog;
  readonly #signals: Signals;
  #simulation: Simulation | undefined;
  #call: CallTrial | undefined;
  #stored = { steps: 0, bytes: 0 };

  constructor(env: Env, job: TrialSpec, log: TrialLog, signals: Signals) {
    this.meter = log.meter;
    this.line = new ModelCaller(env, job, this.meter, signals);
    this.#env = env;
    this.#job = job;
    this.#log = log;
    this.#signals = signals;
  }

  get messages(): readonly Message[] | undefined {
    return (this.#call ?? this.#simulation)?.messages;
  }

  /** A call cannot be put down and taken up again, so it outlasts its alarm. */
  get isCall(): boolean {
    return Boolean(this.#job.settings.audio_native);
  }

  /** Resolves once the run has the result. Throws `Halted` if the trial is to go on later, and any failure of storage. */
  async work(startedAt: number): Promise<void> {
    const { runId, index } = this.#job;
    const conclusion = await this.#attempt();
    this.#signals.abandon.throwIfAborted();
    const plain = recordOf(this.#job, startedAt, this.messages ?? [], conclusion, this.meter);
    const { complication } = this.#simulation?.environment.setting ?? {};
    const record = Object.assign(this.#call?.completed(plain) ?? plain, { complication });
    if (this.#simulation?.language) record.language_context = this.#simulation.language.record;
    if (this.meter.pending) savePendingReply(record, this.meter.pending);
    await saveTrajectory(this.#env, runId, index, record);
    await runPort(this.#env, runId).report(resultOf(index, record), this.meter.spent);
    if (conclusion.rewardInfo) await this.#call?.clear();
  }

  async #attempt(): Promise<Conclusion> {
    try {
      if (this.isCall) return await this.#playCall();
      const simulation = await this.#takeUp();
      const [env, job, signals] = [this.#env, this.#job, this.#signals];
      const { line, meter } = this;
      if (job.settings.agent_protocol) this.ownAgent = new OwnAgent({ env, job, simulation, line, meter, signals });
      const cast = participantsFor(job, simulation, env, line, this.ownAgent);
      const cutShort = await this.#play(simulation, cast).finally(() => this.ownAgent?.close());
      return cutShort ?? (await this.#grade(simulation, cast));
    } catch (error) {
      if (
        error instanceof EndpointError ||
        (error instanceof ModelError && CONSEQUENCES[error.kind].other === "pause")
      ) {
        await runPort(this.#env, this.#job.runId).pause(
          error instanceof AgentUnavailable ? error.reason : "provider",
          error.message,
        );
        throw new Halted();
      }
      if (!(error instanceof ModelError || error instanceof Unscorable || error instanceof DomainFault)) throw error;
      this.meter.failures = 0;
      return unscored(error);
    } finally {
      if (!this.#signals.abandon.aborted) this.#log.saveMeter(this.meter);
      await this.line.calls?.flush();
    }
  }

  async #playCall(): Promise<Conclusion> {
    const { CallTrial } = await import("../voice/trial.ts");
    const [env, job, signals, { line, meter }] = [this.#env, this.#job, this.#signals, this];
    const saveMeter = () => signals.abandon.aborted || this.#log.saveMeter(meter);
    this.#call = new CallTrial({ env, job, line, meter, signals, saveMeter }, () => this.#open([]));
    const { simulation, call } = await this.#call.play();
    return this.#grade(call, participantsFor(job, simulation, env, line));
  }

  async #open(steps: Step[]): Promise<Simulation> {
    const job = this.#job;
    const pack = await openPack(this.#env, job.pack);
    const [world, task] = await Promise.all([pack.world(), pack.task(job.taskId)]);
    try {
      const services = servicesFor(this.#env, pack.domain, job.settings, {
        keys: job.secrets.retrieval,
        patience: job.controls,
        signal: this.#signals.abandon,
        spend: (dollars) => {
          this.meter.spent += dollars;
        },
      });
      this.#simulation = await Simulation.open(world, task, job.settings, steps, services);
      return this.#simulation;
    } catch (error) {
      throw new Unscorable(`The task could not be set up: ${error instanceof Error ? error.message : error}`);
    }
  }

  /** Opens the conversation at its last stored step. A trial that has none begins from its origin's. */
  async #takeUp(): Promise<Simulation> {
    const { steps, bytes } = this.#log.read();
    this.#stored = { steps: steps.length, bytes };
    const simulation = await this.#open(steps);
    for (const origin of steps.length === 0 ? this.#job.origins : []) {
      const inherited = await loadPrefix(this.#env, origin, simulation.openingLength);
      this.meter.aside = { ...inherited.aside, ...this.meter.aside };
      this.meter.departures ??= inherited.departures;
      this.meter.emptyReplies ??= inherited.emptyReplies;
      for (const step of inherited.steps) this.#store(encodeStep(step));
      this.meter.pending ??= inherited.pending;
      if (inherited.pending && !this.#signals.abandon.aborted) this.#log.saveMeter(this.meter);
      if (inherited.steps.length > 0) return this.#open(inherited.steps);
    }
    return simulation;
  }

  #store(step: Uint8Array): void {
    this.#signals.abandon.throwIfAborted();
    this.#log.append(this.#stored.steps++, step, this.meter);
    this.#stored.bytes += step.length;
  }

  /** Plays to the end. Gives a conclusion only if a step was too large to keep. */
  async #play(simulation: Simulation, cast: Participants): Promise<Conclusion | undefined> {
    const { timeout } = this.#job.settings;
    // A team's own agent has its own record of the turn, so it is asked again.
    const keep = !this.ownAgent;
    const agentAsks = this.ownAgent ? 1 : ASKS;
    for (let side = simulation.speaker; side; side = simulation.speaker) {
      if (!this.ownAgent?.isMidTurn) this.#signals.halt.throwIfAborted();
      const isLate = timeout !== null && secondsTaken(simulation) > timeout;
      const step = isLate
        ? simulation.end({ reason: "timeout" })
        : await takeTurn(simulation, side, cast, this.meter, { keep, agentAsks });
      const encoded = encodeStep(step);
      const ending = oversize(step, encoded.length, this.#stored.bytes);
      if (!ending) {
        this.#store(encoded);
        continue;
      }
      if ("turn" in step) addOverhead(this.meter, side === "user" ? "user" : "agent", step.turn.cost);
      if (ending.reason !== "infrastructure_error") this.#store(encodeStep({ ending }));
      const shortened = await this.#open(this.#log.read().steps);
      return shortened.ending ? conclude(shortened, null) : unscored(ending.detail);
    }
    return undefined;
  }

  async #grade(simulation: Gradable, cast: Participants): Promise<Conclusion> {
    const saveFacts = (checks: CommunicateCheck[]): void => {
      this.#signals.abandon.throwIfAborted();
      this.#log.saveFacts(checks, this.meter);
    };
    const { settings } = this.#job;
    const kept = settings.communicate_judge ? { facts: this.#log.facts, saveFacts } : undefined;
    const facts = await judgeFacts(simulation.outcome, settings, cast, this.meter, kept);
    if (settings.judge_llm === NO_JUDGE) return conclude(simulation, null, facts);
    const assertions = assertionsToJudge(simulation.outcome);
    const known = assertions.length === 0 ? [] : this.#log.verdicts;
    if (known) return conclude(simulation, known, facts);
    const verdicts = await judge(simulation, assertions, cast, this.meter);
    this.#signals.abandon.throwIfAborted();
    this.#log.saveVerdicts(verdicts, this.meter);
    return conclude(simulation, verdicts, facts);
  }
}
