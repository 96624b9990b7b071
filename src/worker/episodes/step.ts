import type { z } from "zod";
import type { StepRequest, StepResult } from "../../api/episodes.ts";
import { Problem } from "../platform/problem.ts";
import { digestOf, replyOf, stepResult } from "./seat.ts";
import type { EpisodeSession } from "./session.ts";

/** Takes the caller's turn or, if the request names a step that had this very turn, gives that step's answer again. */
export async function takeStep(episode: EpisodeSession, request: z.output<typeof StepRequest>): Promise<StepResult> {
  const { spec, standing } = episode;
  const reply = replyOf(request);
  const taken = standing.moves.length - 1;
  const from = request.step ?? taken;
  const otherwise = `To try another turn, fork it: POST /v1/episodes/${spec.id}/fork.`;
  if (from > taken)
    throw new Problem(409, "step_ahead", `The episode is at step ${taken}, and has not reached ${from}.`, "step");
  if (from < taken && standing.moves[from + 1]?.digest !== digestOf(reply))
    throw new Problem(409, "step_taken", `Step ${from} was taken with a different turn. ${otherwise}`, "step");
  if (from === taken) {
    if (standing.rewardInfo) throw new Problem(409, "episode_over", `The episode is over. ${otherwise}`);
    await episode.move(reply);
  }
  return stepResult(spec, standing, await episode.settled(), { step: from + 1, reply });
}
