import { DurableObject } from "cloudflare:workers";
import pLimit from "p-limit";
import type { z } from "zod";
import type { EpisodeForkRequest, StepRequest } from "../../api/episodes.ts";
import { type Env, ownedName, stubOf, type Tenancy } from "../platform/env.ts";
import { forgetEpisode } from "../tenants/storage.ts";
import { type Answer, answer, unknownEpisode } from "./answer.ts";
import { fork } from "./fork.ts";
import type { EpisodeSpec } from "./plan.ts";
import { episodeView } from "./seat.ts";
import { EpisodeSession } from "./session.ts";
import { takeStep } from "./step.ts";
import { EpisodeStore, expiryOf, newStanding, type Snapshot } from "./store.ts";
import { type TrajectoryFormat, trajectory } from "./trajectory.ts";

/** Each request brings its tenant, so that a changed key or grant holds from the next step, with no read of D1. */
type Tenant = Tenancy | undefined;

/** One episode. It serves one request at a time, and deletes itself once it has been left alone for long enough. */
export class EpisodeObject extends DurableObject<Env> {
  readonly #store = new EpisodeStore(this.ctx.storage.kv);
  readonly #inTurn = pLimit(1);
  readonly #acting: Env = { ...this.env };
  #open: EpisodeSession | undefined;

  create(tenant: Tenant, spec: EpisodeSpec): Promise<Answer> {
    return this.#inTurn(() =>
      answer(async () => {
        this.#acting.tenant = tenant;
        const episode = new EpisodeSession(this.#acting, this.#store, spec, newStanding());
        await episode.move();
        this.#store.saveSpec(spec);
        await this.ctx.storage.setAlarm(expiryOf(spec, episode.standing));
        this.#open = episode;
        return episodeView(spec, episode.standing, await episode.settled());
      }),
    );
  }

  /** Becomes a fork. */
  async adopt({ spec, standing, log }: Snapshot): Promise<void> {
    this.#store.saveSpec(spec);
    this.#store.save(standing, 0, log);
    await this.ctx.storage.setAlarm(expiryOf(spec, standing));
  }

  view(tenant: Tenant): Promise<Answer> {
    return this.#serve(tenant, async (episode) => episodeView(episode.spec, episode.standing, await episode.settled()));
  }

  step(tenant: Tenant, request: z.output<typeof StepRequest>): Promise<Answer> {
    return this.#serve(tenant, (episode) => takeStep(episode, request));
  }

  fork(tenant: Tenant, request: z.output<typeof EpisodeForkRequest>): Promise<Answer> {
    return this.#serve(tenant, (episode) => fork(this.#acting, episode, this.#store, request));
  }

  trajectory(tenant: Tenant, format: TrajectoryFormat): Promise<Answer> {
    return this.#serve(tenant, (episode) => trajectory(episode, format));
  }

  remove(tenant: Tenant): Promise<Answer> {
    return this.#serve(tenant, async ({ spec }) => {
      await forgetEpisode(this.#acting, spec.id);
      await this.#clear();
      return { id: spec.id };
    });
  }

  /** A step does not move the alarm, which would cost it a second commit. */
  override alarm(): Promise<void> {
    return this.#inTurn(async () => {
      const stored = this.#store.read();
      const expiry = stored ? expiryOf(stored.spec, stored.standing) : 0;
      await (expiry > Date.now() ? this.ctx.storage.setAlarm(expiry) : this.#clear());
    });
  }

  #serve(tenant: Tenant, work: (episode: EpisodeSession) => Promise<object>): Promise<Answer> {
    return this.#inTurn(() =>
      answer(async () => {
        this.#acting.tenant = tenant;
        const stored = this.#open ?? this.#store.read();
        if (!stored) throw unknownEpisode();
        this.#open ??= new EpisodeSession(this.#acting, this.#store, stored.spec, stored.standing);
        return work(this.#open);
      }),
    );
  }

  async #clear(): Promise<void> {
    this.#open = undefined;
    await this.ctx.storage.deleteAll();
  }
}

export function episodeObject(env: Env, id: string): DurableObjectStub<EpisodeObject> {
  return stubOf(env.EPISODES, ownedName(env, id));
}
