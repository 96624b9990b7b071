import type {
  Estimate,
  LiveSimulation,
  ResumeRequest,
  Run,
  RunList,
  RunRequest,
  TrialList,
  TrialQuery,
} from "../api/runs.ts";
import type { FoundRuns, Grid, RunPolicy, RunSearch, SeriesList } from "../api/scores.ts";
import type { FileMessage } from "../core/messages.ts";
import type { SimulationRecord } from "../core/results.ts";
import type { Task } from "../core/tasks.ts";
import { ApiError, isTransient } from "./errors.ts";
import { type PageQuery, route, sleep, type Transport } from "./transport.ts";

const RECONNECTIONS = 5;
const RECONNECTION_DELAY_MS = 1000;

/** `/v1/runs`. */
export interface Runs {
  /** A repeat with the same `idempotencyKey` gives the first run and starts nothing. */
  create(request: RunRequest, options?: { idempotencyKey?: string }): Promise<Run>;
  /** What the request would run and roughly cost. Nothing is started. */
  estimate(request: RunRequest): Promise<Estimate>;
  /** A page of runs, newest first. */
  list(query?: PageQuery): Promise<RunList>;
  get(id: string): Promise<Run>;
  pause(id: string): Promise<Run>;
  /** Goes on with every trial that has no score. The request may bring new keys and controls. */
  resume(id: string, request?: ResumeRequest): Promise<Run>;
  /** Goes on with only the errored trials. */
  retry(id: string, request?: ResumeRequest): Promise<Run>;
  cancel(id: string): Promise<Run>;
  /** Removes all that is stored of a run, stopping it if it is under way. */
  delete(id: string): Promise<void>;
  /** Resolves once the run has ended or paused, reconnecting if the stream of its progress breaks. */
  wait(id: string, options?: { onProgress?: (run: Run) => void; signal?: AbortSignal }): Promise<Run>;
  /** The bytes of the reference's `results.json`, with the trials finished so far. */
  results(id: string): Promise<ReadableStream<Uint8Array>>;
}

export function runs(transport: Transport): Runs {
  return {
    create: (request, { idempotencyKey } = {}) =>
      transport.json("POST", "/v1/runs", {
        json: request,
        headers: idempotencyKey ? { "idempotency-key": idempotencyKey } : {},
      }),
    estimate: (request) => transport.json("POST", "/v1/runs/estimate", { json: request }),
    list: (query) => transport.json("GET", "/v1/runs", { query }),
    get: (id) => transport.json("GET", route`/v1/runs/${id}`),
    pause: (id) => transport.json("POST", route`/v1/runs/${id}/pause`),
    resume: (id, request = {}) => transport.json("POST", route`/v1/runs/${id}/resume`, { json: request }),
    retry: (id, request = {}) => transport.json("POST", route`/v1/runs/${id}/retry`, { json: request }),
    cancel: (id) => transport.json("POST", route`/v1/runs/${id}/cancel`),
    results: (id) => transport.stream(route`/v1/runs/${id}/results`),

    async delete(id) {
      await transport.send("DELETE", route`/v1/runs/${id}`);
    },

    async wait(id, { onProgress, signal } = {}) {
      for (let failures = 0; ; ) {
        try {
          for await (const run of transport.events<Run>(route`/v1/runs/${id}/events`, { signal })) {
            failures = 0;
            onProgress?.(run);
            if (run.status !== "queued" && run.status !== "running") return run;
          }
          throw new ApiError({ title: "No answer", status: 0, detail: `The progress of ${id} stopped arriving.` });
        } catch (error) {
          if (!isTransient(error) || failures === RECONNECTIONS) throw error;
          await sleep(RECONNECTION_DELAY_MS * failures++);
        }
      }
    },
  };
}

/** `/v1/runs/{id}/simulations`: a run's trials. */
export interface Simulations {
  /** A page of the trials that have finished. */
  list(runId: string, query?: TrialQuery): Promise<TrialList>;
  /** A trial's conversation, with its grading once it has finished. */
  get(runId: string, index: number): Promise<SimulationRecord | LiveSimulation>;
  /** The model calls that `verbose_logs` kept, as lines of JSON, each a `LoggedCall`. */
  calls(runId: string, index: number): Promise<ReadableStream<Uint8Array>>;
  /** The recording of a voice call, as stereo WAV with the caller on the left. */
  audio(runId: string, index: number): Promise<ReadableStream<Uint8Array<ArrayBuffer>>>;
}

export function simulations(transport: Transport): Simulations {
  return {
    list: (runId, query) => transport.json("GET", route`/v1/runs/${runId}/simulations`, { query }),
    get: (runId, index) => transport.json("GET", route`/v1/runs/${runId}/simulations/${index}`),
    calls: (runId, index) => transport.stream(route`/v1/runs/${runId}/simulations/${index}/calls`),
    audio: (runId, index) => transport.stream(route`/v1/runs/${runId}/simulations/${index}/audio`),
  };
}

/** Runs at a glance, as the dashboard shows them. */
export interface Overview {
  /** A page of runs, each with its pass^1 and interval. */
  search(query?: RunSearch): Promise<FoundRuns>;
  /** The names that runs have. Those with one name are a series. */
  series(): Promise<SeriesList>;
  /** The state of every trial, by task. */
  grid(runId: string): Promise<Grid>;
  /** A task as the run had it, which may differ from its domain's present one. */
  task(runId: string, taskId: string): Promise<Task>;
  policy(runId: string): Promise<RunPolicy>;
  /** A live trial's messages, whenever there are more. It ends with the trial, or after some minutes. */
  transcript(runId: string, index: number, options?: { signal?: AbortSignal }): AsyncGenerator<FileMessage[]>;
}

export function overview(transport: Transport): Overview {
  return {
    search: (query) => transport.json("GET", "/v1/search/runs", { query }),
    series: () => transport.json("GET", "/v1/series"),
    grid: (runId) => transport.json("GET", route`/v1/runs/${runId}/grid`),
    task: (runId, taskId) => transport.json("GET", route`/v1/runs/${runId}/tasks/${taskId}`),
    policy: (runId) => transport.json("GET", route`/v1/runs/${runId}/policy`),
    transcript: (runId, index, options) =>
      transport.events(route`/v1/runs/${runId}/simulations/${index}/events`, options),
  };
}
