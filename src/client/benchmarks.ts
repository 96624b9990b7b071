import type { Benchmark, BenchmarkPlan, BenchmarkRequest } from "../api/benchmarks.ts";
import type { ReleaseQuery } from "../api/domains.ts";
import { route, type Transport } from "./transport.ts";

/** `/v1/benchmarks`. */
export interface Benchmarks {
  /** A named benchmark's cells, tasks and settings. */
  get(name: string, query?: ReleaseQuery): Promise<Benchmark>;
  /** The cells and tasks that a request selects. To run them, give the request to `jobs.create` as `benchmark`. */
  plan(request: BenchmarkRequest): Promise<BenchmarkPlan>;
}

/** The named benchmarks of a service. */
export function benchmarks(transport: Transport): Benchmarks {
  return {
    get: (name, query) => transport.json("GET", route`/v1/benchmarks/${name}`, { query }),
    plan: (json) => transport.json("POST", "/v1/benchmarks/plan", { json }),
  };
}
