import type { Benchmark, BenchmarkPlan, BenchmarkRequest } from "../api/benchmarks.ts";
import type { ReleaseQuery } from "../api/domains.ts";
import type { Job, JobEstimate, JobFormat, JobList, JobQuery, JobRequest, JobResumeRequest } from "../api/jobs.ts";
import type { StoredSuite, SuiteList, SuiteUpload } from "../api/suites.ts";
import { ApiError, isTransient } from "./errors.ts";
import { type PageQuery, route, sleep, type Transport } from "./transport.ts";

const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 2000;
const MAX_FAILURES = 60;

/** `/v1/suites`: the suites that hooks and schedules run. */
export interface Suites {
  put(name: string, upload: SuiteUpload): Promise<StoredSuite>;
  get(name: string): Promise<StoredSuite>;
  list(query?: PageQuery): Promise<SuiteList>;
  delete(name: string): Promise<void>;
}

/** `/v1/jobs`: the executions of suites. */
export interface Jobs {
  create(request: JobRequest): Promise<Job>;
  /** What each cell would run and roughly cost. Nothing is started. */
  estimate(request: JobRequest): Promise<JobEstimate>;
  get(id: string): Promise<Job>;
  /** A page of jobs, newest first. */
  list(query?: JobQuery): Promise<JobList>;
  cancel(id: string): Promise<Job>;
  /** Goes on with every trial that has no score. */
  resume(id: string, request?: JobResumeRequest): Promise<Job>;
  /** Resolves once the job has a verdict, outlasting a short outage of the service. */
  wait(id: string, options?: { onProgress?: (job: Job) => void; signal?: AbortSignal }): Promise<Job>;
  export(id: string, format: JobFormat): Promise<string>;
}

export function suites(transport: Transport): Suites {
  return {
    put: (name, upload) => transport.json("PUT", route`/v1/suites/${name}`, { json: upload }),
    get: (name) => transport.json("GET", route`/v1/suites/${name}`),
    list: (query) => transport.json("GET", "/v1/suites", { query }),
    delete: async (name) => void (await transport.send("DELETE", route`/v1/suites/${name}`)),
  };
}

export function jobs(transport: Transport): Jobs {
  return {
    create: (request) => transport.json("POST", "/v1/jobs", { json: request }),
    estimate: (json) => transport.json("POST", "/v1/jobs/estimate", { json }),
    get: (id) => transport.json("GET", route`/v1/jobs/${id}`),
    list: (query) => transport.json("GET", "/v1/jobs", { query }),
    cancel: (id) => transport.json("POST", route`/v1/jobs/${id}/cancel`),
    resume: (id, request = {}) => transport.json("POST", route`/v1/jobs/${id}/resume`, { json: request }),
    export: async (id, format) =>
      (await transport.send("GET", route`/v1/jobs/${id}/export`, { query: { format } })).text(),

    async wait(id, { onProgress, signal } = {}) {
      for (let polls = 0, failures = 0; ; polls++) {
        try {
          const job = await transport.json<Job>("GET", route`/v1/jobs/${id}`, { signal });
          failures = 0;
          onProgress?.(job);
          if (job.verdict) return job;
        } catch (error) {
          const mayRetry = isTransient(error) || (error instanceof ApiError && error.status === 429);
          if (!mayRetry || ++failures > MAX_FAILURES) throw error;
        }
        await sleep(Math.min(LONGEST_POLL_MS, FIRST_POLL_MS * 1.2 ** polls));
      }
    },
  };
}

/** `/v1/benchmarks`. */
export interface Benchmarks {
  /** A named benchmark's cells, tasks and settings. */
  get(name: string, query?: ReleaseQuery): Promise<Benchmark>;
  /** The cells and tasks that a request selects. To run them, give the request to `jobs.create` as `benchmark`. */
  plan(request: BenchmarkRequest): Promise<BenchmarkPlan>;
}

export function benchmarks(transport: Transport): Benchmarks {
  return {
    get: (name, query) => transport.json("GET", route`/v1/benchmarks/${name}`, { query }),
    plan: (json) => transport.json("POST", "/v1/benchmarks/plan", { json }),
  };
}
