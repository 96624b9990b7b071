import type { ProblemDocument } from "../../api/problem.ts";
import { DomainFault } from "../../core/domain.ts";
import { Unscorable } from "../../grading/grade.ts";
import { EndpointError, ModelError } from "../../models/errors.ts";
import { Problem } from "../platform/problem.ts";

/** What an Episode object gives its route. An error would lose its class on the way, and a value its floats. */
export type Answer = { json: string } | { problem: ProblemDocument };

export function unknownEpisode(): Problem {
  const detail = "There is no episode with that id. It may have expired; POST /v1/episodes starts another.";
  return new Problem(404, "unknown_episode", detail, "id");
}

/** A failure that is not the caller's doing never ends an episode. */
function problemOf(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof DomainFault) return new Problem(422, "domain_fault", `Nothing was scored. ${error.message}`);
  if (error instanceof Unscorable || (error instanceof ModelError && error.kind === "transient"))
    return new Problem(503, "model_unavailable", `Nothing was scored. Send the request again. ${error.message}`);
  if (error instanceof ModelError || error instanceof EndpointError)
    return new Problem(502, "model_refused", `Nothing was scored. Mend this, then send it again: ${error.message}`);
  throw error;
}

export function answer(work: () => Promise<object>): Promise<Answer> {
  return work().then(
    (value) => ({ json: JSON.stringify(value) }),
    (error) => ({ problem: problemOf(error).document }),
  );
}

/** The JSON text of an answer. Throws its problem. */
export function unwrap(given: Answer): string {
  if ("json" in given) return given.json;
  const { status, code, detail, field } = given.problem;
  throw new Problem(status as ConstructorParameters<typeof Problem>[0], code, detail, field);
}
