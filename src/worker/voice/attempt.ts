import { BUILTIN_PLANS } from "../../core/builtin/agents.ts";
import { type Ending, hasText } from "../../core/conversation.ts";
import type { ProviderFault } from "../../core/explain/provider-faults.ts";
import type { Generation } from "../../core/messages.ts";
import type { Participant } from "../../core/participant.ts";
import { type Rules, rulesOf } from "../../core/rules.ts";
import type { Simulation } from "../../core/simulation.ts";
import type { Task } from "../../core/tasks.ts";
import { addUsage, type UsageTotal } from "../../core/usage.ts";
import { find } from "../../core/values/value.ts";
import { ASKS } from "../../models/decisions.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import { ModelError } from "../../models/errors.ts";
import type { VoiceAgent } from "../../voice/agent.ts";
import type { EffectEvent } from "../../voice/audio/channel.ts";
import { BuiltinVoiceAgent } from "../../voice/builtin/agent.ts";
import { scriptedCaller } from "../../voice/builtin/caller.ts";
import { generatedVoice } from "../../voice/builtin/voice.ts";
import { Call } from "../../voice/call.ts";
import { genderNote, sceneIn, voiceIn } from "../../voice/language.ts";
import { voiceAgentPrompt } from "../../voice/prompts.ts";
import { connectAgent } from "../../voice/providers/connect.ts";
import { type AgentSettings, agentService, cascadeVoiceService, isCascaded } from "../../voice/providers/settings.ts";
import type { Scene } from "../../voice/scene.ts";
import { callerVoice } from "../../voice/speech/caller-voice.ts";
import { speechService } from "../../voice/speech/settings.ts";
import { stageCaller } from "../../voice/stage.ts";
import type { Tick } from "../../voice/tick.ts";
import { type Timing, TimingSettings, timingOf } from "../../voice/timing.ts";
import type { Synthesise } from "../../voice/utterance.ts";
import { addOverhead, type CostLedger } from "../conversations/ledger.ts";
import type { ModelCaller, Signals } from "../conversations/model-caller.ts";
import { participantsFor } from "../conversations/participants.ts";
import { isBuiltin } from "../conversations/roles.ts";
import type { TrialSpec } from "../conversations/spec.ts";
import { Unscorable } from "../conversations/turns.ts";
import { openPack } from "../packs/store.ts";
import type { Env } from "../platform/env.ts";
import { agentKeyOf, agentSettingsOf, listenerEndpoint, speechSettingsOf, thinkerEndpoint } from "./endpoints.ts";
import { speechLimiter } from "./limiter.ts";
import { accessTo, openSocket, voiceIds } from "./reach.ts";
import { Recorder } from "./recording.ts";
import { sceneOf } from "./scenes.ts";

/** What a trial's calls are made with. */
export interface CallContext {
  env: Env;
  job: TrialSpec;
  line: ModelCaller;
  meter: CostLedger;
  signals: Signals;
  /** Stores the meter, so that a restart forgets little of what was spent. */
  saveMeter(): void;
}

/** A call that reached its end. */
export interface Finished {
  startedAt: number;
  tickSeconds: number;
  ticks: Tick[];
  ending: Ending;
  scene: Scene;
  effects: EffectEvent[];
  usage: Partial<Record<"agent" | "user", UsageTotal>>;
  /** The part of the user's cost that is its speech. */
  speechCost?: number | undefined;
  /** Absent from a call that an earlier release stored. */
  providerFaults?: ProviderFault[];
}

/** A caller that may answer nothing asks its model again at each tick, so one that always does would never stop paying. */
const LONGEST_MUTENESS = 50;

/** One attempt at a call, from dialling to hanging up. It cannot be taken up again, since a provider's session cannot. */
export class CallAttempt {
  readonly #studio: CallContext;
  readonly #simulation: Simulation;
  readonly #seed: number;
  readonly #timing: Timing;
  readonly #rules: Rules;
  readonly #usage: Finished["usage"] = {};
  #speechCost: number | undefined;
  #call: Call | undefined;
  /** The caller takes a listener's failure for a no, but one that will last must stop the call. */
  #listenerFault: ModelError | undefined;

  constructor(studio: CallContext, simulation: Simulation, seed: number) {
    this.#studio = studio;
    this.#simulation = simulation;
    this.#seed = seed;
    this.#timing = timingOf(TimingSettings.parse(studio.job.settings));
    this.#rules = rulesOf(simulation.environment.setting.files);
  }

  get ticks(): readonly Tick[] {
    return this.#call?.ticks ?? [];
  }

