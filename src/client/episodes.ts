import type { CallRequest, CallResult, Changes, EnvInfo, EnvRequest } from "../api/domains.ts";
import type {
  ChatExample,
  Episode,
  EpisodeForkRequest,
  EpisodeList,
  EpisodeRequest,
  StepRequest,
  StepResult,
} from "../api/episodes.ts";
import type { SimulationRecord } from "../core/results.ts";
import { isTransient } from "./errors.ts";
import { route, type Transport, withRetries } from "./transport.ts";

/** `/v1/episodes`: conversations in which you play the agent or the user. */
export interface Episodes {
  /** Starts an episode, and plays it up to your first turn. */
  reset(request: EpisodeRequest): Promise<Episode>;
  /** Takes your turn. Given the `step` of the answer that it replies to, it is sent again if its own is lost. */
  step(id: string, turn: StepRequest): Promise<StepResult>;
  get(id: string): Promise<Episode>;
  /** Independent copies of an episode as it was at one of its steps. */
  fork(id: string, request?: EpisodeForkRequest): Promise<Episode[]>;
  /** Both sides of a finished episode. */
  trajectory(id: string): Promise<SimulationRecord>;
  /** Your side of a finished episode with its reward, as a line of a fine-tuning file. */
  chat(id: string): Promise<ChatExample>;
  delete(id: string): Promise<void>;
}

const RESEND_DELAYS_MS = [100, 1000, 4000];

/** No answer came, or none about the step. One that names a model's failure has had its retries already. */
function isLost(error: unknown): boolean {
  return isTransient(error) && (error.problem.code ?? "internal") === "internal";
}

export function episodes(transport: Transport): Episodes {
  return {
    reset: (request) => transport.json("POST", "/v1/episodes", { json: request }),
    step: (id, turn) =>
      withRetries(
        () => transport.json("POST", route`/v1/episodes/${id}/step`, { json: turn }),
        (error, failures) => typeof turn.step === "number" && isLost(error) && RESEND_DELAYS_MS[failures],
      ),
    get: (id) => transport.json("GET", route`/v1/episodes/${id}`),
    fork: async (id, request = {}) =>
      (await transport.json<EpisodeList>("POST", route`/v1/episodes/${id}/fork`, { json: request })).episodes,
    trajectory: (id) => transport.json("GET", route`/v1/episodes/${id}/trajectory`),
    chat: (id) => transport.json("GET", route`/v1/episodes/${id}/chat`),
    async delete(id) {
      await transport.json("DELETE", route`/v1/episodes/${id}`);
    },
  };
}

/** `/v1/envs`: a domain's tools and databases, with no conversation. */
export interface Envs {
  create(request: EnvRequest): Promise<EnvInfo>;
  call(id: string, request: CallRequest): Promise<CallResult>;
  changes(id: string): Promise<Changes>;
  /** Resolves with its last changes. */
  delete(id: string): Promise<Changes>;
}

export function envs(transport: Transport): Envs {
  return {
    create: (request) => transport.json("POST", "/v1/envs", { json: request }),
    call: (id, request) => transport.json("POST", route`/v1/envs/${id}/calls`, { json: request }),
    changes: (id) => transport.json("GET", route`/v1/envs/${id}/changes`),
    delete: (id) => transport.json("DELETE", route`/v1/envs/${id}`),
  };
}
