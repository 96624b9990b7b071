import type { Reply } from "../../core/participant.ts";
import type { Simulation, Step } from "../../core/simulation.ts";
import { gradeConversation, Unscorable } from "../../grading/grade.ts";
import { ModelCaller } from "../../models/caller.ts";
import { CostLedger } from "../../models/ledger.ts";
import { judgesFor, openSimulation, participantsFor } from "../conversations/participants.ts";
import { isBuiltin, NO_SECRETS, type RunSecrets } from "../conversations/roles.ts";
import { decodeStep, encodeStep, endIfLate, oversize, takeTurn } from "../conversations/turns.ts";
import type { Env } from "../platform/env.ts";
import { logFailure } from "../platform/log.ts";
import { Problem } from "../platform/problem.ts";
import { unseal } from "../platform/secrets.ts";
import { charge } from "../tenants/usage.ts";
import type { EpisodeSpec } from "./plan.ts";
import { digestOf, sideOf, takeCallersTurn } from "./seat.ts";
import { countStored, type EpisodeStore, type Mark, type Standing } from "./store.ts";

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
  readonly ledger: CostLedger;
  readonly #caller: ModelCaller;
  readonly #env: Env;
  readonly #store: EpisodeStore;
  #secrets: RunSecrets | undefined;
  #settled: Simulation | undefined;

  constructor(env: Env, store: EpisodeStore, spec: EpisodeSpec, standing: Standing) {
    this.spec = spec;
    this.standing = standing;
    this.ledger = new CostLedger(standing.meter);
    standing.meter = this.ledger.record;
    this.#caller = new ModelCaller({
      ledger: this.ledger,
      retry: spec.controls,
      adaptations: standing.adaptations,
      likeReference: spec.settings.like_reference,
    });
    this.#env = env;
    this.#store = store;
  }

  /** The conversation after the last whole move. */
  async settled(): Promise<Simulation> {
    this.#settled ??= await this.replay(this.#store.log(this.standing.moves.at(-1)?.entries ?? 0));
    return this.#settled;
  }

  async replay(entries: readonly Uint8Array[]): Promise<Simulation> {
    return openSimulation(this.#env, await this.#specWithSecrets(), this.#caller, entries.map(decodeStep)).catch(
      (error) => {
        throw error instanceof Unscorable ? new Problem(409, "not_playable", error.message) : error;
      },
    );
  }

  /** Takes the caller's turn, and plays on until it has the next or is graded. With no `reply`, plays the opening. */
  async move(reply?: Reply): Promise<void> {
    const before = this.ledger.spent;
    try {
      await this.#move(reply);
      await countStored(this.#env, this.spec, this.standing);
    } catch (error) {
      // The failed requests belong in the episode's record. A failed opening leaves no episode.
      if (this.ledger.spent > before && this.standing.moves.length > 0) this.#store.save(this.standing, 0, []);
      throw error;
    } finally {
      await charge(this.#env, this.ledger.spent - before).catch(logFailure("episode.not_charged"));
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
      const timedOut = endIfLate(simulation, timeout);
      if (timedOut) return this.#add(draft, [timedOut]);
      if (side === sideOf(this.spec)) return;
      const participants = participantsFor(this.#env, await this.#specWithSecrets(), this.#caller, simulation);
      await this.#add(draft, [await takeTurn(simulation, participants, this.ledger)]);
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
    const judges = judgesFor(this.#env, await this.#specWithSecrets(), this.#caller);
    const { ending, rewardInfo } = await gradeConversation(simulation, judges);
    if (!rewardInfo) throw new Unscorable(`The episode could not be graded: ${ending.detail}`);
    return JSON.stringify(rewardInfo);
  }

  async #specWithSecrets(): Promise<EpisodeSpec & { secrets: RunSecrets }> {
    const { keys } = this.spec;
    this.#secrets ??= keys
      ? await unseal<RunSecrets>(this.#env, keys.owner, keys.sealed).catch(() => {
          throw new Problem(409, "keys_lost", "This episode's model keys no longer decrypt. Start another episode.");
        })
      : NO_SECRETS;
    return { ...this.spec, secrets: this.#secrets };
  }
}
