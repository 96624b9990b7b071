import { assertionsToJudge } from "../../core/grading/grade.ts";
import type { Reply } from "../../core/participant.ts";
import { Simulation, type Step } from "../../core/simulation.ts";
import { judgeFacts } from "../conversations/facts.ts";
import { encodeStep } from "../conversations/log.ts";
import { type Participants, participantsFor } from "../conversations/participants.ts";
import { isBuiltin, NO_JUDGE, NO_SECRETS, type RunSecrets } from "../conversations/roles.ts";
import { oversize } from "../conversations/size.ts";
import { conclude, judge, secondsTaken, takeTurn, Unscorable } from "../conversations/turns.ts";
import { openPack } from "../packs/store.ts";
import type { Env } from "../platform/env.ts";
import { logFailure } from "../platform/log.ts";
import { Problem } from "../platform/problem.ts";
import { unseal } from "../platform/secrets.ts";
import { servicesFor } from "../retrieval/services.ts";
import { charge } from "../tenants/usage.ts";
import { directLine } from "./line.ts";
import type { EpisodeSpec } from "./plan.ts";
import { digestOf, sideOf, takeCallersTurn } from "./seat.ts";
import { countStored, decodeStep, type EpisodeStore, type Mark, type Standing } from "./store.ts";

/** A move that is being made. `mark` counts the entries that are `unsaved` too. */
interface Draft {
  simulation: Simulation;
  mark: Mark;
  unsaved: Uint8Array[];
}

/** An episode in memory. A move is made whole or not at all, though the model calls of a failed one are kept. */
export class EpisodeSession {
  readonly spec: EpisodeSpec;
  readonly standing: Standing;
  readonly #env: Env;
  readonly #store: EpisodeStore;
  #secrets: RunSecrets | undefined;
  #settled: Simulation | undefined;

  constructor(env: Env, store: EpisodeStore, spec: EpisodeSpec, standing: Standing) {
    this.spec = spec;
    this.standing = standing;
    this.#env = env;
    this.#store = store;
  }

  /** The conversation after the last whole move. */
  async settled(): Promise<Simulation> {
    this.#settled ??= await this.replay(this.#store.log(this.standing.moves.at(-1)?.entries ?? 0));
    return this.#settled;
  }

  async replay(entries: readonly Uint8Array[]): Promise<Simulation> {
    const { taskId, settings, controls } = this.spec;
    const pack = await openPack(this.#env, this.spec.pack);
    const [world, task, secrets] = await Promise.all([pack.world(), pack.task(taskId), this.#keys()]);
    const spend = (dollars: number): void => {
      this.standing.meter.spent += dollars;
    };
    const searcher = { keys: secrets.retrieval, patience: controls, signal: new AbortController().signal, spend };
    const services = servicesFor(this.#env, pack.domain, settings, searcher);
    return Simulation.open(world, task, settings, entries.map(decodeStep), services).catch((error: Error) => {
      throw new Problem(409, "not_playable", `The task could not be set up: ${error.message}`);
    });
  }

  /** Takes the caller's turn, and plays on until it has the next or is graded. With no `reply`, plays the opening. */
  async move(reply?: Reply): Promise<void> {
    const { meter } = this.standing;
    const before = meter.spent;
    try {
      await this.#move(reply);
      await countStored(this.#env, this.spec, this.standing);
    } finally {
      await charge(this.#env, meter.spent - before).catch(logFailure("episode.not_charged"));
    }
  }

  async #move(reply: Reply | undefined): Promise<void> {
    const { standing } = this;
    const digest = reply ? digestOf(reply) : "";
    const resumed = standing.unfinished?.digest === digest ? standing.unfinished : undefined;
    const { entries = 0, bytes = 0 } = resumed ?? standing.moves.at(-1) ?? {};
    const simulation = await (resumed ? this.replay(this.#store.log(entries)) : this.settled());
    const draft: Draft = { simulation, mark: { digest, entries, bytes }, unsaved: [] };
    this.#settled = undefined;

    if (reply && !resumed) await this.#add(draft, await takeCallersTurn(this.spec, simulation, reply));
    await this.#playOthers(draft);
    if (draft.simulation.ending) standing.rewardInfo = await this.#grade(draft.simulation);
    standing.moves.push({ ...draft.mark, messages: draft.simulation.messages.length });
    standing.movedAt = Date.now();
    this.#save(draft, undefined);
    this.#settled = draft.simulation;
  }

  async #playOthers(draft: Draft): Promise<void> {
    const { timeout, agent_llm, user_llm } = this.spec.settings;
    for (let side = draft.simulation.speaker; side; side = draft.simulation.speaker) {
      const { simulation } = draft;
      if (timeout !== null && secondsTaken(simulation) > timeout)
        return this.#add(draft, [simulation.end({ reason: "timeout" })]);
      if (side === sideOf(this.spec)) return;
      await this.#add(draft, [await takeTurn(simulation, side, await this.#cast(simulation), this.standing.meter)]);
      // Unless another model call follows, this joins the move's own commit. A failed opening leaves no episode.
      if (!isBuiltin(side === "user" ? user_llm : agent_llm) && this.standing.moves.length > 0)
        this.#save(draft, { ...draft.mark });
    }
  }

  /** A step that is too large ends the episode as it would a trial. */
  async #add(draft: Draft, steps: Step[]): Promise<void> {
    for (const step of steps) {
      const entry = encodeStep(step);
      const ending = oversize(step, entry.length, draft.mark.bytes);
      if (ending?.reason === "infrastructure_error") throw new Problem(413, "too_large", ending.detail ?? "");
      if (ending) {
        const saved = this.#store.log(draft.mark.entries - draft.unsaved.length);
        draft.simulation = await this.replay([...saved, ...draft.unsaved]);
        return this.#add(draft, [draft.simulation.end(ending)]);
      }
      draft.unsaved.push(entry);
      draft.mark.entries++;
      draft.mark.bytes += entry.length;
    }
  }

  #save(draft: Draft, unfinished: Mark | undefined): void {
    this.standing.unfinished = unfinished;
    this.#store.save(this.standing, draft.mark.entries - draft.unsaved.length, draft.unsaved);
    draft.unsaved = [];
  }

  async #grade(simulation: Simulation): Promise<string> {
    const assertions = this.spec.settings.judge_llm === NO_JUDGE ? [] : assertionsToJudge(simulation.outcome);
    const { meter } = this.standing;
    const verdicts = assertions.length
      ? await judge(simulation, assertions, await this.#cast(simulation), meter)
      : null;
    const facts = await judgeFacts(simulation.outcome, this.spec.settings, await this.#cast(simulation), meter);
    const { ending, rewardInfo } = await conclude(simulation, verdicts, facts);
    if (!rewardInfo) throw new Unscorable(`The episode could not be graded: ${ending.detail}`);
    return JSON.stringify(rewardInfo);
  }

  async #cast(simulation: Simulation): Promise<Participants> {
    const line = directLine(this.spec, this.standing);
    return participantsFor({ ...this.spec, secrets: await this.#keys() }, simulation, this.#env, line);
  }

  async #keys(): Promise<RunSecrets> {
    const { keys } = this.spec;
    this.#secrets ??= keys
      ? await unseal<RunSecrets>(this.#env, keys.owner, keys.sealed).catch(() => {
          throw new Problem(409, "keys_lost", "This episode's model keys no longer decrypt. Start another episode.");
        })
      : NO_SECRETS;
    return this.#secrets;
  }
}
