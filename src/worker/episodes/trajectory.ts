import { recordOf } from "../../grading/record.ts";
import { chatExample } from "../../results/chat.ts";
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
  const { id, taskId, seed } = spec;
  const times = { startedAt: standing.startedAt, endedAt: standing.movedAt };
  const record = recordOf({ id, taskId, trial: 0, seed, ...times, simulation, conclusion, ledger: episode.ledger });
  const seat = { domain: spec.settings.domain, side: sideOf(spec), openingLength: simulation.openingLength };
  return (format === "chat" && chatExample(record, { ...seat, ...briefFor(spec, simulation) })) || record;
}
