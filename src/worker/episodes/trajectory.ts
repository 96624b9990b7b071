import { chatExample } from "../../results/chat.ts";
import { recordOf } from "../conversations/record.ts";
import { Problem } from "../platform/problem.ts";
import { briefFor, conclusionOf, sideOf } from "./seat.ts";
import type { EpisodeSession } from "./session.ts";

export type TrajectoryFormat = "simulation" | "chat";

/** A finished episode: whole, as an entry of `results.json`, or as the caller's side saw it, for fine-tuning. */
export async function trajectory(episode: EpisodeSession, format: TrajectoryFormat): Promise<object> {
  const { spec, standing } = episode;
  const simulation = await episode.settled();
  const conclusion = conclusionOf(standing, simulation);
  if (!conclusion) throw new Problem(409, "episode_not_over", "An episode has its trajectory once it is done.");
  const { meter, startedAt, movedAt } = standing;
  const place = { runId: spec.id, index: 0, trial: 0, taskId: spec.taskId, seed: spec.seed };
  const ended = new Date(movedAt).toISOString();
  const record = {
    ...recordOf(place, startedAt, simulation.messages, conclusion, meter),
    complication: simulation.environment.setting.complication,
    ...{ id: spec.id, timestamp: ended, end_time: ended, duration: (movedAt - startedAt) / 1000 },
  };
  const seat = { domain: spec.settings.domain, side: sideOf(spec), openingLength: simulation.openingLength };
  return (format === "chat" && chatExample(record, { ...seat, ...briefFor(spec, simulation) })) || record;
}