  /** `task` is as the caller is told it, and `postscript` follows its scenario. */
  async play(task: Task, postscript?: string): Promise<Finished> {
    const { env, job, signals, meter } = this.#studio;
    const [{ environment, language }, timing, seed] = [this.#simulation, this.#timing, this.#seed];
    const pack = await openPack(env, job.pack);
    const level = job.settings.speech_complexity ?? "regular";
    const scene = sceneIn((await sceneOf(pack, job.taskId, level, seed)).scene, language, this.#rules.calls);
    const plan = find(BUILTIN_PLANS, job.settings.agent_llm)?.(this.#simulation, seed);
    const { caller, channel } = await stageCaller({
      ...{ environment, task, scene, timing, seed, language, postscript },
      ...this.#callerMinds(scriptedCaller(task, seed, plan?.closing, language?.greeting)),
      synthesise: this.#voice(scene.persona_name),
      recording: (name) => pack.recording(name),
    });
    const recorder = await Recorder.begin(env, job.runId, job.index);
    const agent = plan ? new BuiltinVoiceAgent(plan, () => this.ticks.at(-1)) : await this.#connect();
    const call = new Call({
      environment,
      caller,
      agent,
      timing,
      maxErrors: job.settings.max_errors,
      greeting: language?.greeting,
    });
    const startedAt = Date.now();
    this.#call = call;
    try {
      await recorder.add(call.opening.callerAudio, call.opening.agentAudio);
      let ending: Ending | null = null;
      while (!ending) {
        signals.halt.throwIfAborted();
        if (this.#listenerFault) throw this.#listenerFault;
        const { callerAudio, agentAudio, usage } = await call.step();
        for (const report of usage) {
          meter.spent += report.cost ?? 0;
          this.#count("agent", report);
        }
        signals.abandon.throwIfAborted();
        if (await recorder.add(callerAudio, agentAudio)) this.#studio.saveMeter();
        const isLate = call.ticks.length * timing.tickSeconds > (job.settings.timeout ?? Number.POSITIVE_INFINITY);
        ending = call.ending ?? (isLate ? { reason: "timeout" } : null);
      }
      await recorder.flush();
      const { tickSeconds } = timing;
      return {
        startedAt,
        tickSeconds,
        ticks: call.ticks,
        ending,
        scene,
        effects: channel.timeline,
        usage: this.#usage,
        speechCost: this.#speechCost,
        providerFaults: call.providerFaults,
      };
    } finally {
      agent.close();
    }
  }

  #count(role: "agent" | "user", generation: Generation): void {
    addOverhead(this.#studio.meter, role, generation.cost);
    this.#usage[role] = addUsage(this.#usage[role], generation);
  }

  #callerMinds(scripted: Record<"speaker" | "listener", Participant>): typeof scripted {
    const { env, job, line } = this.#studio;
    const model = participantsFor({ ...job, seed: this.#seed }, this.#simulation, env, line);
    const listens = this.#rules.calls.emptyReply === "listens";
    let empties = 0;
    const speaker: Participant = async (prompt) => {
      for (;;) {
        const reply = await model("user")(prompt);
        this.#count("user", reply);
        empties = hasText(reply) || reply.tool_calls.length > 0 ? 0 : empties + 1;
        if (empties === (listens ? LONGEST_MUTENESS : ASKS))
          throw new Unscorable(`The user simulator sent an empty reply ${empties} times.`);
        if (empties === 0 || listens) return reply;
      }
    };
    const listenerModel = job.settings.listener_llm ?? job.settings.user_llm;
    let endpoint: Endpoint | undefined;
    const listener: Participant = async (prompt) => {
      endpoint ??= listenerEndpoint(env, listenerModel, job, this.#rules.calls);
      const reply = await line.call("user", endpoint, prompt).catch((error) => {
        if (error instanceof ModelError && error.kind === "fatal") this.#listenerFault = error;
        // This question is answered no, and the next call has its own retries.
        this.#studio.meter.failures = 0;
        throw error;
      });
      this.#count("user", reply);
      return reply;
    };
    return {
      speaker: isBuiltin(job.settings.user_llm) ? scripted.speaker : speaker,
      listener: isBuiltin(listenerModel) ? scripted.listener : listener,
    };
  }

  #voice(persona: string): Synthesise {
    const { env, job, signals, meter } = this.#studio;
    const speech = speechSettingsOf(job.settings);
    if (speech) {
      const access = accessTo(env, speechService(speech));
      return callerVoice(speech, persona, {
        access,
        own: voiceIn(this.#simulation.language),
        variables: voiceIds(env),
        signal: signals.halt,
        limiter: speechLimiter(env),
        onCost: (dollars) => {
          meter.spent += dollars;
          addOverhead(meter, "user", dollars);
          this.#speechCost = (this.#speechCost ?? 0) + dollars;
        },
      });
    }
    const voice = generatedVoice(persona);
    return async (text) => voice(text);
  }

  #connect(): Promise<VoiceAgent> {
    const { env, job, signals } = this.#studio;
    const { environment } = this.#simulation;
    const agent = agentSettingsOf(job.settings);
    if (!agent) throw new Unscorable(`${job.settings.agent_llm} cannot take a call.`);
    const style = { xml: job.settings.xml_prompt ?? false, cascaded: isCascaded(agent), rules: this.#rules };
    const brief = {
      instructions: voiceAgentPrompt(
        environment.world.wording.say,
        this.#simulation.policy + genderNote(agent, environment.setting.files),
        style,
        environment.world.domain.voiceInstruction?.(environment.setting, style.cascaded),
      ),
      tools: environment.toolSpecs("assistant"),
      tickSeconds: this.#timing.tickSeconds,
      language: this.#simulation.language?.foreign?.split("-")[0],
      locale: this.#simulation.language?.pack.language,
      rules: this.#rules.calls,
    };
    const access = accessTo(env, agentService(agent), agentKeyOf(agent, job.secrets));
    const think = style.cascaded ? this.#thinker(agent) : undefined;
    const voice = cascadeVoiceService(agent, this.#rules.calls);
    const voiceAccess = voice && accessTo(env, voice);
    const cascade = { think, voiceAccess, limiter: speechLimiter(env) };
    return connectAgent(agent, brief, { access, openSocket, signal: signals.abandon, ...cascade });
  }

  #thinker(agent: AgentSettings): Participant {
    const { env, job, line, meter } = this.#studio;
    const endpoint = thinkerEndpoint(env, agent, job);
    return async (prompt) => {
      const reply = await line.call("agent", endpoint, prompt);
      // The cascade reports this cost with the rest of its usage, and it is counted then.
      meter.spent -= reply.cost ?? 0;
      return reply;
    };
  }
}
