import type { z } from "zod";
import type { EpisodeForkRequest, EpisodeList } from "../../api/episodes.ts";
import type { Env } from "../platform/env.ts";
import { newId } from "../platform/ids.ts";
import { invalid } from "../platform/problem.ts";
import { readAhead } from "../platform/streams.ts";
import { episodeObject } from "./episode-object.ts";
import { episodeView } from "./seat.ts";
import type { EpisodeSession } from "./session.ts";
import { countStored, type EpisodeStore, newStanding, type Standing } from "./store.ts";

/** Copies an episode as it was after one of the caller's steps. No model is called. */
export async function fork(
  env: Env,
  episode: EpisodeSession,
  store: EpisodeStore,
  request: z.output<typeof EpisodeForkRequest>,
): Promise<EpisodeList> {
  const { moves, rewardInfo, adaptations } = episode.standing;
  const taken = moves.length - 1;
  const step = request.step ?? taken;
  const last = moves[step];
  if (!last) throw invalid("step", `The episode is at step ${taken}, and has not reached ${step}.`);
  const standing: Standing = {
    ...newStanding(),
    moves: moves.slice(0, step + 1),
    rewardInfo: step === taken ? rewardInfo : undefined,
    adaptations,
  };
  const log = store.log(last.entries);
  const view = episodeView(episode.spec, standing, await (step === taken ? episode.settled() : episode.replay(log)));
  const ids = Array.from({ length: request.count ?? 1 }, () => newId("ep"));
  const copies = readAhead(ids, async (id) => {
    const spec = { ...episode.spec, id };
    await episodeObject(env, id).adopt({ spec, standing, log });
    await countStored(env, spec, standing);
    return { ...view, id };
  });
  return { episodes: await Array.fromAsync(copies) };
}
